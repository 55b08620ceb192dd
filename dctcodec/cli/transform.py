from typing import Any

import click

from dctcodec.cli import options
from dctcodec.cli.converting import Files, file_options
from dctcodec.folders import Transform
from dctcodec.walk import JPEG_SUFFIXES


@click.command("transform")
@file_options
@click.option("--rotate", type=click.Choice([0, 90, 180, 270]), help="Degrees clockwise.")
@click.option("--flip", type=click.Choice(["horizontal", "vertical"]), help="Mirror the picture.")
@options.numbers("--crop", "LEFT,TOP,RIGHT,BOTTOM", "Keep only this box.", least=0)
@click.option("--orient", is_flag=True, help="Turn the picture upright, as its EXIF says.")
@click.option("--trim", is_flag=True, help="Drop the edge blocks that cannot be moved.")
@click.option("--grey", is_flag=True, help="Drop the colour.")
@options.optimize
@options.progressive
@options.max_pixels
@options.strip
def command(**keywords: Any) -> None:
    """Rotate, flip, crop or recode JPEG files without loss.

    Each INPUT is a JPEG file or a folder of them, or - for standard input.
    """
    files = Files(keywords, JPEG_SUFFIXES)
    files.convert(Transform(options.given(keywords)))
