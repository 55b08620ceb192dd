import io

import numpy as np
import pytest
from pictures import KINDS, picture, pillow_encode, random_case
from PIL import Image, ImageCms

import dctcodec as dc


@pytest.mark.parametrize("seed", range(150))
def test_random_pictures_and_options_give_pillows_bytes(backend, seed):
    pixels, options = random_case(seed)
    assert dc.encode(pixels, backend=backend, **options) == pillow_encode(pixels, **options)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options",
    [{}, {"quality": 100, "subsampling": 0}, {"progressive": True}, {"restart_marker_rows": 3}],
    ids=str,
)
def test_pictures_of_many_tiles(backend, kind, options):
    pixels = picture(kind, 1031, 533)
    assert dc.encode(pixels, backend=backend, **options) == pillow_encode(pixels, **options)


def test_every_quality(backend):
    pixels = picture(width=40, height=24)
    for quality in range(1, 101):
        assert dc.encode(pixels, quality, backend=backend) == pillow_encode(pixels, quality=quality)


@pytest.mark.parametrize("size", [(65500, 1), (1, 65500), (65500, 17), (1, 1)])
def test_extreme_sizes(backend, size):
    pixels = picture("photo", *size)
    assert dc.encode(pixels, backend=backend) == pillow_encode(pixels)


def test_progressive_runs_are_cut_where_libjpeg_cuts_them(backend):
    longer_than_a_run = picture("flat", 2048, 1100, channels=1)
    only_corrections = np.tile(picture("noise", 8, 8, 1) // 128 * 255, (30, 30))
    for pixels in longer_than_a_run, only_corrections:
        options = {"progressive": True, "quality": 100}
        assert dc.encode(pixels, backend=backend, **options) == pillow_encode(pixels, **options)


VIEWS = {
    "crop": lambda p: p[3:-2, 5:-1],
    "steps": lambda p: p[::2, ::3],
    "mirrored": lambda p: p[::-1, ::-1],
    "bgr": lambda p: p[:, :, ::-1],
    "transposed": lambda p: p.transpose(1, 0, 2),
    "one channel": lambda p: p[:, :, 1],
}


@pytest.mark.parametrize("name", VIEWS)
def test_strided_views(backend, to_backend, name):
    pixels, view = picture(width=301), VIEWS[name]
    assert dc.encode(view(pixels), backend=backend) == pillow_encode(view(pixels))
    assert dc.encode(view(to_backend(pixels))) == pillow_encode(view(pixels))


def test_channels_first(backend, to_backend):
    pixels = picture(width=301)
    planes = to_backend(np.ascontiguousarray(pixels.transpose(2, 0, 1)))
    assert dc.encode(planes, layout="CHW", backend=backend) == pillow_encode(pixels)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
@pytest.mark.parametrize("most", [20, 255, 8000])
@pytest.mark.parametrize("quality", [{}, {"quality": 30}], ids=str)
def test_custom_tables(backend, count, most, quality):
    tables = np.random.default_rng(count).integers(1, most + 1, (count, 64)).tolist()
    pixels, options = picture("noise"), {"qtables": tables, **quality}
    assert dc.encode(pixels, backend=backend, **options) == pillow_encode(pixels, **options)


def test_tables_may_be_arrays_or_pillows_dict():
    pixels = picture()
    expected = pillow_encode(pixels, quality=61)
    assert dc.encode(pixels, qtables=Image.open(io.BytesIO(expected)).quantization) == expected
    assert dc.encode(pixels, qtables=[dc.quant_table(61), dc.quant_table(61, True)]) == expected


@pytest.mark.parametrize(
    ("mode", "options"),
    [("RGB", {"keep_rgb": True}), ("YCbCr", {}), ("CMYK", {}), ("CMYK", {"subsampling": 2})],
    ids=str,
)
@pytest.mark.parametrize("coding", [{}, {"optimize": True}, {"progressive": True}], ids=str)
def test_other_colour_spaces(backend, mode, options, coding):
    pixels = picture(channels=4 if mode == "CMYK" else 3)
    ours = dc.encode(pixels, mode=mode, backend=backend, **options, **coding)
    assert ours == pillow_encode(pixels, mode, **options, **coding)


def test_metadata_keywords():
    exif = Image.Exif()
    exif[0x010F] = "A camera"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + bytes(140_000)
    options = {"exif": exif, "icc_profile": profile, "xmp": b"<x/>", "dpi": (300, 150.4)}
    pixels = picture()
    assert dc.encode(pixels, comment="café", **options) == pillow_encode(
        pixels, comment="café", **options
    )


@pytest.mark.parametrize("name", ["exif", "xmp", "comment", "icc_profile"])
def test_oversized_metadata_is_refused(name):
    with pytest.raises(ValueError, match=f"{name} has .* bytes"):
        dc.encode(picture(), **{name: bytes(17 << 20 if name == "icc_profile" else 65534)})


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"quality": 0}, ValueError, "from 1 to 100"),
        ({"quality": 7.5}, TypeError, "whole number"),
        ({"subsampling": "4:1:1"}, ValueError, "4:2:0"),
        ({"subsampling": "420"}, ValueError, "subsampling must be"),
        ({"qtables": [[0] * 64]}, ValueError, "from 1 to 32767, not 0"),
        ({"qtables": [[1] * 63]}, ValueError, "64 or 8x8"),
        ({"restart_marker_blocks": 65536}, ValueError, "restart_marker_blocks"),
        ({"keep_rgb": True, "subsampling": 2}, ValueError, "keep_rgb"),
        ({"keep_rgb": True, "dpi": (72, 72)}, ValueError, "keep_rgb"),
        ({"mode": "CMYK"}, ValueError, "4 channels"),
        ({"dpi": (-1, 72)}, ValueError, "dpi"),
        ({"exif": "text"}, TypeError, "exif must be bytes"),
        ({"backend": "gpu"}, ValueError, "backend"),
    ],
    ids=str,
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        dc.encode(picture(), **options)


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (np.zeros((4, 4), np.float32), TypeError, r"\* 255"),
        (np.zeros((4, 4), np.int64), TypeError, "uint8"),
        (np.zeros((3, 8, 8), np.uint8), ValueError, "CHW"),
        (np.zeros((0, 8), np.uint8), ValueError, "empty"),
        (np.zeros((1, 65501), np.uint8), dc.LimitError, "65,500"),
        (b"\xff\xd8", TypeError, "decode the file first"),
        (None, TypeError, "an image is"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_bad_images_are_named(image, error, message):
    with pytest.raises(error, match=message):
        dc.encode(image)
