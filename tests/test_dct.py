import tracemalloc
from functools import partial

import numpy as np
import pytest
from placement import noise
from scipy import fft
from stage_arrays import (
    VIEWED_SHAPE,
    assert_equal,
    every_type,
    every_view,
    libjpeg_levels,
    on_each_tile,
    pillow_file,
    pillow_pixels,
)

import dctcodec as dc

scipy_dct = partial(fft.dctn, axes=(-2, -1), norm="ortho")
scipy_idct = partial(fft.idctn, axes=(-2, -1), norm="ortho")

# libjpeg-turbo's accurate transform as one matrix, with a row for each sample.
TOP_HALF = np.array(
    [
        [8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260],
        [8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436],
        [8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633],
        [8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363],
    ]
)
M = np.vstack([TOP_HALF, TOP_HALF[::-1] * (-1) ** np.arange(8)])


def descale(x, bits):
    return (x + (1 << bits - 1)) >> bits


def matrix_dct(blocks):
    return descale(M.T @ descale(blocks @ M, 11), 15).astype(np.int32)


def matrix_idct(blocks):
    return descale(descale(M @ blocks, 11) @ M.T, 18).astype(np.int32)


every_kernel = pytest.mark.parametrize("kernel", ["coefficient", "row", "tuned"])
both_float = pytest.mark.parametrize(
    ("ours", "reference"), [(dc.dct, scipy_dct), (dc.idct, scipy_idct)], ids=["dct", "idct"]
)
both_exact = pytest.mark.parametrize(
    ("ours", "reference"), [(dc.dct, matrix_dct), (dc.idct, matrix_idct)], ids=["dct", "idct"]
)


def assert_transformed(result, reference, x):
    result, x = np.asarray(result), x.astype(np.float64)
    assert (result.shape, result.dtype) == (x.shape, np.float32)
    tolerance = 2e-6 * np.abs(x).max(initial=0)  # two steps of float32 at the largest result
    expected = on_each_tile(reference, x)
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance, equal_nan=False)


@both_float
@every_kernel
@every_type
def test_every_kernel_is_scipys_transform(place, ours, reference, kernel, dtype):
    x = noise((24, 104), dtype)
    assert_transformed(ours(place(x), kernel=kernel), reference, x)


@both_float
@every_kernel
@every_view
def test_every_kernel_takes_views(place, ours, reference, kernel, view):
    x = view(noise(VIEWED_SHAPE, np.float32))
    assert_transformed(ours(place(x), kernel=kernel), reference, x)


def test_a_plane_that_threads_share(place):
    x = noise((520, 1032), np.float32)
    assert_transformed(dc.dct(place(x)), scipy_dct, x)


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", ">f4"])
def test_other_host_types_are_converted(backend, dtype):
    x = (noise((8, 16)) % 100).astype(dtype)
    assert_transformed(dc.dct(x, backend=backend), scipy_dct, x)


def test_nan_stays_in_its_tile(place):
    x = noise((16, 16), np.float32)
    x[3, 12] = np.nan
    spoilt = np.isnan(dc.dct(place(x)))
    assert spoilt[:8, 8:].all()
    assert spoilt.sum() == 64


@both_exact
@every_view
def test_the_exact_transform_is_the_integer_matrix(place, ours, reference, view):
    x = view(noise(VIEWED_SHAPE, np.int16) >> 5)
    assert_equal(ours(place(x), exact=True), on_each_tile(reference, x))


@both_exact
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32"])
def test_the_exact_transform_takes_other_integers(place, ours, reference, dtype):
    x = noise((16, 24)).astype(dtype)
    assert_equal(ours(place(x), exact=True), on_each_tile(reference, x))


@both_exact
def test_the_exact_transform_holds_the_extremes_of_its_range(place, ours, reference):
    waves = np.concatenate([M, M.T])
    signs = np.einsum("ay,bx->abyx", waves, waves) > 0
    x = np.where([signs, ~signs], 1023, -1024).astype(np.int16)
    assert_equal(ours(place(x), exact=True), reference(x))


@pytest.mark.parametrize("transform", [dc.dct, dc.idct])
@pytest.mark.parametrize("value", [30000, -(2**15) - 1, 2**31 - 1, -(2**31)])
def test_the_exact_transform_refuses_to_overflow(place, transform, value):
    x = np.zeros((16, 200), np.int32)
    x[9, 197] = value
    with pytest.raises(ValueError, match="too large for exact=True"):
        transform(place(x), exact=True)


@pytest.mark.parametrize("quality", [10, 75, 100])
def test_the_exact_transforms_are_pillows(place, tmp_path, quality):
    plane = noise((37, 61))
    file = pillow_file(plane, quality=quality)
    [(levels, table)] = libjpeg_levels(file, tmp_path)
    coefficients = dc.dct(dc.tile(place(plane.astype(np.int16) - 128)), exact=True)
    assert_equal(dc.quantize(coefficients, 8 * table), levels)
    samples = dc.untile(dc.idct(dc.dequantize(place(levels), table), exact=True), plane.shape)
    assert_equal((np.asarray(samples) + 128).clip(0, 255).astype(np.uint8), pillow_pixels(file))


