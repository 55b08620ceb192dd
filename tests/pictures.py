"""Pictures for the codec's tests, and what Pillow makes of them."""

import io
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps

IMAGES = Path(__file__).parent.parent / "images"
KINDS = ("photo", "noise", "flat", "stripes", "sparse")


@cache
def _astronaut():
    return np.asarray(Image.open(next(IMAGES.glob("astronaut.*"))).convert("RGB"))


def picture(kind="photo", width=83, height=61, channels=3, seed=0):
    rng = np.random.default_rng(seed)
    shape = height, width, channels
    if kind == "photo":
        top, left = rng.integers(0, 400, 2)
        rows, columns = (np.arange(height) + top) % 512, (np.arange(width) + left) % 512
        pixels = _astronaut()[rows][:, columns][:, :, np.arange(channels) % 3]
    elif kind == "noise":
        pixels = rng.integers(0, 256, shape)
    elif kind == "flat":
        pixels = np.broadcast_to(rng.choice([0, 255, 77], channels), shape)
    elif kind == "stripes":
        pixels = np.broadcast_to(
            255 * rng.integers(0, 2, (1, 8, channels))[:, np.arange(width) % 8], shape
        )
    else:
        pixels = 255 * (rng.random(shape) > 0.001)
    pixels = np.ascontiguousarray(pixels, np.uint8)
    return pixels[:, :, 0] if channels == 1 else pixels


def pillow_encode(pixels, mode=None, **options):
    image = pixels
    if isinstance(pixels, np.ndarray):
        mode = mode or ("L" if pixels.ndim == 2 else "RGB")
        image = Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes())
    file, usual = io.BytesIO(), ImageFile.MAXBLOCK
    ImageFile.MAXBLOCK = 12 * image.width * image.height + 200_000  # or noise does not fit
    try:
        image.save(file, "JPEG", **options)
    finally:
        ImageFile.MAXBLOCK = usual
    return file.getvalue()


def pillow_decode(data, mode=None, scale=1, orient=True):
    image = Image.open(io.BytesIO(data))
    image.decodermaxblock = len(data)
    mode = mode or ("L" if image.mode == "L" else "RGB")
    image.draft(mode, (image.width // scale, image.height // scale))
    return np.asarray((ImageOps.exif_transpose(image) if orient else image).convert(mode))


def assert_same(ours, expected):
    np.testing.assert_array_equal(np.asarray(ours), expected, strict=True)


def random_options(rng):
    options = {
        "quality": int(rng.choice([1, 10, 50, 75, 90, 100, rng.integers(1, 101)])),
        "subsampling": str(rng.choice(["4:4:4", "4:2:2", "4:2:0"])),
        "optimize": bool(rng.random() < 0.3),
        "progressive": bool(rng.random() < 0.3),
    }
    if rng.random() < 0.3:
        name = rng.choice(["restart_marker_blocks", "restart_marker_rows"])
        options[str(name)] = int(rng.choice([1, 2, 7, 50]))
    return options


def random_case(seed, longest=300):
    """A picture and options for it. Small sides, where the edge rules bite, are the likeliest."""
    rng = np.random.default_rng(seed)
    width, height = np.rint(longest ** rng.random(2) ** 0.7).astype(int).tolist()
    pixels = picture(rng.choice(KINDS), width, height, rng.choice([1, 3, 3, 3]), seed)
    return pixels, random_options(rng)


def exif_with(orientation):
    exif = Image.Exif()
    exif.update({0x0112: orientation, 0x010F: "A camera"})
    return exif.tobytes()


def libjpeg(command, data):
    """The output of cjpeg or jpegtran."""
    words = command.split()
    if not shutil.which(words[0]):
        pytest.skip(f"needs {words[0]}, from libjpeg-turbo's programs")
    return subprocess.run(words, input=data, capture_output=True, check=True).stdout
