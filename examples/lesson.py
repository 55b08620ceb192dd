"""What the lessons share: a picture to start from, and a figure to end with."""

import argparse
import sys
from io import BytesIO
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image, ImageOps

from dctcodec.codec.images import read_image
from dctcodec.files import write_whole

IMAGES = Path(__file__).parent.parent / "images"

parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
parser.add_argument("image", nargs="?", type=Path, help="your own picture, in place of the sample")
parser.add_argument("-o", "--output", type=Path, help="save the figure, and do not show it")
parser.add_argument("-f", "--force", action="store_true", help="replace the output if it exists")
arguments = parser.parse_args()
if arguments.output and arguments.output.exists() and not arguments.force:
    parser.error(f"{arguments.output} exists; --force replaces it")


def picture(sample, mode):
    """The user's picture, or else the sample, cut and scaled to 512x512."""
    try:
        with Image.open(arguments.image or IMAGES / sample) as image:
            # Pillow's convert() would clip 16 bits, and not scale them.
            pixels = read_image(ImageOps.exif_transpose(image), mode, "HWC", "white").array
    except (OSError, TypeError, ValueError) as error:
        parser.error(str(error))
    whole = Image.fromarray(pixels[..., 0] if mode == "L" else pixels)
    return np.asarray(ImageOps.fit(whole, (512, 512)))


def finish(figure):
    if not arguments.output:
        return plt.show()
    try:
        figure.savefig(file := BytesIO(), format=arguments.output.suffix[1:], bbox_inches="tight")
        write_whole(arguments.output, file.getvalue(), arguments.force)
    except (OSError, ValueError) as error:
        parser.error(f"cannot write {arguments.output}: {getattr(error, 'strerror', error)}")
