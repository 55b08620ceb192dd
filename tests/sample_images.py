"""The kinds of image that every operation in dc.ops must take, and how results are compared."""

import numpy as np
import pytest
from placement import noise

every_type = pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
every_channel_count = pytest.mark.parametrize("channels", [1, 2, 3, 4])

# Views of a (2, 40, 64, 4) array.
VIEWS = {
    "batch": lambda x: x,
    "grey": lambda x: x.reshape(160, 128)[:40],
    "aligned crop": lambda x: x[0, 2:34, 16:54],
    "unaligned crop": lambda x: x.reshape(2, 40, 256, 1)[:, 1:, 3:-2],
    "rgb of rgba": lambda x: x[1, :, :, :3],
    "bgr": lambda x: x[1, :, :, 2::-1],
    "planar": lambda x: x.reshape(8, 40, 64)[:3].transpose(1, 2, 0),
    "transposed": lambda x: x[0].transpose(1, 0, 2),
    "upside down": lambda x: x[::-1, ::-1],
    "mirrored": lambda x: x[:, :, ::-1],
    "one channel": lambda x: x[0, :, :, 1],
    "repeated": lambda x: np.broadcast_to(x[0, :1], (24, 64, 4)),
}
every_view = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)


def samples(shape, dtype, seed=0):
    """Noise over the whole of an integer type, or from -1 to 1."""
    values = noise(shape, dtype, seed)
    return 2 * values - 1 if values.dtype.kind == "f" else values


def viewed(view, dtype, seed=0):
    return view(samples((2, 40, 64, 4), dtype, seed))


def axes(image):
    """The axes of the rows and the columns."""
    return (1, 2) if image.ndim == 4 else (0, 1)


def rounded(exact, dtype):
    if np.dtype(dtype).kind == "u":
        exact = np.clip(np.rint(exact), 0, np.iinfo(dtype).max)
    return exact.astype(dtype)


def assert_same(result, expected):
    np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


def assert_nearest(result, exact, dtype):
    """Each value is the nearest of its type, give or take the error of float32 arithmetic."""
    result = np.asarray(result)
    assert (result.shape, result.dtype) == (exact.shape, dtype)
    tolerance = 1e-6 * np.abs(exact).max()
    if result.dtype.kind == "u":
        exact, tolerance = np.clip(exact, 0, np.iinfo(dtype).max), tolerance + 0.5
    np.testing.assert_allclose(result, exact, rtol=0, atol=tolerance, equal_nan=False)
