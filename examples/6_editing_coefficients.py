"""A JPEG file can be edited without decoding it, and so without rounding it again."""

import lesson
import numpy as np

import dctcodec as dc
from dctcodec import plot

data = dc.encode(lesson.picture("astronaut.png", "RGB")[:256, 96:352], quality=75)
vertical, horizontal = np.indices((8, 8))


def without_colour(y, cb, cr):
    cb[:] = cr[:] = 0


def averages_only(*planes):
    for plane in planes:
        plane *= vertical + horizontal == 0


def without_averages(*planes):
    for plane in planes:
        plane[..., 0, 0] = 0


def middle_in_blocks(y, cb, cr):
    averages_only(y[10:22, 10:22], cb[5:11, 5:11], cr[5:11, 5:11])


def mirrored(*planes):
    # A mirror reverses the blocks, and negates the patterns of odd horizontal frequency.
    for plane in planes:
        plane[:] = plane[:, ::-1] * (-1) ** horizontal


files = {"original": data}
for edit in without_colour, averages_only, without_averages, middle_in_blocks, mirrored:
    coefficients = dc.read_coefficients(data)
    edit(*coefficients.planes)
    files[edit.__name__.replace("_", " ")] = dc.write_coefficients(coefficients)
assert files["mirrored"] == dc.transform(data, flip="horizontal")

pictures = {f"{name}\n{len(file):,} bytes": dc.decode(file) for name, file in files.items()}
lesson.finish(plot.side_by_side(pictures, columns=3))
