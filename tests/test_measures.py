import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from placement import noise
from skimage import data, metrics

import dctcodec as dc
from dctcodec import squared_errors

TYPES = [np.uint8, np.uint16, np.int16, np.float32, np.float64]
VIEWS = {
    "packed": lambda x: x,
    "cropped": lambda x: x[1:, 3:-2],
    "stepped": lambda x: x[::2, ::3],
    "flipped": lambda x: x[::-1, ::-1, ::-1],
    "transposed": lambda x: x.transpose(1, 0, 2),
    "one channel": lambda x: x[..., 1],
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
}


def pair(shape, dtype=np.uint8):
    return noise(shape, dtype, 1), noise(shape, dtype, 2)


def squares(a, b):
    wide = np.float64 if a.dtype.kind == "f" else np.int64
    return (a.astype(wide) - b.astype(wide)) ** 2


def exactly(expected, dtype):
    """Integer sums leave no room for rounding."""
    return pytest.approx(expected, rel=1e-12) if np.dtype(dtype).kind == "f" else expected


def reference_ssim(a, b, data_range):
    return metrics.structural_similarity(
        a.astype(float),
        b.astype(float),
        data_range=data_range,
        channel_axis=2 if a.ndim == 3 else None,
        gaussian_weights=True,
        sigma=1.5,
        use_sample_covariance=False,
    )


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(1, 1), (7, 5, 3), (131, 257), (2, 33, 70, 4)])
def test_mse_is_numpys(place, shape, dtype):
    a, b = pair(shape, dtype)
    assert dc.mse(place(a), place(b)) == exactly(squares(a, b).sum() / a.size, dtype)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("name", VIEWS)
def test_mse_takes_views(place, name, dtype):
    a, b = map(VIEWS[name], pair((9, 704, 3), dtype))
    expected = exactly(squares(a, b).sum() / a.size, dtype)
    assert dc.mse(place(a), place(b)) == expected
    assert dc.mse(place(a), place(b.copy())) == expected
    assert dc.mse(a, place(b)) == expected


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_the_largest_errors_do_not_overflow(place, dtype):
    peak = np.iinfo(dtype).max
    black, white = place(np.zeros((300, 300), dtype)), place(np.full((300, 300), peak, dtype))
    assert dc.mse(black, white) == peak**2
    assert dc.psnr(white, black, by="channel") == pytest.approx([0], abs=1e-12)


def test_a_sum_past_64_bits_is_right():
    sums = np.full(4, 65535**2 << 31, np.uint64)
    assert squared_errors._mean(sums, 1 << 33) == 65535**2


def test_parts_take_several_rounds_of_a_large_image(place, monkeypatch):
    monkeypatch.setattr(squared_errors, "_MOST_PARTS", dict.fromkeys(squared_errors._MOST_PARTS, 3))
    for plan in squared_errors._plan_rows, squared_errors._plan_parts:
        monkeypatch.setattr(squared_errors, plan.__name__, plan.__wrapped__)
    a, b = pair((401, 503))
    assert dc.mse(place(a), place(b)) == squares(a, b).sum() / a.size
    assert dc.mse(place(a), place(b), by="image") == [squares(a, b).sum() / a.size]
    assert dc.mse(place(a), place(b), by="channel") == [squares(a, b).sum() / a.size]


@pytest.mark.parametrize(
    ("dtype", "data_range"), [(np.uint8, None), (np.uint16, None), (np.uint16, 1023), (float, 1)]
)
def test_psnr_is_scikit_images(place, dtype, data_range):
    a, b = pair((40, 50, 3), dtype)
    expected = metrics.peak_signal_noise_ratio(a, b, data_range=data_range)
    assert dc.psnr(place(a), place(b), data_range) == pytest.approx(expected, abs=1e-6)


