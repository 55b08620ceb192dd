"""Planar and transposed images give the values that packed ones give, often in their own layout."""

from functools import partial

import numpy as np
import pytest
from sample_images import assert_same, every_type, samples

import dctcodec as dc
from dctcodec import ops

SHAPE = 2, 70, 531, 3
MASK = samples(SHAPE[:3], "uint8") > 99


def mask_for(image):
    return MASK if image.ndim == 4 else MASK[0]


antialias = partial(ops.resize, method="antialias")
FILTERS = {
    "bilinear": (ops.resize, (600, 33)),
    "antialias": (antialias, (100, 33)),
    "one pixel": (antialias, (1, 1)),
    "thumbnail": (antialias, (9, 2)),
}
MEANS = {
    "pool": (ops.pool, (177, 35)),
    "pool of all": (ops.pool, (1, 1)),
    "pool in pieces": (ops.pool, (2, 1)),
    "pool with a remainder": (ops.pool, (270, 3)),
}
OPERATIONS = {
    **{name: partial(function, size=size) for name, (function, size) in (FILTERS | MEANS).items()},
    "decimate": lambda x: ops.decimate(x, 3, 2),
    "pool maxima": lambda x: ops.pool(x, (100, 35), "max"),
    "convert": lambda x: ops.elementwise("convert", x, dtype="float32"),
    "pair": lambda x: ops.elementwise("add", x, x),
    "with a packed image": lambda x: ops.elementwise("add", x, samples(x.shape, x.dtype, 1)),
    "one mask": lambda x: ops.elementwise("add", x, 3, MASK[0]),
    "a mask for each": lambda x: ops.elementwise("add", x, 3, mask_for(x)),
}
every_operation = pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)


def by_columns(image):
    return image.swapaxes(-3, -2).copy().swapaxes(-3, -2)


def planar(image):
    return np.moveaxis(np.moveaxis(image, -1, -3).copy(), -3, -1)


@every_operation
@every_type
@pytest.mark.parametrize(
    "part", [np.s_[:], np.s_[1], np.s_[0, ::-1, :, ::-1]], ids=["NCHW", "CHW", "reversed"]
)
def test_planes_give_planes(place, operation, dtype, part):
    image = planar(samples(SHAPE, dtype))[part]
    result = np.asarray(operation(place(image)))
    assert_same(result, operation(image.copy()))
    assert np.moveaxis(result, -1, -3).flags.c_contiguous


@every_operation
def test_some_planes_of_a_batch_give_packed_pixels(place, operation):
    image = planar(samples(SHAPE, "uint8"))[..., :2]
    result = np.asarray(operation(place(image)))
    assert_same(result, operation(image.copy()))
    assert result.flags.c_contiguous


def test_planes_run_on_the_kernels_for_packed_rows(cuda, launched):
    ops.resize(planar(samples(SHAPE, "uint8")), (100, 33), "antialias", backend="cuda")
    assert launched == ["downscale"]


@pytest.mark.parametrize("lay_out", [planar, by_columns, np.copy])
def test_out_keeps_its_layout(place, lay_out):
    image = samples(SHAPE, "uint8")
    out = place(lay_out(np.zeros_like(image)))
    assert_same(ops.elementwise("convert", place(planar(image)), out=out), image)


@pytest.mark.parametrize("name", OPERATIONS)
@every_type
@pytest.mark.parametrize("lay_out", [by_columns, np.asfortranarray])
@pytest.mark.parametrize("part", [np.s_[:], np.s_[1]], ids=["batch", "image"])
def test_transposed_images_give_the_same_values(place, name, dtype, lay_out, part):
    image, operation = lay_out(samples(SHAPE, dtype)[part]), OPERATIONS[name]
    result, expected = operation(place(image)), operation(image.copy())
    if name in FILTERS or (name in MEANS and dtype == "float32"):
        # These add along the other axis first, as they do for the array under the view.
        function, size = FILTERS.get(name) or MEANS[name]
        expected = function(image.swapaxes(-3, -2).copy(), size[::-1]).swapaxes(-3, -2)
    assert_same(result, expected)


@pytest.mark.parametrize("name", ["bilinear", "decimate", "pool", "convert", "pair", "one mask"])
def test_transposed_images_give_transposed_results(place, name):
    result = OPERATIONS[name](place(by_columns(samples(SHAPE, "uint8"))))
    assert np.asarray(result).swapaxes(1, 2).flags.c_contiguous


@every_type
@pytest.mark.parametrize("lay_out", [by_columns, lambda x: x[..., ::-1].copy()[..., ::-1]])
@pytest.mark.parametrize("by", [None, "channel", "image", "block"])
@pytest.mark.parametrize("options", [{}, {"luma": True}, {"mask": MASK}, {"mask": MASK[0]}])
def test_measures_do_not_depend_on_the_layout(place, dtype, lay_out, by, options):
    a, b = samples(SHAPE, dtype), samples(SHAPE, dtype, 1)
    expected = dc.mse(a, b, by=by, **options, backend="cpu")
    for other in lay_out(b), b:
        result = dc.mse(place(lay_out(a)), place(other), by=by, **options)
        np.testing.assert_allclose(result, expected, rtol=1e-12, strict=True)


def test_a_few_transposed_rows_do_not_become_many_short_ones(place):
    image = samples((5000, 3), "uint8")[:, :2].T
    assert np.asarray(ops.elementwise("add", place(image), 1)).flags.c_contiguous


def test_the_maximum_of_zeros_does_not_depend_on_the_layout(place):
    image = np.float32([[-1, 0.0], [-0.0, -1]]).T
    view, copy = (np.asarray(ops.pool(place(x), (1, 1), "max")) for x in (image, image.copy()))
    assert view.tobytes() == copy.tobytes() == np.float32(0.0).tobytes()
