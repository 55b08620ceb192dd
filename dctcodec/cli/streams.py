"""Lets standard input and pipes stand where the jobs expect files."""

import os
import sys
from pathlib import Path

import click

from dctcodec.cli.printing import stand_ins

STANDARD = Path("-")


def is_stream(path: Path) -> bool:
    if path == STANDARD:
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def scratch_file() -> Path:
    """A free name in a folder that lasts as long as the command."""
    from tempfile import TemporaryDirectory

    folder = click.get_current_context().with_resource(TemporaryDirectory(prefix="dctcodec-"))
    return Path(folder, "stream")


def as_file(path: Path) -> Path:
    """The path itself, or a copy of the stream, which can be read more than once."""
    if not is_stream(path):
        return path
    copy = scratch_file()
    stand_ins()[str(copy)] = str(path)
    copy.write_bytes(sys.stdin.buffer.read() if path == STANDARD else path.read_bytes())
    return copy


def send(data: bytes, stream: Path) -> None:
    with click.open_file(os.fspath(stream), "wb") as file:
        file.write(data)
        file.flush()
