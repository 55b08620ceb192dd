import os
from typing import Any

import click

from dctcodec.cli import options
from dctcodec.cli.converting import Files, file_options
from dctcodec.cli.options import from_file
from dctcodec.folders import Encode
from dctcodec.ops.images import Size
from dctcodec.walk import JPEG_SUFFIXES

_INTERVAL = click.IntRange(0, 65535)


@click.command("encode")
@file_options
@click.option("-q", "--quality", type=click.IntRange(1, 100), metavar="1..100", help="Default: 75.")
@click.option("--target-psnr", type=float, metavar="DB", help="The smallest file with this PSNR.")
@click.option(
    "--target-bytes",
    type=options.byte_count,
    metavar="SIZE",
    help="The best PSNR in this size, such as 50KB.",
)
@options.subsampling
@options.optimize
@options.progressive
@options.numbers("--fit", "WxH", "Shrink to fit this box, keeping the shape.")
@options.background
@click.option("--psnr", is_flag=True, help="Measure what the encoding loses.")
@options.strip
@click.option(
    "--qtables", type=from_file(options.qtables), metavar="FILE", help="Quantisation tables."
)
@click.option("--keep-rgb", is_flag=True, default=None, help="Store RGB, not YCbCr.")
@click.option("--restart-marker-blocks", type=_INTERVAL, metavar="N", help="Restart every N MCUs.")
@click.option(
    "--restart-marker-rows", type=_INTERVAL, metavar="N", help="Restart every N MCU rows."
)
@click.option(
    "--exif", type=from_file(options.exif_block), metavar="FILE", help="Store this EXIF block."
)
@click.option(
    "--icc-profile", type=from_file(options.icc_profile), metavar="FILE", help="Store this profile."
)
@click.option(
    "--xmp", type=from_file(options.xmp_packet), metavar="FILE", help="Store this XMP packet."
)
@options.numbers("--dpi", "XxY", "Store this density.")
@click.option("--comment", type=os.fsencode, metavar="TEXT", help="Store this comment.")
def command(fit: Size | None, psnr: bool, strip: bool, **keywords: Any) -> None:
    """Encode images as JPEG.

    Each INPUT is an image or a folder of them, or - for standard input.
    """
    files = Files(keywords, JPEG_SUFFIXES)
    files.convert(Encode(options.given(keywords), fit, psnr, strip))
