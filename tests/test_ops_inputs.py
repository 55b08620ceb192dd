"""What every operation in dc.ops accepts, refuses and returns."""

import doctest

import numpy as np
import pytest
from PIL import Image
from sample_images import assert_same, every_type, samples

import dctcodec as dc
from dctcodec import ops

OPERATIONS = {
    "bilinear": lambda image: ops.resize(image, (5, 3)),
    "antialias": lambda image: ops.resize(image, (5, 3), "antialias"),
    "decimate": ops.decimate,
    "pool": lambda image: ops.pool(image, (5, 3)),
    "upscale_field": lambda image: ops.upscale_field(image, (50, 30), 2),
    "elementwise": lambda image: ops.elementwise("add", image, image),
}
every_operation = pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
GREY = samples((8, 12), "uint8")


@pytest.mark.parametrize("module", [ops.arithmetic, ops.resampling, ops.decimation, ops.pooling])
def test_docstring_examples_run(module):
    failed, attempted = doctest.testmod(module, extraglobs={"np": np})
    assert attempted and not failed


@every_operation
def test_the_result_is_where_the_input_lives(place, backend, operation):
    assert isinstance(operation(GREY), np.ndarray)
    assert isinstance(operation(place(GREY)), dc.DeviceArray) == (backend == "cuda")


@every_operation
def test_pillow_images_are_accepted(operation):
    assert_same(operation(Image.fromarray(GREY)), operation(GREY))
    deep = GREY * np.uint16(199)
    assert_same(operation(Image.fromarray(deep.astype(">u2"))), operation(deep))


@every_operation
def test_an_empty_batch_gives_an_empty_batch(place, operation):
    result = operation(place(np.zeros((0, 8, 12, 1), np.uint8)))
    assert result.shape == (0, *operation(GREY).shape, 1)


def test_a_batch_with_too_many_rows_is_refused(place):
    batch = place(np.broadcast_to(np.uint8(0), (1 << 20, 1 << 12, 1, 1)))
    with pytest.raises(ValueError, match="at most 268435456 rows, not 4294967296"):
        ops.pool(batch, (1, 1))


@pytest.mark.parametrize("method", ["bilinear", "antialias"])
def test_tall_tiles_give_the_same_result(place, tall_tiles, method):
    batch = samples((3, 150, 40, 2), "uint16")
    expected = np.stack([ops.resize(image, (21, 77), method, backend="cpu") for image in batch])
    assert_same(ops.resize(place(batch), (21, 77), method), expected)
    assert_same(ops.decimate(place(batch)), batch[:, ::2, ::2])


@every_type
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("step", [0.3, 1, 1.5, 1.99, 2, 2.01, 3.51])
def test_bilinear_fills_its_patches_to_the_brim(place, tall_tiles, dtype, channels, step):
    size = 1100 // channels, 140
    # The crop gives the rows every alignment.
    image = samples((int(size[1] * step), int(size[0] * step) + 1, channels), dtype)[:, 1:]
    assert_same(ops.resize(place(image), size), ops.resize(image, size, backend="cpu"))


@every_type
@pytest.mark.parametrize("channels", [np.s_[:3], np.s_[2::-1], np.s_[3:], np.s_[::-2]], ids=str)
@pytest.mark.parametrize("step", [0.3, 1.5, 2, 2.01])
def test_bilinear_patches_hold_pixels_with_gaps(place, tall_tiles, dtype, channels, step):
    size = 601, 70
    image = samples((int(size[1] * step), int(size[0] * step) + 1, 4), dtype)[:, 1:, channels]
    assert_same(ops.resize(place(image), size), ops.resize(image.copy(), size, backend="cpu"))


@every_type
@pytest.mark.parametrize(("kept", "channels"), [(1, 3), (2, 3), (1, 4), (3, 4)])
@pytest.mark.parametrize(("rows", "height"), [(8, 4), (8, 8), (8, 16), (1, 1001)])
def test_the_widest_bilinear_patches_hold_two_rows(place, dtype, kept, channels, rows, height):
    image = samples((rows, 1100, channels), dtype)[..., :kept]
    expected = ops.resize(image.copy(), (550, height), backend="cpu")
    assert_same(ops.resize(place(image), (550, height)), expected)


