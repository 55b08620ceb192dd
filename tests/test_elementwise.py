import numpy as np
import pytest
from placement import copy_to_device
from sample_images import (
    assert_nearest,
    assert_same,
    every_channel_count,
    every_type,
    every_view,
    rounded,
    samples,
    viewed,
)

import dctcodec as dc
from dctcodec.ops import elementwise

BINARY = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "absdiff": lambda a, b: np.abs(a - b),
    "squared_difference": lambda a, b: (a - b) ** 2,
    "min": np.minimum,
    "max": np.maximum,
}
every_binary = pytest.mark.parametrize("op", BINARY)
every_result_type = pytest.mark.parametrize("result_type", ["uint8", "uint16", "float32"])


def expected(op, a, b, dtype=None):
    """Floats by NumPy's float32 arithmetic, and integers exactly."""
    working = np.float32 if a.dtype.kind == "f" else np.float64
    return rounded(BINARY[op](a.astype(working), np.asarray(b, working)), dtype or a.dtype)


def mask_for(image, seed=0):
    shape = image.shape if image.ndim == 2 else image.shape[:-1]
    return np.random.default_rng(seed).random(shape) < 0.5


def where(mask, chosen, other):
    return np.where(mask if chosen.ndim == 2 else mask[..., None], chosen, other)


@every_binary
@every_type
@every_result_type
def test_binary_operations_match_numpy(place, op, dtype, result_type):
    a, b = (samples((13, 67, 3), dtype, seed) for seed in (0, 1))
    if dtype != "float32":
        a[::2] %= 200  # so that not every product saturates
        b[::2] %= 200
    result = elementwise(op, place(a), place(b), dtype=result_type)
    assert_same(result, expected(op, a, b, result_type))


@every_binary
@every_type
def test_b_may_be_a_number(place, op, dtype):
    a = samples((13, 67), dtype)
    for number in 100, -3, 0.5, 255, 256, 65535, 65536:
        assert_same(elementwise(op, place(a), number), expected(op, a, number))


@every_type
def test_abs(place, dtype):
    a = samples((13, 67), dtype)
    assert_same(elementwise("abs", place(a)), np.abs(a))


@every_type
@every_result_type
def test_convert_scales_and_offsets(place, dtype, result_type):
    a = samples((13, 67, 2), dtype)
    scale = 300 / float(a.max())
    result = elementwise("convert", place(a), scale=scale, offset=-20, dtype=result_type)
    assert_nearest(result, a.astype(float) * scale - 20, result_type)


def test_scale_and_offset_apply_before_saturation(place):
    a, b = (samples((13, 67), "uint8", seed) for seed in (0, 1))
    result = elementwise("subtract", place(a), place(b), scale=0.5, offset=128)
    assert_same(result, rounded((a - b.astype(float)) / 2 + 128, "uint8"))


@pytest.mark.parametrize(("dtype", "top"), [("uint8", 255), ("uint16", 65535)])
def test_floats_round_to_even_and_saturate(place, dtype, top):
    a = np.float32([[0.5, 1.5, 2.5, 2.501, -0.6, -1e20, 1e20, np.inf, -np.inf, np.nan]])
    result = elementwise("convert", place(a), dtype=dtype)
    assert_same(result, np.array([[0, 2, 2, 3, 0, 0, top, top, 0, 0]], dtype))


@pytest.mark.parametrize("op", ["min", "max"])
def test_nan_is_passed_on(place, op):
    a, b = np.float32([[np.nan, 1, 2]]), np.float32([[1, np.nan, 3]])
    assert_same(elementwise(op, place(a), place(b)), expected(op, a, b))


def test_convert_keeps_the_sign_of_zero(place):
    a = np.float32([[-0.0, 0.0]])
    assert np.asarray(elementwise("convert", place(a))).tobytes() == a.tobytes()


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_integers_times_negative_zero_are_negative_zero(place, dtype):
    result = elementwise("multiply", place(np.ones((2, 2), dtype)), -0.0, dtype="float32")
    assert np.signbit(np.asarray(result)).all()


