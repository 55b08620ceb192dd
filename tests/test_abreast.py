"""Batches of narrow images, which a GPU resizes side by side."""

import numpy as np
import pytest
from sample_images import assert_nearest, assert_same, every_channel_count, every_type, samples
from test_layouts import planar
from test_resize import REFERENCES

from dctcodec import ops

KERNELS = {"bilinear": "bilinear_abreast", "antialias": "downscale_abreast"}
every_method = pytest.mark.parametrize("method", KERNELS)


@pytest.fixture
def backend(cuda):
    return "cuda"


@pytest.fixture
def check(place, launched, tall_tiles):
    def compare(images, size, method):
        result = ops.resize(place(images), size, method)
        assert launched[-1] == KERNELS[method]
        assert_nearest(result, REFERENCES[method](images, size), images.dtype)
        assert_same(result, np.stack([ops.resize(x, size, method, backend="cpu") for x in images]))

    return compare


@every_method
@every_type
@every_channel_count
@pytest.mark.parametrize(("width", "size"), [(29, (15, 9)), (24, (16, 23)), (8, (13, 11))])
def test_groups_and_their_remainder(check, method, dtype, channels, width, size):
    # Odd sizes give the images and their rows every alignment.
    check(samples((37, 23, width, channels), dtype), size, method)


@every_type
@every_channel_count
@pytest.mark.parametrize("width", [3, 4, 5, 7, 9, 12, 16])
def test_every_length_of_segment(check, dtype, channels, width):
    check(samples((23, 9, 35, channels), dtype), (width, 4), "antialias")


@every_type
@every_channel_count
@pytest.mark.parametrize("size", [(8, 8), (7, 3), (1, 11), (12, 4), (5, 70)])
def test_bilinear_may_skip_rows_and_columns(place, launched, tall_tiles, dtype, channels, size):
    images = samples((23, 33, 29, channels), dtype)
    result = ops.resize(place(images), size)
    assert launched == ["bilinear_abreast"]
    assert_nearest(result, REFERENCES["bilinear"](images, size), images.dtype)
    assert_same(result, ops.resize(images, size, backend="cpu"))


@every_method
@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[::-1, ::-1],
        lambda x: x[::2, 1:, 3:-2],
        lambda x: x[..., ::-1],
        lambda x: x[..., :2],
        lambda x: np.broadcast_to(x[:1], x.shape),
        lambda x: x.swapaxes(0, 1).copy().swapaxes(0, 1),
        planar,
    ],
    ids=["reversed", "crop", "BGR", "gaps", "repeated", "interleaved rows", "planes"],
)
def test_images_may_have_any_pitch(check, method, view):
    check(view(samples((13, 150, 37, 3), "uint8")), (21, 140), method)


def test_a_sample_that_bilinear_skips_may_be_nan(place):
    images = np.full((12, 32, 32, 1), np.nan, np.float32)
    read = np.isin(np.arange(32) % 8, (3, 4))
    images[:, np.outer(read, read)] = 1
    assert_same(ops.resize(place(images), (4, 4)), np.ones((12, 4, 4, 1), np.float32))


@every_method
def test_a_sample_that_is_not_finite_stays_in_its_image(place, method):
    images = np.zeros((12, 32, 32, 1), np.float32)
    images[1::2] = np.nan
    assert_same(ops.resize(place(images), (20, 20), method), images[:, :20, :20])
