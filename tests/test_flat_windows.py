"""Antialiasing that reduces the width far more than the height."""

import numpy as np
import pytest
from sample_images import every_channel_count, every_type, samples
from test_large_ratios import check, check_against_copy
from test_layouts import planar

from dctcodec import ops


@every_type
@every_channel_count
@pytest.mark.parametrize("step", [12.1, 16, 17.5, 22.5, 24.1, 32, 48.1, 59.9, 100, 288, 1201.5])
def test_every_length_of_segment(place, tall_tiles, dtype, channels, step):
    size = int(5000 / channels / step), 9 if step > 30 else 19
    # The crop gives the rows every alignment.
    check(place, samples((19, int(size[0] * step) + 1, channels), dtype)[:, 1:], size)


@every_type
@pytest.mark.parametrize(
    ("rows", "height"), [(1, 1), (3, 3), (5, 12), (140, 140), (140, 139), (301, 17), (18, 1)]
)
def test_every_height_of_window(place, tall_tiles, dtype, rows, height):
    check(place, samples((rows, 301, 3), dtype), (3, height))


@every_type
def test_one_long_row(place, dtype):
    check(place, samples((1, 300_001), dtype), (2, 1))


@every_type
@pytest.mark.parametrize("height", [7, 11])
@pytest.mark.parametrize(
    "view",
    [
        pytest.param(lambda x: x, id="batch"),
        pytest.param(lambda x: x[::-1, ::-1, ::-1, ::-1], id="reversed"),
        pytest.param(lambda x: x[..., 1:], id="last three"),
        pytest.param(lambda x: x[..., 2::-1], id="bgr"),
        pytest.param(lambda x: x[..., ::2], id="every other channel"),
        pytest.param(lambda x: x[..., 3:], id="one channel"),
        pytest.param(lambda x: x[:, :, ::3], id="far apart"),
        pytest.param(planar, id="planes"),
    ],
)
def test_any_strides_give_the_same_bits(launched, dtype, view, height):
    check_against_copy(view(samples((2, 11, 1400, 4), dtype)), (5, height))
    assert launched == ["flat_rows"] + ["flat_columns"] * (height != 11)


@every_type
@pytest.mark.parametrize(("room", "channels"), [(1, 1), (2, 2), (3, 3), (4, 3), (4, 1)])
@pytest.mark.parametrize("width", [2, 5, 40])
def test_mirrored_rows_give_the_same_bits(launched, dtype, room, channels, width):
    check_against_copy(samples((2, 5, 1401, room), dtype)[:, :, ::-1, :channels], (width, 5))
    assert launched == ["flat_rows"]


@pytest.mark.parametrize(("room", "channels"), [(1, 1), (2, 1), (2, 2), (3, 3), (4, 1), (4, 4)])
def test_a_thread_block_fills_its_memory_with_lines(place, tall_tiles, room, channels):
    check(place, samples((25, 3900, room), "uint8")[..., :channels], (300, 25))


@every_type
@pytest.mark.parametrize(("width", "size"), [(1, (1, 1)), (2, (5, 2)), (3, (2, 3))])
def test_one_long_column(place, dtype, width, size):
    check(place, samples((2, 200_001, width, 2), dtype), size)


@pytest.mark.parametrize("view", [planar, lambda x: x[::-1, ::-1, ::-1, ::-1]])
def test_a_long_column_may_have_any_strides(cuda, view):
    check_against_copy(view(samples((2, 140_001, 3, 3), "float32")), (4, 2))


def test_a_long_column_keeps_its_level(place):
    column = np.full((1_000_000, 1), 40001, np.uint16)
    assert np.asarray(ops.resize(place(column), (1, 1), "antialias")) == 40001