@every_binary
def test_the_largest_words_saturate(place, op):
    a, b = np.uint16([[65535, 65535, 0, 46341]]), np.uint16([[65535, 0, 65535, 46341]])
    assert_same(elementwise(op, place(a), place(b)), expected(op, a, b))


@every_type
@every_channel_count
def test_long_rows_of_a_batch_are_shared_among_threads(place, dtype, channels):
    a, canvas = (samples((3, 11, 1203, channels), dtype, seed) for seed in (0, 1))
    inside, mask = np.s_[:, 1:, :0:-1], mask_for(a[:, 1:, 1:])
    placed = place(canvas.copy())
    elementwise("max", place(a)[inside], placed[inside], place(mask), placed[inside])
    canvas[inside] = where(mask, np.maximum(a, canvas)[inside], canvas[inside])
    assert_same(placed, canvas)


def test_a_factor_of_zero_keeps_its_sign(place):
    ones = place(np.ones((2, 2), np.float32))
    for zero in 0.0, -0.0:
        results = elementwise("multiply", ones, zero), elementwise("max", ones, ones, scale=zero)
        assert (np.signbit(list(map(np.asarray, results))) == np.signbit(zero)).all()


@every_type
@every_view
def test_inputs_take_any_strides(place, dtype, view):
    a, b = viewed(view, dtype), viewed(view, dtype, 1)
    for other in b, b.copy():
        assert_same(elementwise("absdiff", place(a), place(other)), expected("absdiff", a, b))


@every_type
@every_channel_count
@every_result_type
def test_a_mask_selects_pixels(place, dtype, channels, result_type):
    a, b = (samples((9, 131, channels), dtype, seed) for seed in (0, 1))
    before, mask = samples(a.shape, result_type, 2), mask_for(a)
    sums = expected("add", a, b, result_type)
    out = place(before.copy())
    assert elementwise("add", place(a), place(b), place(mask), out) is out
    assert_same(out, where(mask, sums, before))
    fresh = elementwise("add", place(a), place(b), place(mask), dtype=result_type)
    assert_same(fresh, where(mask, sums, 0))


@every_result_type
@pytest.mark.parametrize("backwards", ["a", "b", "a b", "out", "a out"])
@pytest.mark.parametrize("left", [0, 1, 2, 7])
def test_bgr_bytes_load_as_words(launched, result_type, backwards, left):
    def region(name, image):
        return image[:, left:, :: -1 if name in backwards.split() else 1]

    images = {name: samples((3, 701, 3), "uint8", seed) for seed, name in enumerate("ab")}
    images["out"] = samples((3, 701, 3), result_type, 2)
    a, b, before = (region(*item) for item in images.items())
    on_gpu = [region(name, copy_to_device(image)) for name, image in images.items()]
    mask, differences = mask_for(a), expected("subtract", a, b, result_type)
    elementwise("subtract", *on_gpu[:2], copy_to_device(mask), on_gpu[2])
    assert launched == ["bgr_elementwise"]
    assert_same(on_gpu[2], where(mask, differences, before))
    assert_same(elementwise("subtract", *on_gpu[:2], dtype=result_type), differences)


def test_a_mask_is_for_each_image_or_for_all(place):
    a = samples((3, 10, 32, 3), "uint8")
    masks = mask_for(a) * np.uint8(128)
    for mask in masks, masks[0], masks[1, ::-1, ::-1]:
        assert_same(elementwise("convert", place(a), mask=place(mask)), where(mask, a, 0))


@every_type
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize(
    "region",
    [np.s_[2:9, 16:53], np.s_[2:9, 1:-2], np.s_[::-2, ::3], np.s_[:, :, 1]],
    ids=["aligned", "unaligned", "strided", "one channel"],
)
def test_only_the_view_that_is_out_is_written(place, dtype, masked, region):
    a, canvas = samples((12, 400, 3), dtype), samples((12, 400, 3), dtype, 1)
    mask = mask_for(a[region]) | (not masked)
    placed = place(canvas.copy())
    elementwise("add", place(a)[region], 1, place(mask) if masked else None, placed[region])
    canvas[region] = where(mask, expected("add", a[region], 1), canvas[region])
    assert_same(placed, canvas)


