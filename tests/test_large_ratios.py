"""Antialiasing by large ratios, which both backends do in pieces."""

import numpy as np
import pytest
from placement import copy_to_device
from sample_images import assert_nearest, assert_same, every_channel_count, every_type, samples
from test_layouts import planar
from test_resize import pillow_floats

from dctcodec import ops


def check(place, image, size):
    result = ops.resize(place(image), size, "antialias")
    assert_nearest(result, pillow_floats(image, size), image.dtype)
    assert_same(result, ops.resize(image.copy(), size, "antialias", backend="cpu"))


def check_against_copy(view, size):
    expected = ops.resize(view.copy(), size, "antialias", backend="cpu")
    for backend in "cpu", "cuda":
        assert_same(ops.resize(view, size, "antialias", backend=backend), expected)


@every_type
@every_channel_count
@pytest.mark.parametrize("step", [32, 33, 47.9, 48.1, 96.5, 145, 400.3])
def test_every_length_of_piece(place, tall_tiles, dtype, channels, step):
    size = int(2500 / channels / step), 3
    # The crop gives the rows every alignment.
    image = samples((110, round(size[0] * step) + 1, channels), dtype)[:, 1:]
    check(place, image, size)


@pytest.mark.parametrize("rows", [32, 33, 40, 41, 97, 1000, 3001])
@pytest.mark.parametrize("width", [1, 2])
def test_every_height_of_window(place, rows, width):
    image = samples((rows, 70, 3), "uint16")
    for height in {1, min(rows // 32, 7), rows // 32}:
        check(place, image, (width, height))


@every_type
@pytest.mark.parametrize(
    ("rows", "kernel"), [(48, "flat_columns"), (95, "flat_columns"), (96, "add_pieces")]
)
def test_very_wide_windows_of_every_height(launched, dtype, rows, kernel):
    check(copy_to_device, samples((rows, 901, 3), dtype), (3, 3))
    assert launched[-1] == kernel


def test_a_large_image_has_taller_pieces(place):
    check(place, samples((2500, 4600), "uint8"), (9, 8))


@every_type
@pytest.mark.parametrize(
    ("view", "kernel"),
    [
        pytest.param(lambda x: x, "stream_triangles", id="batch"),
        pytest.param(lambda x: x[::-1, ::-1, ::-1, ::-1], "stream_triangles", id="reversed"),
        pytest.param(lambda x: x[:, :, ::2, :1], "stream_triangles", id="gaps"),
        pytest.param(lambda x: x[:, :, ::3], "triangle_pieces", id="far apart"),
        pytest.param(planar, "stream_triangles", id="planes"),
    ],
)
def test_any_strides_give_the_same_bits(launched, dtype, view, kernel):
    check_against_copy(view(samples((2, 70, 700, 4), dtype)), (2, 2))
    assert launched == [kernel, "add_pieces"]


@pytest.mark.parametrize("value", [np.uint8(255), np.uint16(65535), np.float32(3e38)])
@pytest.mark.parametrize(
    ("shape", "height"), [((700, 900), 1), ((7, 500), 5)], ids=["tall", "flat"]
)
def test_the_largest_values_do_not_overflow(place, value, shape, height):
    result = ops.resize(place(np.full(shape, value)), (2, height), "antialias")
    assert_nearest(result, np.full((height, 2), float(value)), value.dtype)


@pytest.mark.parametrize("value", [np.inf, np.nan])
@pytest.mark.parametrize(("at", "windows"), [(48, [0, 1]), (49, [1]), (50, [1, 2])])
@pytest.mark.parametrize("height", [3, 99], ids=["tall", "flat"])
def test_a_sample_that_is_not_finite_reaches_only_its_windows(place, value, at, windows, height):
    depth, expected = np.zeros((99, 99), np.float32), np.zeros((height, 3), np.float32)
    rows = [at] if height == 99 else windows
    depth[at, at] = expected[np.ix_(rows, windows)] = value  # 49 is the centre of window 1
    assert_same(ops.resize(place(depth), (3, height), "antialias"), expected)
