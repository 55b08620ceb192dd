"""The arrays that every stage must take, and the references that the stages' tests share."""

from io import BytesIO

import jpeglib
import numpy as np
import pytest
from PIL import Image

every_type = pytest.mark.parametrize(
    "dtype", ["uint8", "uint16", "int16", "int32", "float32", "float64"]
)

# Views of a (2, 48, 80) array, whose last two sides stay multiples of 8.
VIEWS = {
    "batch": lambda x: x,
    "one tile": lambda x: x[1, 8:16, 16:24],
    "region": lambda x: x[0, 8:40, 16:72],
    "unaligned": lambda x: x[:, 1:41, 3:75],
    "stepped": lambda x: x[:, ::2, ::5],
    "flipped": lambda x: x[::-1, ::-1, ::-1],
    "transposed": lambda x: x.transpose(0, 2, 1),
    "blocks": lambda x: x.reshape(2, 3, 20, 8, 8),
    "blocks of a plane": lambda x: x.reshape(2, 6, 8, 10, 8).transpose(0, 1, 3, 2, 4),
    "repeated": lambda x: np.broadcast_to(x[0, :1], (3, 16, 80)),
    "no planes": lambda x: x[:0],
    "no rows": lambda x: x[:, :0],
}
every_view = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
VIEWED_SHAPE = (2, 48, 80)


def assert_equal(result, expected):
    np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


def padded(x, height=8, width=8):
    """The last two axes made multiples of `height` and `width` by repeating the edges."""
    extra = [(0, -x.shape[-2] % height), (0, -x.shape[-1] % width)]
    return np.pad(x, [(0, 0)] * (x.ndim - 2) + extra, "edge")


def as_blocks(x):
    *leading, height, width = x.shape
    return x.reshape(*leading, height // 8, 8, width // 8, 8).swapaxes(-3, -2)


def on_each_tile(function, x):
    return function(as_blocks(x)).swapaxes(-3, -2).reshape(x.shape)


def pillow_file(pixels, **options):
    Image.fromarray(pixels).save(file := BytesIO(), "JPEG", **options)
    return file.getvalue()


def pillow_pixels(file, mode=None):
    """The pixels of a file. "YCbCr" gives them before the decoder's colour conversion."""
    image = Image.open(BytesIO(file))
    image.draft(mode, None)
    return np.asarray(image)


def libjpeg_levels(file, folder):
    """The quantised blocks and the table of each component of a file."""
    (path := folder / "levels.jpg").write_bytes(file)
    jpeg = jpeglib.read_dct(str(path))
    planes = [jpeg.Y, jpeg.Cb, jpeg.Cr][: jpeg.num_components]
    return [(plane, jpeg.qt[jpeg.quant_tbl_no[i]]) for i, plane in enumerate(planes)]
