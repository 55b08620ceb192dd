"""Files with 16 bits a sample are measured with all of them."""

import math
import struct
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import load, records, run
from PIL import Image

import dctcodec as dc
from dctcodec.testing import assert_psnr

pytestmark = pytest.mark.usefixtures("in_empty_folder")

COLOUR = np.random.default_rng(0).integers(0, 65536, (37, 45, 3), np.uint16)
GREY = COLOUR[..., 0]


def write_png(name, pixels):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    height, width, channels = pixels.shape
    header = struct.pack(">2I5B", width, height, 16, {3: 2, 4: 6}[channels], 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels))
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    Path(name).write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


def write_ppm(name, pixels, white=65535):
    header = f"P6 {pixels.shape[1]} {len(pixels)} {white}\n".encode()
    Path(name).write_bytes(header + pixels.astype(">u2").tobytes())


def with_alpha(write, alpha=65535):
    return lambda name, x: write(name, np.dstack([x, np.full_like(x[..., 0], alpha)]))


write_tiff = partial(tifffile.imwrite, photometric="rgb")
WRITERS = {
    "png": write_png,
    "opaque png": with_alpha(write_png),
    "ppm": write_ppm,
    "tiff": partial(write_tiff, rowsperstrip=5),
    "big-endian tiff": partial(write_tiff, byteorder=">"),
    "compressed tiff": partial(write_tiff, byteorder=">", compression="zlib", predictor=True),
    "tiled tiff": partial(write_tiff, tile=(16, 16)),
    "opaque tiff": with_alpha(write_tiff),
    "planar tiff": lambda name, x: write_tiff(name, x.transpose(2, 0, 1), planarconfig="separate"),
    "turned tiff": lambda name, x: write_tiff(name, np.rot90(x), extratags=[(274, "H", 1, 6)]),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_deep_colour_is_read_whole(write):
    write("a", COLOUR), write("b", COLOUR ^ 3)
    assert_psnr("a", COLOUR, at_least=math.inf)
    (record,) = records(run("compare a b --json"))
    assert record["mse"] == pytest.approx(np.mean((COLOUR.astype(float) - (COLOUR ^ 3)) ** 2))


def test_a_ppm_files_white_is_its_own():
    write_ppm("a", COLOUR % 1024, white=1023)
    assert_psnr("a", np.rint(COLOUR % 1024 / 1023 * 65535).astype(np.uint16), at_least=math.inf)


def test_deep_transparency_is_never_dropped():
    with_alpha(write_png, 30000)("a", COLOUR), write_png("b", COLOUR)
    assert "--background" in run("compare a b", status=1).stderr
    with pytest.raises(AssertionError, match="PSNR"):
        assert_psnr("a", "b", at_least=30)


def test_deep_grey_is_taken_as_pillow_and_numpy_give_it():
    tifffile.imwrite("a.tif", GREY, byteorder=">")
    Image.fromarray(GREY).save("a.pgm")
    big_endian = np.asarray(load("a.tif"))
    assert not big_endian.dtype.isnative
    for image in big_endian, load("a.tif"), load("a.pgm"):
        assert dc.psnr(image, Image.fromarray(GREY)) == math.inf
        assert np.array_equal(dc.ops.decimate(image, 1, 1), GREY)
        assert_psnr(image, GREY, at_least=math.inf)


def test_a_big_endian_out_is_refused():
    with pytest.raises(TypeError, match="out must be uint8, uint16 or float32, not >u2"):
        dc.ops.elementwise("abs", GREY, out=np.zeros(GREY.shape, ">u2"))
