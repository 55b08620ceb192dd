import itertools

import numpy as np
import pytest
from PIL import Image
from sample_images import (
    assert_nearest,
    assert_same,
    axes,
    every_channel_count,
    every_type,
    every_view,
    samples,
    viewed,
)
from scipy import ndimage

import dctcodec as dc
from dctcodec.backends import choose
from dctcodec.ops.resampling import antialias_all


def interpolate(image, size, shifts=(0, 0), mode="nearest"):
    """SciPy's bilinear samples at the target's pixel centres, moved by (x, y) source pixels."""
    positions = [np.arange(length) for length in image.shape]
    for axis, length, shift in zip(axes(image)[::-1], size, shifts, strict=True):
        positions[axis] = (np.arange(length) + 0.5) * image.shape[axis] / length - 0.5 + shift
    grid = np.meshgrid(*positions, indexing="ij")
    return ndimage.map_coordinates(image.astype(float), grid, order=1, mode=mode)


def supersample(image, size):
    steps = np.array([image.shape[axis] for axis in axes(image)[::-1]]) / size
    w = np.clip((steps - 1) / 2, 0, 1)
    corners = itertools.product(*[(-d, d) for d in w / (0.5 + w)])
    return np.mean([interpolate(image, size, corner) for corner in corners], axis=0)


def pillow_floats(image, size):
    def plane(values):
        return np.asarray(Image.fromarray(values).resize(size, Image.BILINEAR))

    planes = np.moveaxis(image.astype(np.float32), axes(image), (-2, -1))
    resized = np.vectorize(plane, signature="(h,w)->(y,x)")(planes)
    return np.moveaxis(resized, (-2, -1), axes(image)).astype(float)


REFERENCES = {"bilinear": interpolate, "supersample": supersample, "antialias": pillow_floats}
every_method = pytest.mark.parametrize("method", REFERENCES)


def check(place, image, size, method):
    result = dc.ops.resize(place(image), size, method)
    assert_nearest(result, REFERENCES[method](image, size), image.dtype)


@every_method
@every_type
@every_channel_count
def test_resize_matches_the_reference(place, method, dtype, channels):
    image = samples((37, 208, channels), dtype)
    for size in (104, 18), (131, 29), (83, 15), (31, 5), (301, 50), (60, 80):
        check(place, image, size, method)


@every_method
@every_type
@every_view
def test_resize_takes_any_strides(place, method, dtype, view):
    check(place, viewed(view, dtype), (27, 17), method)


@every_method
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((1, 1), (5, 3)),
        ((9, 7), (1, 1)),
        ((3, 2500, 3), (2, 2)),
        ((20, 900, 3), (3, 19)),
        ((1500, 2), (3, 2)),
        ((2, 3, 3), (700, 70)),
        ((1, 20001), (20000, 1)),
    ],
)
def test_resize_to_extreme_sizes(place, method, shape, size):
    check(place, samples(shape, "uint8"), size, method)


@pytest.mark.parametrize("width", [127, 251, 253, 254, 377, 495, 497, 499, 501, 1001, 1119])
def test_enlarged_rows_of_bytes_may_start_anywhere(place, tall_tiles, width):
    check(place, samples((2, 7, 90, 1), "uint8"), (width, 10), "bilinear")


@every_method
@every_type
def test_resize_to_the_same_size_changes_nothing(place, method, dtype):
    image = samples((19, 45, 3), dtype)
    assert_same(dc.ops.resize(place(image), (45, 19), method), image)


@every_method
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_white_stays_white(place, method, dtype):
    white = np.full((90, 130), np.iinfo(dtype).max, dtype)
    assert_same(dc.ops.resize(place(white), (17, 11), method), white[:11, :17])


@pytest.mark.parametrize("size", [(224, 224), (64, 41), (500, 100), (7, 3)])
def test_antialias_is_within_a_level_of_pillow(place, size):
    image = samples((300, 451, 3), "uint8")
    expected = np.asarray(Image.fromarray(image).resize(size, Image.BILINEAR), int)
    assert np.abs(np.asarray(dc.ops.resize(place(image), size, "antialias")) - expected).max() <= 1


@every_method
@every_type
def test_backends_resize_identically(cuda, method, dtype):
    image = samples((50, 170, 3), dtype)
    for size in (61, 23), (200, 64):
        expected = dc.ops.resize(image, size, method, backend="cpu")
        assert_same(dc.ops.resize(image, size, method, backend="cuda"), expected)


def test_a_batch_of_differing_sizes_fills_planar_slots(place, backend):
    random = np.random.default_rng(0)
    images = [samples((*random.integers(1, 90, 2), 3), "uint8", seed) for seed in range(40)]
    with choose(backend).queue() as queue:
        stack = queue.empty((len(images), 3, 12, 20), np.dtype(np.uint8))
        slots = [stack[i].transpose(1, 2, 0) for i in range(len(images))]
        antialias_all(queue, queue.read_all(images), slots)
        antialias_all(queue, [], [])
    for image, slot in zip(images, slots, strict=True):
        assert_nearest(slot, pillow_floats(image, (20, 12)), "uint8")


@every_type
@pytest.mark.parametrize("shape", [(13, 21), (13, 21, 2), (3, 13, 21, 1)])
@pytest.mark.parametrize(("size", "scale"), [((42, 26), 2), ((41, 25), -1.5), ((150, 70), 0.25)])
def test_upscale_field_matches_scipy(place, dtype, shape, size, scale):
    field = samples(shape, dtype)
    exact = interpolate(field, size, mode="reflect") * scale
    assert_nearest(dc.ops.upscale_field(place(field), size, scale), exact, dtype)


@pytest.mark.parametrize("method", ["bilinear", "supersample", "antialias"])
@pytest.mark.parametrize("value", [np.inf, np.nan])
def test_a_sample_that_is_not_finite_spoils_no_neighbour_at_the_same_size(backend, method, value):
    depth = np.ones((5, 6), np.float32)
    depth[2, 3] = value
    np.testing.assert_array_equal(dc.ops.resize(depth, (6, 5), method, backend=backend), depth)
