"""The options and value types that several subcommands share."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from dctcodec.backends.host import set_threads
from dctcodec.cli.printing import count
from dctcodec.jpeg.exif import TIFF_HEADER
from dctcodec.jpeg.icc import is_profile

type Command = Callable[..., Any]

PATH = click.Path(path_type=Path, allow_dash=True, readable=False)


def numbers(name: str, form: str, help: str, least: int = 1) -> Callable[[Command], Command]:
    """An option that takes several whole numbers, in a form such as WxH or LEFT,TOP."""
    separator = "," if "," in form else "x"

    def parse(text: str) -> tuple[int, ...]:
        parts = text.lower().split(separator)
        if len(parts) != len(form.split(separator)) or not all(map(str.isdecimal, parts)):
            raise click.BadParameter(f"{text!r} is not of the form {form}, in whole numbers")
        if min(values := tuple(map(int, parts))) < least:
            raise click.BadParameter(f"each number must be at least {least}")
        return values

    return click.option(name, type=parse, metavar=form, help=help)


def colour(text: str) -> tuple[int, ...]:
    from PIL import ImageColor

    return ImageColor.getrgb(text)[:3]


def byte_count(text: str) -> int:
    """Reads 50000, 50KB or 1.5MiB. A KB is 1,000 bytes, and a KiB 1,024."""
    match = re.fullmatch(r"(\d+)(?:\.(\d+))? ?(?:([km])(i?))?b?", text.lower())
    if not match:
        raise click.BadParameter(f"{text!r} is not a size such as 50000, 50KB or 1.5MiB")
    whole, fraction, prefix, binary = match.groups("")
    unit: int = (1024 if binary else 1000) ** ["", "k", "m"].index(prefix)
    return int(int(whole + fraction) * unit // 10 ** len(fraction))


def from_file(parse: Callable[[bytes], object]) -> Callable[[str], object]:
    """A type for an option that names a file, and stands for its contents."""
    return lambda name: parse(Path(name).read_bytes())


def exif_block(data: bytes) -> bytes:
    if data and not TIFF_HEADER.match(data):
        raise click.BadParameter("the file must hold an EXIF block alone, with its TIFF header")
    return data


def icc_profile(data: bytes) -> bytes:
    if data and not is_profile(data):
        raise click.BadParameter("the file must hold an ICC profile alone")
    return data


def xmp_packet(data: bytes) -> bytes:
    if data and not data.removeprefix(BOM_UTF8).lstrip().startswith(b"<"):
        raise click.BadParameter("the file must hold an XMP packet alone, as UTF-8")
    return data


def qtables(data: bytes) -> list[list[int]]:
    """Reads the format of cjpeg's -qtables: numbers in natural order, and comments after #."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise click.BadParameter(
            f"the file is not UTF-8 text: save it as UTF-8 ({error})"
        ) from None
    steps = re.sub(r"#[^\r\n]*", "", text).replace(",", " ").split()
    wrong = next((repr(step[:20]) for step in steps if not step.isdecimal()), None)
    if wrong or not steps or len(steps) % 64:
        raise click.BadParameter(
            "the file must be UTF-8 text with 64 whole numbers for each table, "
            f"but holds {wrong or count(len(steps), 'number')}"
        )
    return [list(map(int, steps[start : start + 64])) for start in range(0, len(steps), 64)]


def given(keywords: dict[str, Any]) -> dict[str, Any]:
    """The options that were set. The library has the defaults of the rest."""
    return {name: value for name, value in keywords.items() if value is not None}


inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each file.")
background = click.option(
    "--background", type=colour, metavar="COLOUR", help="What shows through transparent pixels."
)
backend = click.option(
    "--backend",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    help="Where to run. The results are the same.",
)
threads = click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    expose_value=False,
    callback=lambda ctx, param, number: set_threads(number),
    help="CPU threads; by default, one for each core.",
)
subsampling = click.option(
    "--subsampling",
    type=click.Choice(["4:4:4", "4:2:2", "4:2:0"]),
    help="Default: 4:2:0, or whichever suits a target.",
)
optimize = click.option(
    "--optimize", is_flag=True, default=None, help="Fit the Huffman tables to the picture."
)
progressive = click.option(
    "--progressive/--no-progressive", default=None, help="Write a progressive file, or not."
)
max_pixels = click.option(
    "--max-pixels", type=click.IntRange(1), metavar="N", help="Refuse more. Default: 2^28."
)
strip = click.option("--strip", is_flag=True, help="Drop EXIF, XMP and comments.")