@pytest.mark.parametrize("view", [np.s_[1:], np.s_[:-1], np.s_[:0:-1, ::-1]])
def test_out_may_overlap_an_input(place, view):
    image = samples((40, 1200), "uint8")
    placed = place(image.copy())
    elementwise("absdiff", placed[view], placed[1:], out=placed[1:])
    assert_same(placed[1:], expected("absdiff", image[view], image[1:]))


def test_out_may_overlap_the_mask(place):
    image = samples((40, 1200), "uint8") % 2
    placed = place(image.copy())
    elementwise("add", placed, 1, mask=placed[::-1], out=placed)
    assert_same(placed, image + image[::-1])


def test_a_host_out_is_filled_by_either_backend(backend):
    a = samples((5, 9), "float32")
    unaligned = np.zeros(a.nbytes + 1, np.uint8)[1:].view(np.float32).reshape(a.shape)
    for out in unaligned, np.zeros((5, 18), np.float32)[::-1, ::2]:
        elementwise("abs", a, mask=a < 0, out=out, backend=backend)
        assert_same(out, np.where(a < 0, -a, 0))


def test_one_gpu_operand_puts_the_result_on_the_gpu(to_device):
    a = samples((5, 9), "uint8")
    result = elementwise("add", a, to_device(a))
    assert isinstance(result, dc.DeviceArray)
    assert_same(result, expected("add", a, a))


@every_type
@every_result_type
@pytest.mark.parametrize(("width", "channels"), [(1, 3), (5, 2), (345, 3), (513, 4), (2049, 1)])
@pytest.mark.parametrize("height", [7, 17])
def test_rows_start_at_every_alignment(place, dtype, result_type, width, channels, height):
    def skewed(dtype, seed):
        rows = samples((height, width * channels + 2 * seed + 1), dtype, seed)
        return rows[:, seed + 1 : seed + 1 + width * channels].reshape(height, width, channels)

    a, b, before = skewed(dtype, 0), skewed(dtype, 1), skewed(result_type, 2)
    sums, mask = expected("add", a, b, result_type), mask_for(a)
    assert_same(elementwise("add", place(a), place(b), dtype=result_type), sums)
    row = elementwise("add", place(a[1:2]), place(b[1:2]), out=place(skewed(result_type, 2)[1:2]))
    assert_same(row, sums[1:2])
    out = elementwise("add", place(a), place(b), place(mask), place(skewed(result_type, 2)))
    assert_same(out, where(mask, sums, before))


@every_type
@every_channel_count
@pytest.mark.parametrize(
    "shape", [(2, 3, 1100), (1, 9, 1600), (2, 16, 33), (3, 41, 130), (1, 8, 2)], ids=str
)
def test_pixels_with_gaps_in_long_and_short_rows(place, dtype, channels, shape):
    def with_gaps(seed):
        return samples((*shape, channels + 1), dtype, seed)[:, :, 1:, :0:-1]

    a, b, mask = with_gaps(0), with_gaps(1), mask_for(with_gaps(0))
    assert_same(elementwise("add", place(a), place(b)), expected("add", a, b))
    out = elementwise("add", place(a), place(b), place(mask), place(with_gaps(2)))
    assert_same(out, where(mask, expected("add", a, b), with_gaps(2)))


@pytest.mark.parametrize(
    ("view", "kernel"),
    [
        (np.s_[:], "plain_elementwise"),
        (np.s_[:, 1:], "elementwise"),
        (np.s_[:, :30], "strided_elementwise"),
        (np.s_[..., ::-1], "bgr_elementwise"),
        (np.s_[..., :2], "strided_elementwise"),
    ],
)
def test_each_layout_has_its_kernel(to_device, launched, view, kernel):
    image = samples((20, 200, 3), "uint8")
    assert_same(elementwise("convert", to_device(image)[view]), image[view])
    assert launched == [kernel]
