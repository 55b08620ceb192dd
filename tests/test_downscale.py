"""The GPU's kernel for reducing wide images. It must give the CPU backend's bits."""

import math

import numpy as np
import pytest
from sample_images import assert_same, every_channel_count, every_type, samples

from dctcodec import ops
from dctcodec.ops import plans, resampling, streams

STREAMING = (
    "downscale",
    "downscale_narrow",
    "downscale_far",
    "downscale_across",
    "downscale_gentle",
)
every_filter = pytest.mark.parametrize("method", ["antialias", "supersample"])


@pytest.fixture
def backend(cuda):
    return "cuda"


@pytest.fixture
def check(place, launched, monkeypatch):
    """Compares the backends on tiles as tall as a large image's, and says which kernel ran."""
    # Long segments can then be tested on few rows.
    monkeypatch.setattr(resampling, "has_flat_windows", lambda *_: False)

    def compare(image, size, method="antialias", processors=1):
        monkeypatch.setattr(streams, "MULTIPROCESSORS", processors)
        plans.plan_for.cache_clear()
        expected = ops.resize(image, size, method, backend="cpu")
        assert_same(ops.resize(place(image), size, method), expected)
        return launched[-1]

    yield compare
    plans.plan_for.cache_clear()


@every_type
@every_channel_count
@pytest.mark.parametrize(
    "step", [0.51, 0.99, 1, 1.02, 1.5, 2, 2.3, 3, 4, 4.5, 6, 6.1, 8, 8.1, 10, 11, 12, 13.7, 25, 120]
)
@pytest.mark.parametrize("length", [290, 3300])
def test_every_length_of_segment(check, dtype, channels, step, length):
    size = math.ceil(length / channels / step), 9
    # The crop gives the rows every alignment.
    image = samples((31, round(size[0] * step) + 1, channels), dtype)[:, 1:]
    assert check(image, size) in STREAMING


@every_filter
@every_type
@pytest.mark.parametrize("processors", [1, streams.MULTIPROCESSORS])
@pytest.mark.parametrize("height", [900, 601, 301, 300, 299, 200, 150, 91])
def test_short_and_tall_tiles(check, method, dtype, processors, height):
    assert check(samples((300, 181, 3), dtype), (120, height), method, processors) in STREAMING


@every_type
@every_channel_count
@pytest.mark.parametrize("step", [1.02, 2, 2.3, 4, 4.5, 6, 7, 12])
@pytest.mark.parametrize(("rows", "height"), [(1, 140), (8, 9), (17, 40), (33, 34)])
def test_a_height_that_grows(check, dtype, channels, step, rows, height):
    size = math.ceil(1700 / channels / step), height
    image = samples((rows, round(size[0] * step) + 1, channels), dtype)[:, 1:]
    assert check(image, size).endswith("across")


@every_filter
@every_channel_count
@pytest.mark.parametrize("step", [0.501, 0.66, 2 / 3, 0.9, 1, 1.001, 1.1, 1.2, 1.21, 1.3, 1.4])
@pytest.mark.parametrize("width", [1530, 1535, 2101])
def test_every_gentle_step(check, method, channels, step, width):
    image = samples((11, int(width * step) + 1, channels), "uint8")[:, 1:]
    assert check(image, (width, 9), method) == "downscale_gentle"


@every_filter
@every_channel_count
@pytest.mark.parametrize("step", [1.001, 1.1, 1.21, 1.4])
@pytest.mark.parametrize(("rows", "height"), [(1, 20), (8, 9), (33, 34)])
def test_a_gentle_step_with_a_height_that_grows(check, method, channels, step, rows, height):
    image = samples((rows, int(1535 * step) + 1, channels), "uint8")[:, 1:]
    assert check(image, (1535, height), method) == "downscale_gentle_across"


