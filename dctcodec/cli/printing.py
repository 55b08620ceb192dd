"""Prints text that may come from a file, so that it cannot drive the terminal."""

import json
import math
import re
import sys
from collections.abc import Mapping
from typing import Any

import click

# Whole phrases at a message's end, since a message also holds names, such as quality=90.png.
_ADVICE = re.compile(
    r"( \((partial=True returns the rest|trim=True drops the last \d+ pixels)\)"
    r'|: give (background="white" or another colour|mode="L" or write a PPM file)'
    r"|give (target_psnr= or target_bytes=|it or quality=), not both)$"
)
_KEYWORD = re.compile(r'(\w+)=(?:True|"(\w+)")?')
_CLEAR_LINE = "\r\x1b[K"


def printable(text: object) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def stand_ins() -> dict[str, str]:
    """The temporary copies of this command's streams, and the names that the user gave them."""
    names: dict[str, str] = click.get_current_context().meta.setdefault(__name__, {})
    return names


def reworded(message: str, command: click.Command | None) -> str:
    """A library message in the user's terms. Its advice names the flags, or is left out."""
    flags = {param.name: param.opts[-1] for param in command.params} if command else {}

    def flag(keyword: re.Match[str]) -> str:
        return f"{flags[keyword[1]]} {keyword[2] or ''}".rstrip()

    def advice(phrase: re.Match[str]) -> str:
        usable = all(name in flags for name, _ in _KEYWORD.findall(phrase[0]))
        return _KEYWORD.sub(flag, phrase[0]) if usable else ""

    for copy, name in stand_ins().items():
        message = message.replace(copy, name)
    message = re.sub(r"max_pixels(?= is [\d,]+$)", flags.get("max_pixels", "the limit"), message)
    message = re.sub(r"(?<=decode it with )mode='L'$", "--mode L", message)
    return _ADVICE.sub(advice, message)


def print_error(message: str) -> None:
    over_progress = _CLEAR_LINE if sys.stderr.isatty() else ""
    text = printable(reworded(message, click.get_current_context().command))
    click.echo(f"{over_progress}Error: {text}", err=True)


def print_json(record: Mapping[str, Any]) -> None:
    """One line of strict JSON, which has null in place of infinity."""
    if error := record.get("error"):
        record = {**record, "error": reworded(error, click.get_current_context().command)}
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
