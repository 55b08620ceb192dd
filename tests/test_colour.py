"""Colour conversion and chroma sampling, against what libjpeg-turbo does inside Pillow."""

import numpy as np
import pytest
from placement import noise
from stage_arrays import (
    VIEWED_SHAPE,
    assert_equal,
    every_view,
    libjpeg_levels,
    padded,
    pillow_file,
    pillow_pixels,
)

import dctcodec as dc

CELL_HEIGHTS = {"4:2:2": 1, "4:2:0": 2}
every_subsampling = pytest.mark.parametrize("subsampling", CELL_HEIGHTS)
every_size = pytest.mark.parametrize(
    "shape", [(1, 1), (9, 3), (6, 4), (2, 5), (16, 16), (17, 33), (30, 70), (35, 18), (5, 531)]
)
PIXEL_VIEWS = {
    "batch": lambda x: x.reshape(2, 20, 32, 3),
    "odd width": lambda x: x.reshape(-1)[:3315].reshape(17, 65, 3),
    "cropped": lambda x: x.reshape(20, 64, 3)[1:, 3:-2],
    "rgb of rgba": lambda x: x[..., :3],
    "bgr": lambda x: x.reshape(20, 64, 3)[..., ::-1],
    "planar": lambda x: x.reshape(3, 20, 64).transpose(1, 2, 0),
    "empty": lambda x: x[:0, :, :3],
}
# The input's zero, JFIF's matrix to libjpeg's five places, and libjpeg's offsets in 65536ths.
CONVERSIONS = {
    "rgb_to_ycbcr": (
        (0, 0, 0),
        [[0.299, 0.587, 0.114], [-0.16874, -0.33126, 0.5], [0.5, -0.41869, -0.08131]],
        (32768, 128 * 65536 + 32767, 128 * 65536 + 32767),
    ),
    "ycbcr_to_rgb": (
        (0, 128, 128),
        [[1, 0, 1.402], [1, -0.34414, -0.71414], [1, 1.772, 0]],
        (32768, 32768, 32768),
    ),
}


def test_rgb_to_ycbcr_is_the_encoders(place):
    corners = 255 * np.indices((2, 2, 2), np.uint8).reshape(3, 8).T
    colours = noise((31, 139, 3))
    colours[0, :8] = corners
    # At quality 100, a flat block comes back as it went in.
    file = pillow_file(colours.repeat(8, 0).repeat(8, 1), quality=100, subsampling="4:4:4")
    assert_equal(dc.rgb_to_ycbcr(place(colours)), pillow_pixels(file, "YCbCr")[::8, ::8])