def test_identical_images(place):
    a = place(noise((20, 30, 3)))
    assert dc.psnr(a, a) == math.inf
    assert (dc.psnr(a, a, by="block") == math.inf).all()
    assert dc.ssim(a, a) == 1


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_breakdowns(place, dtype):
    a, b = pair((2, 70, 141, 3), dtype)
    errors, a, b = squares(a, b), place(a), place(b)
    blocks = [
        [errors[:, y : y + 8, x : x + 8].mean((1, 2, 3)) for x in range(0, 141, 8)]
        for y in range(0, 70, 8)
    ]
    blocks = np.moveaxis(blocks, 2, 0)
    np.testing.assert_allclose(dc.mse(a, b, by="channel"), errors.mean((0, 1, 2)), 1e-12)
    np.testing.assert_allclose(dc.mse(a, b, by="image"), errors.mean((1, 2, 3)), 1e-12)
    np.testing.assert_allclose(dc.mse(a, b, by="block"), blocks, 1e-12, strict=True)
    decibels = dc.psnr(a[1], b[1], 2, by="block")
    np.testing.assert_allclose(decibels, 10 * np.log10(4 / blocks[1]), 1e-12, strict=True)


LAYOUTS = {
    "packed": lambda x: x,
    "unaligned": lambda x: np.pad(x, [(0, 0), (0, 0), (1, 2), (0, 0)])[:, :, 1:-2],
    "planar": lambda x: x.transpose(0, 3, 1, 2).copy().transpose(0, 2, 3, 1),
    "reversed": lambda x: x[:, ::-1, ::-1, ::-1].copy()[:, ::-1, ::-1, ::-1],
}


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(
    "shape", [(2, 19, 275, 3), (1, 9, 13, 4), (3, 3, 10, 1), (1, 14, 3, 2), (2, 8, 16, 7)]
)
def test_masked_breakdowns_of_every_layout(place, dtype, layout, shape):
    a, b = pair(shape, dtype)
    mask = noise((*shape[:3], 1)) & 0x81
    counted = np.broadcast_to(mask != 0, shape)
    errors = squares(a, b) * counted
    operands = place(layout(a)), place(b), place(layout(mask))

    def in_blocks(x):
        rows = np.add.reduceat(x.sum(3), range(0, shape[1], 8), 1)
        return np.add.reduceat(rows, range(0, shape[2], 8), 2)

    for by, add in [
        (None, np.sum),
        ("channel", lambda x: x.sum((0, 1, 2))),
        ("image", lambda x: x.sum((1, 2, 3))),
        ("block", in_blocks),
    ]:
        with np.errstate(invalid="ignore"):
            expected = add(errors) / add(counted)
        tolerance = 1e-12 if a.dtype.kind == "f" else 0
        np.testing.assert_allclose(dc.mse(*operands, by=by), expected, tolerance, strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(
    "shape", [(67, 5, 7, 3), (65, 28, 28, 1), (9, 32, 32, 3), (7, 40, 48, 3), (3, 90, 99, 3)]
)
def test_batches_of_small_images(place, dtype, layout, shape):
    a, b = pair(shape, dtype)
    errors, mask = squares(a, b), noise(shape[1:3]) > 50
    for other in layout(b), b, np.repeat(b, 2, 0)[::2]:
        operands = place(layout(a)), place(other)
        assert list(dc.mse(*operands, by="image")) == exactly(list(errors.mean((1, 2, 3))), dtype)
    operands = place(layout(a)), place(layout(b))
    for selected, counted in (None, errors.reshape(len(a), -1, shape[3])), (mask, errors[:, mask]):
        assert dc.mse(*operands, selected) == exactly(counted.mean(), dtype)
        for by, axes in ("image", (1, 2)), ("channel", (0, 1)):
            result = dc.mse(*operands, selected, by=by)
            assert list(result) == exactly(list(counted.mean(axes)), dtype)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_luma_of_a_batch_is_pillows(place, layout):
    a, b = pair((70, 9, 13, 3))
    errors = squares(*(np.array([Image.fromarray(x).convert("L") for x in xs]) for xs in (a, b)))
    a, b = place(layout(a)), place(layout(b))
    assert dc.mse(a, b, luma=True) == errors.mean()
    assert (dc.mse(a, b, luma=True, by="image") == errors.mean((1, 2))).all()


def test_luma_may_be_none():
    image = np.zeros((11, 11, 3), np.uint8)
    assert dc.ssim(image, image, luma=None) == 1
    assert not dc.mse(image, image, luma=None, by="block").any()


def test_luma_is_pillows(place):
    a, b = pair((30, 45, 3))
    grey = [np.asarray(Image.fromarray(x).convert("L")) for x in (a, b)]
    assert dc.mse(place(a), place(b), luma=True) == squares(*grey).mean()
    assert dc.mse(*map(place, grey), luma=True) == squares(*grey).mean()
    expected = pytest.approx(reference_ssim(*grey, 255), abs=1e-5)
    assert dc.ssim(place(a), place(b), luma=True) == expected


@pytest.mark.parametrize("dtype", TYPES[1:])
def test_luma_of_deeper_images(place, dtype):
    a, b = pair((30, 45, 3), dtype)
    grey = [x @ np.array([299, 587, 114]) / 1000 for x in (a, b)]
    if a.dtype.kind != "f":
        grey = [np.floor(x + 0.5) for x in grey]
    assert dc.mse(place(a), place(b), luma=True) == pytest.approx(squares(*grey).mean(), rel=1e-6)


def test_backends_agree_on_the_luma_of_floats(cuda):
    a, b = pair((30, 45, 3), np.float32)
    on_cpu, on_gpu = (dc.mse(a, b, luma=True, backend=name) for name in ("cpu", "cuda"))
    assert on_gpu == pytest.approx(on_cpu, rel=1e-13, abs=0)


@pytest.mark.parametrize("mask_shape", [(70, 45), (70, 45, 1), (2, 70, 45)])
def test_a_mask_selects_pixels(place, mask_shape):
    a, b = pair((2, 70, 45, 3))
    mask = noise(mask_shape) > 200
    selected = squares(a, b)[np.broadcast_to(mask.squeeze(), a.shape[:3])]
    assert dc.mse(place(a), place(b), place(mask)) == selected.mean()
    assert dc.mse(place(a), place(b), mask * np.uint8(255)) == selected.mean()
    assert (dc.mse(place(a), place(b), mask, by="channel") == selected.mean(0)).all()


def test_what_a_mask_leaves_out_does_not_count(place):
    a, b, mask = np.zeros((8, 16)), np.ones((8, 16)), np.ones((8, 16), bool)
    a[:, 8:], mask[:, 8:] = np.nan, False
    assert dc.psnr(place(a), place(b), 10, mask) == 20
    np.testing.assert_array_equal(dc.mse(place(a), place(b), mask, by="block"), [[1, np.nan]])
    with pytest.raises(ValueError, match="selects no pixels"):
        dc.mse(place(a), place(b), np.zeros_like(mask))


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("where", [(0, 0), (43, 49)])
def test_nan_and_infinity_are_errors(place, value, where):
    a, b = pair((44, 50), np.float32)
    b[where] = value
    for measure in (dc.psnr, dc.ssim):
        for by in (None, "channel", "image"):
            with pytest.raises(ValueError, match="NaN or infinity"):
                measure(place(a), place(b), 1, by=by)


@pytest.mark.parametrize("size", [(11, 11), (42, 43), (75, 110)])
def test_ssim_is_scikit_images_on_a_photo(place, size):
    a = data.astronaut()[100 : 100 + size[0], 200 : 200 + size[1]]
    b = a // 24 * 24
    assert dc.ssim(place(a), place(b)) == pytest.approx(reference_ssim(a, b, 255), abs=1e-5)


@pytest.mark.parametrize("dtype", TYPES)
def test_ssim_of_each_type(place, dtype):
    a = noise((30, 50), dtype)[::-1, ::2]
    b, data_range = (a * 0.7).astype(dtype), float(a.max()) - float(a.min())
    expected = pytest.approx(reference_ssim(a, b, data_range), abs=1e-5)
    assert dc.ssim(place(a), place(b), data_range) == expected


def test_ssim_survives_flat_areas_and_large_offsets(place):
    white = np.full((40, 40), 255, np.uint8)
    white[0, 0] = 0
    a, b = (x + 1000 for x in pair((40, 40), np.float32))
    for x, y, data_range in [(white, white // 2, 255), (white, 255 - white, 255), (a, b, 1)]:
        expected = pytest.approx(reference_ssim(x, y, data_range), abs=1e-4)
        assert dc.ssim(place(x), place(y), data_range) == expected


@pytest.mark.parametrize("step", [1, 2, 5, 80, 1e4])
def test_ssim_across_a_step_beyond_the_range(place, step):
    a = np.zeros((64, 64), np.float32)
    a[:, 45:] = step
    b = a + noise(a.shape, np.float32) / 30
    assert dc.ssim(place(a), place(b), 1) == pytest.approx(reference_ssim(a, b, 1), abs=1e-4)


def test_ssim_with_hot_pixels(place):
    a, b = (x // 2000 + 500 for x in pair((53, 75, 3), np.uint16))
    a[::32, ::32] = b[::32, ::32] = 65535
    assert dc.ssim(place(a), place(b), 1023) == pytest.approx(reference_ssim(a, b, 1023), abs=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("no_data", [-9999, np.finfo(np.float32).min])
def test_ssim_with_a_band_of_no_data(place, dtype, no_data):
    a, b = (x / 5 for x in pair((64, 50), dtype))
    a[:20] = b[:20] = -9999  # as far as scikit-image's own doubles reach
    expected = pytest.approx(reference_ssim(a, b, 1), abs=1e-4)
    a[:20] = b[:20] = no_data
    assert dc.ssim(place(a), place(b), 1) == expected


def test_ssim_breakdowns(place):
    a = noise((2, 20, 50, 3))
    b = a // np.array([[[[2, 3, 4]]], [[[5, 6, 7]]]], np.uint8)
    each = [[reference_ssim(a[n, ..., c], b[n, ..., c], 255) for c in range(3)] for n in range(2)]
    a, b = place(a), place(b)
    np.testing.assert_allclose(dc.ssim(a, b, by="image"), np.mean(each, 1), atol=1e-5)
    np.testing.assert_allclose(dc.ssim(a, b, by="channel"), np.mean(each, 0), atol=1e-5)


def test_sixteen_bit_files_compare_in_either_byte_order():
    samples = np.arange(400).reshape(20, 20)
    big, little = (
        Image.fromarray(samples.astype(">u2")),
        Image.fromarray((samples + 3).astype("<u2")),
    )
    assert dc.mse(big, little) == 9


GREY, CHW = np.zeros((12, 12), np.uint8), np.zeros((3, 12, 12), np.uint8)
RGB, YCBCR = Image.new("RGB", (12, 12)), Image.new("YCbCr", (12, 12))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: dc.mse(GREY, GREY[1:]), ValueError, "differ in shape"),
        (lambda: dc.mse(GREY, GREY.astype(np.uint16)), TypeError, "differ in type"),
        (lambda: dc.mse(GREY + 0j, GREY + 0j), TypeError, "complex128"),
        (lambda: dc.mse(GREY, Image.new("P", (12, 12))), TypeError, "palette"),
        (lambda: dc.mse(RGB, YCBCR), TypeError, "differ in mode: RGB and YCbCr"),
        (lambda: dc.ssim(YCBCR, RGB), TypeError, "differ in mode"),
        (lambda: dc.psnr(YCBCR, YCBCR, luma=True), ValueError, "not YCbCr"),
        (lambda: dc.psnr("a.png", "other.png"), TypeError, "not files"),
        (lambda: dc.psnr(GREY, Path("b.png")), TypeError, "not files"),
        (lambda: dc.psnr(["a.png"], ["b.png"]), TypeError, "not files"),
        (lambda: dc.mse([RGB], [YCBCR]), TypeError, "differ in mode: RGB and YCbCr"),
        (lambda: dc.psnr([YCBCR], [YCBCR], luma=True), ValueError, "not YCbCr"),
        (lambda: dc.mse([np.ma.masked_equal(GREY, 0)], [GREY]), TypeError, "masked array"),
        (lambda: dc.mse([GREY, GREY[1:]], [GREY] * 2), ValueError, r"list.*shape.*\(11, 12\)"),
        (lambda: dc.mse(GREY[0], GREY[0]), ValueError, "HW, HWC or NHWC"),
        (lambda: dc.mse(GREY[:0], GREY[:0]), ValueError, "not empty"),
        (lambda: dc.mse(GREY, GREY, by="row"), ValueError, "by must be"),
        (lambda: dc.mse(GREY, GREY, GREY[1:]), ValueError, "mask must have shape"),
        (lambda: dc.mse(GREY, GREY, GREY + 0.5), TypeError, "mask must be bool"),
        (lambda: dc.mse(GREY[None], GREY[None], luma=True), ValueError, "12 channels"),
        (lambda: dc.psnr(GREY / 2, GREY / 2), ValueError, "need data_range"),
        (lambda: dc.psnr(GREY, GREY, GREY > 0), TypeError, "a mask goes in mask="),
        (lambda: dc.psnr(GREY, GREY, 0), ValueError, "positive"),
        (lambda: dc.psnr(GREY, GREY, math.nan), ValueError, "positive"),
        (lambda: dc.ssim(GREY[2:], GREY[2:]), ValueError, "at least 11x11"),
        (lambda: dc.ssim(CHW, CHW), ValueError, "12x3.*channels come last"),
        (lambda: dc.ssim(CHW[None], CHW[None]), ValueError, "channels come last"),
        (lambda: dc.psnr(CHW, CHW, luma=True), ValueError, "channels come last"),
        (lambda: dc.ssim(GREY[:3], GREY[:3]), ValueError, "not 12x3$"),
        (lambda: dc.ssim(GREY, GREY, by="block"), ValueError, "by must be"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(("images", "kernel"), [(3, "total_error"), (2048, "error_parts")])
def test_many_short_rows_are_not_given_a_warp_each(launched, images, kernel):
    pair = np.random.default_rng(0).integers(0, 256, (2, images, 36, 12, 3), np.uint8)
    a, b = pair[:, :, 2:-2, 2:-2]
    assert dc.mse(a, b, backend="cuda") == np.mean((a.astype(float) - b) ** 2)
    assert launched == [kernel]


def test_a_list_of_palette_images_is_refused():
    frames = [Image.new("P", (16, 16), index) for index in range(2)]
    with pytest.raises(TypeError, match="palette"):
        dc.psnr(frames, frames[::-1])


@pytest.mark.parametrize("measure", [dc.psnr, dc.ssim])
@pytest.mark.parametrize("kind", [np.asarray, Image.fromarray])
def test_a_list_of_grey_images_is_a_batch(measure, kind):
    a, b = np.random.default_rng(0).integers(0, 256, (2, 12, 16, 20), np.uint8)
    expected = [measure(*pair) for pair in zip(a, b, strict=True)]
    for other in b, tuple(map(kind, b)):
        assert measure(list(map(kind, a)), other, by="image") == pytest.approx(expected)


def test_a_list_of_images_of_two_types_is_refused():
    image = np.arange(256, dtype=np.uint8).reshape(16, 16)
    images = [image, image * np.uint16(257)]
    with pytest.raises(TypeError, match="one type, not uint8 and uint16"):
        dc.psnr(images, [each // 2 for each in images], by="image")
    orders = [images[1], images[1].astype(">u2")]
    assert dc.mse(orders, orders[::-1]) == 0