def ieee_1180_blocks(low, high):
    """The standard's 10,000 blocks, from its own random number generator."""
    multipliers = np.cumprod(np.full(640_000, 1103515245, np.uint32), dtype=np.uint32)
    sums = np.cumsum(multipliers, dtype=np.uint32) - multipliers + 1
    states = multipliers + 12345 * sums  # of x = 1103515245 x + 12345, from x = 1
    fractions = (states & 0x7FFFFFFE) / 0x7FFFFFFF
    return (np.floor(fractions * (high - low + 1)) + low).reshape(-1, 8, 8)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("low", "high"), [(-256, 255), (-5, 5), (-300, 300)])
def test_the_inverse_meets_ieee_1180(place, low, high, sign, exact):
    coefficients = np.rint(scipy_dct(sign * ieee_1180_blocks(low, high))).clip(-2048, 2047)
    result = np.asarray(dc.idct(place(coefficients.astype(np.int16)), exact=exact))
    error = np.rint(result).clip(-256, 255) - np.rint(scipy_idct(coefficients)).clip(-256, 255)
    assert np.abs(error).max() <= 1
    assert (error**2).mean(0).max() <= 0.06
    assert (error**2).mean() <= 0.02
    assert np.abs(error.mean(0)).max() <= 0.015
    assert abs(error.mean()) <= 0.0015


@pytest.mark.parametrize("exact", [False, True])
def test_the_inverse_of_zeros_is_zeros(place, exact):
    assert not np.asarray(dc.idct(place(np.zeros((8, 8), np.int16)), exact=exact)).any()


REGIONS = {
    "aligned": np.s_[8:32, 16:104],
    "unaligned": np.s_[3:27, 5:93],
    "backwards": np.s_[47:23:-1, 180:4:-2],
}


@every_kernel
@pytest.mark.parametrize("region", REGIONS.values(), ids=REGIONS)
def test_out_is_all_that_changes(place, region, kernel):
    x, before = noise((24, 88), np.float32), noise((48, 192), np.float32, 1)
    plane = place(before.copy())
    out = plane[region]
    assert dc.dct(place(x), out=out, kernel=kernel) is out
    assert_transformed(out, scipy_dct, x)
    before[region] = np.asarray(out)
    assert_equal(plane, before)


@every_kernel
@pytest.mark.parametrize("source", REGIONS.values(), ids=REGIONS)
def test_out_may_be_the_input_or_overlap_it(place, source, kernel):
    before = noise((48, 192), np.float32)
    plane = place(before.copy())
    out = dc.idct(plane[source], out=plane[REGIONS["aligned"]], kernel=kernel)
    assert_transformed(out, scipy_idct, before[source])
    before[REGIONS["aligned"]] = np.asarray(out)
    assert_equal(plane, before)


def test_the_exact_transform_works_in_place(place):
    x = noise((24, 88)).astype(np.int32)
    plane = place(x.copy())
    dc.dct(plane, exact=True, out=plane)
    assert_equal(plane, on_each_tile(matrix_dct, x))


def test_out_on_the_host_is_filled_by_any_backend(backend):
    x = noise((16, 16), np.float32)
    unaligned = np.zeros(x.nbytes + 1, np.uint8)[1:].view(np.float32).reshape(x.shape)
    for out in np.zeros_like(x), unaligned:
        dc.dct(x, out=out, backend=backend)
        assert_transformed(out, scipy_dct, x)


def test_a_region_is_transformed_without_a_copy():
    plane = noise((1024, 1024), np.float32)
    left, right = plane[8:-8, :512], plane[8:-8, 512:]
    dc.dct(left, out=left, backend="cpu")
    tracemalloc.start()
    dc.dct(left, out=left, backend="cpu")
    dc.dct(left, out=right, backend="cpu")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < left.nbytes / 100


def test_out_must_live_with_the_input(to_device):
    x = noise((8, 8), np.float32)
    with pytest.raises(ValueError, match="both on the GPU"):
        dc.dct(to_device(x), out=x)


BLOCK = np.zeros((8, 8), np.float32)


@pytest.mark.parametrize("transform", [dc.dct, dc.idct])
@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        (np.zeros((8, 12)), {}, ValueError, "multiples of 8"),
        (np.zeros(64), {}, ValueError, "multiples of 8"),
        (BLOCK, {"kernel": "fast"}, ValueError, '"coefficient", "row" or "tuned"'),
        (BLOCK, {"exact": True}, TypeError, "takes integers"),
        (np.full((8, 8), 2**32), {"exact": True}, ValueError, "fit in int32"),
        (np.zeros((8, 8), int), {"exact": True, "kernel": "row"}, ValueError, "cannot be exact"),
        (BLOCK, {"out": BLOCK.tolist()}, TypeError, "NumPy or GPU array"),
        (BLOCK, {"out": np.zeros((8, 8))}, TypeError, "must be float32"),
        (BLOCK, {"out": BLOCK[None]}, ValueError, "the input's shape"),
        (BLOCK, {"out": np.broadcast_to(BLOCK, (8, 8))}, ValueError, "read-only"),
    ],
)
def test_bad_input_is_explained(transform, x, options, error, message):
    with pytest.raises(error, match=message):
        transform(x, **options)


def test_a_colour_image_is_told_about_its_channels():
    with pytest.raises(ValueError, match="move the channels first"):
        dc.dct(np.zeros((16, 16, 3), np.uint8))