def test_ycbcr_to_rgb_is_the_decoders(place):
    file = pillow_file(noise((31, 139, 3)) // 128 * 255, quality=30, subsampling="4:4:4")
    assert_equal(dc.ycbcr_to_rgb(place(pillow_pixels(file, "YCbCr"))), pillow_pixels(file))


@pytest.mark.parametrize("direction", CONVERSIONS)
def test_no_colour_overflows_the_cpus_narrow_sums(direction):
    centre, matrix, offsets = CONVERSIONS[direction]
    weights = np.rint(np.transpose(matrix) * 65536)
    pixels = np.indices((1, 256, 256), np.uint8).reshape(3, 256, 256).transpose(1, 2, 0).copy()
    for first in range(256):
        pixels[..., 0] = first
        exact = ((pixels - np.array(centre)) @ weights + offsets) / 65536
        expected = exact.clip(0, 255).astype(np.uint8)
        assert_equal(getattr(dc, direction)(pixels, backend="cpu"), expected)


@pytest.mark.parametrize("convert", [dc.rgb_to_ycbcr, dc.ycbcr_to_rgb])
@pytest.mark.parametrize("view", PIXEL_VIEWS.values(), ids=PIXEL_VIEWS)
def test_colour_conversion_takes_views(place, convert, view):
    x = view(noise((24, 40, 4)))
    assert_equal(convert(place(x)), convert(x.copy(), backend="cpu"))


@pytest.mark.parametrize("width", range(1, 26))
def test_colour_rows_start_at_every_alignment(place, width):
    wide = noise((2, 9, 32, 3))
    expected = dc.rgb_to_ycbcr(wide, backend="cpu")[:, :, :width]
    crop = wide[:, :, :width]
    assert_equal(dc.rgb_to_ycbcr(place(crop)), expected)
    assert_equal(dc.rgb_to_ycbcr(place(crop.copy())), expected)
    assert_equal(dc.rgb_to_ycbcr(place(crop[..., ::-1].copy()[..., ::-1])), expected)


@every_subsampling
@every_size
def test_downsample_is_the_encoders(place, tmp_path, shape, subsampling):
    image = noise((*shape, 3))
    file = pillow_file(image, quality=100, subsampling=subsampling)
    levels, table = libjpeg_levels(file, tmp_path)[1]
    # The encoder repeats the right edge to whole blocks first.
    plane = padded(dc.rgb_to_ycbcr(image)[..., 1], 1, 16)
    blocks = np.asarray(dc.tile(dc.downsample(place(plane), subsampling)))
    assert_equal(dc.quantize(dc.dct(blocks - np.int16(128), exact=True), 8 * table), levels)


@every_subsampling
@every_size
def test_downsample_repeats_the_edge_of_an_odd_side(place, shape, subsampling):
    x, tall = noise(shape), CELL_HEIGHTS[subsampling]
    even = padded(x, tall, 2)
    sums = even.reshape(len(even) // tall, tall, -1, 2).sum((1, 3), int)
    bias = tall - 1 + np.arange(sums.shape[1]) % 2
    assert_equal(dc.downsample(place(x), subsampling), np.uint8((sums + bias) // (2 * tall)))


@every_subsampling
@every_size
def test_upsample_is_the_decoders(place, tmp_path, shape, subsampling):
    file = pillow_file(noise((*shape, 3)), quality=95, subsampling=subsampling)
    levels, table = libjpeg_levels(file, tmp_path)[1]
    blocks = np.uint8((dc.idct(dc.dequantize(levels, table), exact=True) + 128).clip(0, 255))
    plane = dc.untile(blocks, (-(-shape[0] // CELL_HEIGHTS[subsampling]), -(-shape[1] // 2)))
    expected = pillow_pixels(file, "YCbCr")[..., 1]
    assert_equal(dc.upsample(place(plane), subsampling, shape), expected)


@every_subsampling
@pytest.mark.parametrize("width", range(40, 57))
def test_sampled_rows_start_at_every_alignment(place, width, subsampling):
    plane = noise((2, 19, width + 1))[..., 1:]
    small = dc.downsample(plane, subsampling, backend="cpu")
    assert_equal(dc.downsample(place(plane), subsampling), small)
    large = dc.upsample(small, subsampling, plane.shape, backend="cpu")
    assert_equal(dc.upsample(place(small), subsampling, plane.shape), large)


@pytest.mark.parametrize("sample", [dc.downsample, dc.upsample])
@every_view
def test_sampling_takes_views_and_treats_each_plane_alone(place, sample, view):
    x = view(noise(VIEWED_SHAPE))
    result = np.asarray(sample(place(x)))
    assert result.shape[:-2] == x.shape[:-2]
    for index in np.ndindex(x.shape[:-2]):
        assert_equal(result[index], sample(x[index].copy(), backend="cpu"))


@pytest.mark.parametrize("sample", [dc.downsample, dc.upsample])
def test_444_changes_nothing(place, sample):
    x = noise((9, 21))
    assert_equal(sample(place(x), "4:4:4"), x)


@pytest.mark.parametrize(
    ("function", "arguments", "error", "message"),
    [
        (dc.rgb_to_ycbcr, [np.zeros((8, 8, 3))], TypeError, "must be uint8"),
        (dc.ycbcr_to_rgb, [noise((8, 8, 4))], ValueError, "height, width, 3"),
        (dc.downsample, [noise(8)], ValueError, "height, width"),
        (dc.downsample, [noise((8, 8)), "4:1:1"], ValueError, 'ask for "4:2:0"'),
        (dc.upsample, [noise((8, 8)), "4:2:0", (17, 16)], ValueError, "not what 4:2:0 makes"),
    ],
)
def test_bad_input_is_explained(function, arguments, error, message):
    with pytest.raises(error, match=message):
        function(*arguments)
