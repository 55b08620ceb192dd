"""Antialiasing that reduces the width far more than the height."""

import numpy as np
import pytest
from sample_images import assert_nearest, assert_same, every_channel_count, every_type, samples
from test_large_ratios import check
from test_layouts import planar

from dctcodec import ops


@every_type
@every_channel_count
@pytest.mark.parametrize("step", [12.1, 24, 24.1, 36, 59.9, 100, 288])
def test_every_length_of_segment(place, tall_tiles, dtype, channels, step):
    size = int(5000 / channels / step), 9
    # The crop gives the rows every alignment.
    check(place, samples((19, int(size[0] * step) + 1, channels), dtype)[:, 1:], size)


@every_type
@pytest.mark.parametrize(
    ("rows", "height"), [(1, 1), (3, 3), (4, 4), (5, 5), (140, 140), (140, 139), (301, 13), (24, 1)]
)
def test_every_height_of_window(place, tall_tiles, dtype, rows, height):
    check(place, samples((rows, 301, 3), dtype), (3, height))


@every_type
@pytest.mark.parametrize(
    ("view", "kernel"),
    [
        pytest.param(lambda x: x, "stream_flat_windows", id="batch"),
        pytest.param(lambda x: x[::-1, ::-1, ::-1, ::-1], "stream_flat_windows", id="reversed"),
        pytest.param(lambda x: x[:, :, ::2, :1], "stream_flat_windows", id="gaps"),
        pytest.param(lambda x: x[..., :1], "stream_flat_windows", id="one channel"),
        pytest.param(lambda x: x[:, :, ::3], "flat_windows", id="far apart"),
        pytest.param(planar, "stream_flat_windows", id="planes"),
    ],
)
def test_any_strides_give_the_same_bits(launched, dtype, view, kernel):
    image = view(samples((2, 11, 1400, 4), dtype))
    expected = ops.resize(image.copy(), (5, 7), "antialias", backend="cpu")
    for backend in "cpu", "cuda":
        assert_same(ops.resize(image, (5, 7), "antialias", backend=backend), expected)
    assert launched == [kernel]


@pytest.mark.parametrize("value", [np.uint8(255), np.uint16(65535), np.float32(3e38)])
def test_the_largest_values_do_not_overflow(place, value):
    result = ops.resize(place(np.full((7, 500), value)), (2, 5), "antialias")
    assert_nearest(result, np.full((5, 2), float(value)), value.dtype)


@pytest.mark.parametrize("value", [np.inf, np.nan])
@pytest.mark.parametrize(("at", "windows"), [(48, [0, 1]), (49, [1]), (50, [1, 2])])
def test_a_sample_that_is_not_finite_reaches_only_its_windows(place, value, at, windows):
    depth, expected = np.zeros((5, 99), np.float32), np.zeros((5, 3), np.float32)
    depth[2, at] = expected[2, windows] = value  # 49 is the centre of window 1
    assert_same(ops.resize(place(depth), (3, 5), "antialias"), expected)