@every_filter
@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize("source_width", [3071, 3100, 3222, 3376])
@pytest.mark.parametrize(("rows", "height"), [(1, 20), (8, 9), (33, 34)])
def test_a_step_just_over_two_as_the_height_grows(
    check, method, channels, source_width, rows, height
):
    image = samples((rows, source_width + 1, channels), "uint8")[:, 1:]
    assert check(image, (1535, height), method) == "downscale_half_across"


@every_channel_count
@pytest.mark.parametrize("extra", range(-4, 6))
def test_the_last_warp_of_a_gentle_step_may_have_few_pixels(check, channels, extra):
    image = samples((2, 4, 2500, channels), "uint8")[::-1, ::-1]
    assert check(image, (2304 + extra, 3)) == "downscale_gentle"


@pytest.mark.parametrize(("rows", "kernel"), [(448, "downscale"), (449, "resample")])
def test_the_tallest_window(check, rows, kernel):
    assert check(samples((rows, 520), "uint8"), (100, 2)) == kernel


@pytest.mark.parametrize(("columns", "kernel"), [(510, "downscale_far"), (512, "resample")])
def test_the_widest_window(check, columns, kernel):
    assert check(samples((5, columns, 3), "uint8"), (2, 4)) == kernel


@every_type
@pytest.mark.parametrize(
    "view",
    [
        lambda x: x,
        lambda x: x[::-1, ::-1],
        lambda x: x[:, 1::2, 5:-3],
        lambda x: np.broadcast_to(x[:1, :1], x.shape),
        lambda x: x[..., ::-1],
        lambda x: x[:, :, ::-1, :2],
        lambda x: x[:, :, ::2],
    ],
    ids=["batch", "upside down", "crop", "repeated", "BGR", "mirrored, with gaps", "stepped"],
)
def test_rows_may_have_any_pitch_and_pixels_any_order(check, dtype, view):
    assert check(view(samples((3, 70, 211, 3), dtype)), (90, 20)) in STREAMING


@every_filter
@pytest.mark.parametrize(
    "size", [(600, 20), (400, 20), (200, 16), (77, 13), (24, 40), (900, 9), (200, 41), (200, 120)]
)
def test_samples_that_are_not_finite_spread_as_on_the_cpu(check, method, size):
    depth = samples((40, 600), "float32")
    depth[::13, ::53], depth[5::17, 7::101] = np.nan, np.inf
    assert check(depth, size, method) in STREAMING


@pytest.mark.parametrize(
    ("view", "size", "method", "kernel"),
    [
        (np.s_[:], (700, 10), "antialias", "downscale_gentle"),
        (np.s_[:], (1201, 10), "antialias", "resample"),
        (np.s_[:], (100, 41), "antialias", "downscale_across"),
        (np.s_[:], (49, 41), "antialias", "resample"),
        (np.s_[:], (100, 5), "supersample", "resample"),
        (np.s_[:, ::-1], (300, 10), "antialias", "downscale"),
        (np.s_[:, :224], (112, 20), "antialias", "downscale_narrow"),
        (np.s_[:], (50, 10), "antialias", "downscale"),
        (np.s_[:], (49, 10), "antialias", "downscale_far"),
        (np.s_[:, ::9], (30, 10), "antialias", "resample"),
        (np.s_[:, :99], (50, 10), "antialias", "resample"),
        (np.s_[:], (700, 40), "antialias", "bilinear"),
        (np.s_[:], (250, 15), "bilinear", "downscale"),
    ],
)
def test_each_geometry_has_its_kernel(check, view, size, method, kernel):
    assert check(samples((40, 600), "uint8")[view], size, method) == kernel


@every_type
@pytest.mark.parametrize("gap", [2, 3, 8, -5])
@pytest.mark.parametrize("step", [0.6, 0.999, 1, 1.5, 2, 5.9, 8, 16, 30.5])
def test_pixels_with_gaps_fill_the_ring_to_the_brim(check, dtype, gap, step):
    size = int(1700 / step), 3
    image = samples((7, (round(size[0] * step) - 1) * abs(gap) + 1), dtype)[:, ::gap]
    assert check(image, size) in STREAMING
