from typing import Any

import click

from dctcodec.cli import options
from dctcodec.cli.converting import Files, file_options
from dctcodec.folders import Decode
from dctcodec.folders.formats import FORMATS


@click.command("decode")
@file_options
@click.option(
    "--format",
    type=click.Choice([suffix[1:] for suffix in FORMATS], case_sensitive=False),
    help="For a folder or a stream. Default: png.",
)
@click.option("--mode", type=click.Choice(["L", "RGB", "YCbCr", "CMYK"]), help="The colour space.")
@click.option("--orient/--no-orient", default=True, help="Turn the pixels upright (the default).")
@click.option("--scale", type=click.Choice([1, 2, 4, 8]), help="Divide the sides by this.")
@options.numbers("--size", "WxH", "Resize to exactly this.")
@click.option("--partial", is_flag=True, help="Recover what is left of a damaged file.")
@options.max_pixels
@options.strip
def command(format: str | None, strip: bool, **keywords: Any) -> None:
    """Decode JPEG files to PNG or another lossless format.

    Each INPUT is a JPEG file or a folder of them, or - for standard input.
    """
    files = Files(keywords, FORMATS)
    suffix = files.suffix or f".{format or 'png'}"
    if format and FORMATS[f".{format}"] != FORMATS[suffix]:
        raise click.UsageError(f"--format {format} contradicts the output's {files.suffix}")
    files.convert(Decode(options.given(keywords), suffix, strip))