@every_operation
@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (np.zeros((8, 12)), TypeError, "uint8, uint16 or float32, not float64"),
        (np.zeros((8, 12), ">i4"), TypeError, "not int32"),
        ("photo.png", TypeError, "an array or a Pillow image, not str"),
        (Image.new("P", (12, 8)), TypeError, "palette"),
        (GREY[0], ValueError, r"HW, HWC or NHWC, but has shape \(12,\)"),
        ((1, 2, 3), ValueError, r"HW, HWC or NHWC, but has shape \(3,\)"),
        (np.zeros((3, 8, 12), np.uint8), ValueError, "channels come last"),
        (GREY[:0], ValueError, "not 12x0"),
    ],
)
def test_bad_images_are_refused(operation, image, error, message):
    with pytest.raises(error, match=message):
        operation(image)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ops.resize(GREY, 4), TypeError, r"\(width, height\)"),
        (lambda: ops.resize(GREY, (4.5, 3)), TypeError, "whole numbers"),
        (lambda: ops.resize(GREY, (0, 3)), ValueError, "not 0x3"),
        (lambda: ops.resize(GREY, (4, 3), "cubic"), ValueError, "'antialias', not 'cubic'"),
        (lambda: ops.decimate(GREY, 0), ValueError, "x must be at least 1"),
        (lambda: ops.decimate(GREY, y=1.5), TypeError, "y must be a whole number"),
        (lambda: ops.decimate(GREY, 13), ValueError, "leaves no pixels"),
        (lambda: ops.pool(GREY, (4, 9)), ValueError, "cannot enlarge a 12x8 image to 4x9"),
        (lambda: ops.pool(GREY, (4, 3), "sum"), ValueError, "'mean', 'max', not 'sum'"),
        (lambda: ops.upscale_field(GREY.reshape(8, 4, 3), (9, 9), 2), ValueError, "components"),
        (lambda: ops.upscale_field(GREY, (9, 9), np.nan), ValueError, "finite"),
        (lambda: ops.upscale_field(GREY, (9, 9), "2"), TypeError, "must be a number"),
    ],
)
def test_bad_arguments_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"op": "xor"}, ValueError, "op must be one of 'add'"),
        ({"op": "abs"}, TypeError, "b must be None"),
        ({"b": None}, TypeError, "needs b"),
        ({"b": 10**400}, ValueError, "fit float32"),
        ({"b": GREY[1:]}, ValueError, "one shape"),
        ({"b": GREY.astype(np.uint16)}, TypeError, "one type"),
        ({"mask": GREY.T}, ValueError, r"mask must have shape \(8, 12\)"),
        ({"mask": np.ones((8, 12))}, TypeError, "bool or uint8"),
        ({"dtype": "int16"}, TypeError, "dtype must be uint8"),
        ({"out": GREY.tolist()}, TypeError, "NumPy or GPU array, not list"),
        ({"out": GREY.T.copy()}, ValueError, "the shape of a"),
        ({"out": GREY.copy(), "dtype": "float32"}, TypeError, "but out is uint8"),
        ({"out": np.broadcast_to(GREY, GREY.shape)}, ValueError, "read-only"),
        ({"out": np.ndarray((8, 12), "u1", bytearray(12), 0, (0, 1))}, ValueError, "broadcast"),
    ],
)
def test_bad_operands_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        ops.elementwise(**{"op": "add", "a": GREY, "b": GREY, **arguments})


def test_pillow_operands_must_have_one_mode():
    rgb = Image.new("RGB", (4, 4), "teal")
    assert not ops.elementwise("absdiff", rgb, rgb.copy()).any()
    with pytest.raises(TypeError, match="differ in mode: RGB and YCbCr"):
        ops.elementwise("absdiff", rgb, rgb.convert("YCbCr"))


@every_operation
def test_a_repeated_call_reads_its_own_input_and_spoils_no_result(to_backend, operation):
    images = [samples((8, 12), "uint8", seed) for seed in range(4)]
    kept = []
    for image in images:
        operation(to_backend(images[0]))  # its memory is free for the next
        ops.resize(to_backend(image), (90, 90))  # and so is some of another size
        kept.append(operation(to_backend(image)))
    for image, result in zip(images, kept, strict=True):
        assert_same(result, operation(image))


def test_each_call_on_a_pair_has_its_own_settings(to_backend):
    a = to_backend(GREY)
    for scale, dtype in (1, "uint16"), (3, "uint16"), (3, "float32"):
        result = ops.elementwise("add", a, a, scale=scale, dtype=dtype)
        assert_same(result, GREY.astype(dtype) * 2 * scale)
    with pytest.raises(TypeError, match="scale must be a number, not list"):
        ops.elementwise("add", a, a, scale=[1, 2])
    with pytest.raises(TypeError, match="scale must be a number, not complex"):
        ops.elementwise("add", a, a, scale=3 + 0j, dtype="uint16")
    with pytest.raises(ValueError, match="one shape"):
        ops.elementwise("add", a, a[1:])


def test_numbers_that_vary_need_no_new_plan(to_backend):
    a = to_backend(GREY)
    planned = []
    for number in 1, 2, 3:
        ops.elementwise("add", a, number)
        ops.elementwise("add", a, a, offset=number)
        ops.upscale_field(a, (20, 20), number)
        planned.append(ops.plans.plan_for.cache_info().misses)
    assert len(set(planned)) == 1


@pytest.mark.parametrize(
    "call", [lambda x: dc.ops.pool(x, (1, 1)), lambda x: dc.mse(x, x), dc.dct, dc.encode]
)
def test_a_masked_array_is_refused_if_it_hides_anything(call):
    image = np.arange(64, dtype=np.uint8).reshape(8, 8)
    assert np.array_equal(call(np.ma.masked_equal(image, 99)), call(image))
    with pytest.raises(TypeError, match="masked array"):
        call(np.ma.masked_equal(image, 9))
