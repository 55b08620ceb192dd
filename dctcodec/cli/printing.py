"""Prints text that may come from a file, so that it cannot drive the terminal."""

import json
import math
import re
import sys
from collections.abc import Mapping
from typing import Any

import click

_KEYWORD = re.compile(
    r"\b(partial|trim|background|max_pixels|quality|target_psnr|target_bytes)=(?:True\b)?"
)
_CLEAR_LINE = "\r\x1b[K"


def printable(text: object) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def with_flags(message: str) -> str:
    """A library message on one line, with the command's options in place of its keywords."""
    return printable(_KEYWORD.sub(lambda match: "--" + match[1].replace("_", "-"), message))


def print_error(message: str) -> None:
    over_progress = _CLEAR_LINE if sys.stderr.isatty() else ""
    click.echo(f"{over_progress}Error: {with_flags(message)}", err=True)


def print_json(record: Mapping[str, Any]) -> None:
    """One line of strict JSON, which has null in place of infinity."""
    click.echo(json.dumps(_finite(record), default=str, allow_nan=False))


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _finite(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if value == math.inf else value


def print_fields(fields: Mapping[str, object], indent: str = "") -> None:
    """Names and values in two columns. Empty values are left out."""
    width = max(map(len, fields))
    for name, value in fields.items():
        if value:
            click.echo(indent + printable(f"{name:{width}}  {value}"))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
