import numpy as np
import pytest
from sample_images import (
    assert_nearest,
    assert_same,
    axes,
    every_channel_count,
    every_type,
    every_view,
    rounded,
    samples,
    viewed,
)
from skimage.measure import block_reduce

import dctcodec as dc

every_reduction = pytest.mark.parametrize("reduce", ["mean", "max"])


def check_decimate(place, image, x, y):
    expected = image
    for axis, step in zip(axes(image), (y, x), strict=True):
        expected = expected.take(np.arange(image.shape[axis] // step) * step, axis)
    assert_same(dc.ops.decimate(place(image), x, y), expected)


@every_type
@every_channel_count
def test_decimate_keeps_every_nth_sample(place, dtype, channels):
    image = samples((23, 1043, channels), dtype)
    for x, y in (2, 2), (1, 2), (2, 1), (3, 5), (1, 1), (1043, 23):
        check_decimate(place, image, x, y)


@every_type
@every_view
def test_decimate_takes_any_strides(place, dtype, view):
    check_decimate(place, viewed(view, dtype), 2, 3)


@every_type
@pytest.mark.parametrize("shape", [(17, 28, 28, 1), (19, 32, 32, 3), (16, 7, 9, 2), (21, 3, 3, 4)])
def test_decimate_takes_batches_of_small_images(place, dtype, shape):
    batch = samples(shape, dtype)
    planar = np.moveaxis(np.moveaxis(batch, 3, 1).copy(), 1, 3)
    for view in batch, planar, batch[::-1, ::-1, :, ::-1], batch[:, 1:, 1:], batch.swapaxes(1, 2):
        for x, y in (2, 1), (2, 2), (1, 2):
            check_decimate(place, view, x, y)


def test_decimate_copies_floats_bit_for_bit(place):
    image = np.float32([[np.nan, 0, -0.0, 0, -np.inf, 0, 1e-45, 0]])
    assert np.asarray(dc.ops.decimate(place(image), 2, 1)).tobytes() == image[:, ::2].tobytes()


def check_pool(place, image, size, reduce):
    exact, areas = image.astype(float), np.ones(image.shape)
    for axis, cells in zip(axes(image), size[::-1], strict=True):
        starts = np.arange(cells) * (image.shape[axis] // cells)
        exact = (np.add if reduce == "mean" else np.maximum).reduceat(exact, starts, axis)
        areas = np.add.reduceat(areas, starts, axis)
    result = dc.ops.pool(place(image), size, reduce)
    if reduce == "max":
        assert_same(result, exact.astype(image.dtype))
    elif image.dtype.kind == "u":
        assert_same(result, rounded(exact / areas, image.dtype))
    else:
        assert_nearest(result, exact / areas, image.dtype)


@every_reduction
@every_type
@every_channel_count
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        pytest.param((12, 224), (112, 6), id="2x2"),
        pytest.param((12, 206), (103, 6), id="2x2 unaligned"),
        pytest.param((13, 207), (103, 6), id="2x2 and a remainder"),
        pytest.param((67, 608), (86, 21), id="small cells"),
        pytest.param((140, 400), (2, 2), id="large cells"),
        pytest.param((203, 275), (2, 3), id="large cells and a remainder"),
        pytest.param((230, 290), (100, 80), id="large remainder"),
        pytest.param((279, 550), (80, 37), id="a remainder of many cells"),
        pytest.param((199, 799), (400, 100), id="one pixel and the largest remainder"),
        pytest.param((11, 590), (200, 4), id="a large remainder and a small one"),
        pytest.param((200, 411), (4, 70), id="large cells and a large remainder"),
        pytest.param((70, 131), (1, 1), id="one cell"),
        pytest.param((601, 131), (1, 1), id="one cell in pieces"),
    ],
)
def test_pool_reduces_each_cell(place, reduce, dtype, channels, shape, size):
    check_pool(place, np.abs(samples((*shape, channels), dtype)), size, reduce)


@every_reduction
@every_type
@every_channel_count
@pytest.mark.parametrize("cell", [1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 33, 64, 65, 200])
def test_pool_fills_its_widest_tiles(place, tall_tiles, monkeypatch, reduce, dtype, channels, cell):
    monkeypatch.setattr(dc.ops.pooling, "suits_teams", lambda *_: False)
    # The cells before the last fill two tiles, or leave one over. The crop skews the rows.
    for more, spare in (0, 0), (1, 0), (1, 1), (2, 3):
        columns = 2 * (1536 // channels // cell) + more
        image = np.abs(samples((47, columns * cell + spare + 1, channels), dtype))[::-1, 1:]
        check_pool(place, image, (columns, 15), reduce)


@every_type
@pytest.mark.parametrize("area", [(2, 3), (6, 6), (10, 14), (62, 63)])
def test_means_round_halves_to_even(place, dtype, area):
    levels = np.arange(255).repeat(area[0]) * (257 if dtype == "uint16" else 1)
    image = np.tile(levels, (area[1], 1)).astype(dtype)
    image[:, ::2] += 1
    check_pool(place, image, (255, 1), "mean")


@every_reduction
@every_type
@every_view
def test_pool_takes_any_strides(place, reduce, dtype, view):
    image = viewed(view, dtype)
    height, width = (image.shape[axis] for axis in axes(image))
    for size in (width // 2, height // 2), (9, 7), (1, 7):
        check_pool(place, image, size, reduce)


@every_reduction
@pytest.mark.parametrize("width", [100, 500])
def test_each_image_of_a_batch_has_its_remainders(place, reduce, width):
    batch = samples((3, 170, width, 3), "uint16")[::-1, ::-1, ::-1]
    check_pool(place, batch, (width // 3 + 1, 60), reduce)


@every_type
def test_pool_2x2_finishes_aligned_rows_of_any_length(place, dtype):
    # The large remainder is pooled apart, which leaves 95 cells in each aligned row.
    check_pool(place, samples((4, 272, 3), dtype), (96, 2), "max")


@every_reduction
def test_pool_matches_scikit_image(place, reduce):
    image = samples((24, 40, 3), "float32")
    exact = block_reduce(image.astype(float), (4, 5, 1), getattr(np, reduce))
    assert_nearest(dc.ops.pool(place(image), (8, 6), reduce), exact, "float32")


@pytest.mark.parametrize("size", [(70, 4), (9, 3), (1, 1)])
@pytest.mark.parametrize("value", [-1e-30, -3e38, -np.inf])
def test_maxima_of_negative_values(place, size, value):
    image = np.full((8, 140), value, np.float32)
    assert_same(dc.ops.pool(place(image), size, "max"), image[: size[1], : size[0]])


@every_reduction
@pytest.mark.parametrize("size", [(70, 4), (9, 3), (2, 1)])
def test_nan_spoils_only_its_own_cell(place, reduce, size):
    image = samples((8, 140), "float32")
    image[1, 0] = np.nan
    spoiled = np.isnan(np.asarray(dc.ops.pool(place(image), size, reduce)))
    assert np.argwhere(spoiled).tolist() == [[0, 0]]


@pytest.mark.parametrize("shape", [(70_000, 1), (300, 300)])
def test_sums_past_32_bits_are_exact(place, shape):
    white = np.full(shape, 65535, np.uint16)
    assert_same(dc.ops.pool(place(white), (1, 1)), white[:1, :1])


@pytest.mark.parametrize("size", [(150, 40), (100, 26), (41, 13), (2, 1)])
def test_backends_pool_floats_identically(cuda, size):
    image = samples((80, 300, 3), "float32")
    expected = dc.ops.pool(image, size, backend="cpu")
    assert_same(dc.ops.pool(image, size, backend="cuda"), expected)


@pytest.mark.parametrize(
    ("shape", "size", "kernels"),
    [
        ((4, 512), (256, 2), ["pool_2x2"]),
        ((4, 514), (257, 2), ["stream_cells"]),
        ((4, 383), (127, 2), ["pool_cells"]),
        ((279, 550), (80, 37), ["stream_parts", "combine_pieces"]),
        ((230, 590), (2, 3), ["stream_cells", "combine_pieces"]),
        ((700, 131), (1, 1), ["pool_cells", "combine_pieces"]),
        ((70, 131), (1, 1), ["pool_teams"]),
    ],
)
def test_each_pooling_kernel_keeps_the_sign_of_zero(launched, shape, size, kernels):
    zeros = np.full(shape, -0.0, np.float32)
    for backend in "cpu", "cuda":
        assert np.signbit(dc.ops.pool(zeros, size, backend=backend)).all()
    assert launched == kernels
