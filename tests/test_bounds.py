"""The CPU's loops move more than a pixel at once, but never read outside an image's memory."""

import ctypes
import mmap

import numpy as np
import pytest
from sample_images import assert_same, every_type, samples

from dctcodec import ops

PAGE, PAGES = mmap.PAGESIZE, 64
OPERATIONS = {
    "enlarge": lambda x: ops.resize(x, (2 * x.shape[1] + 1, 3), backend="cpu"),
    "reduce": lambda x: ops.resize(x, (x.shape[1] - 1, 2), backend="cpu"),
    "halve": lambda x: ops.pool(x, (x.shape[1] // 2, 1), backend="cpu"),
    "decimate": lambda x: ops.decimate(x, 1, 1, backend="cpu"),
    "elementwise": lambda x: ops.elementwise("abs", x, backend="cpu"),
}


def fenced(image, at_end):
    """A copy that touches a page which cannot be read."""
    memory = np.frombuffer(mmap.mmap(-1, (PAGES + 2) * PAGE), np.uint8)
    for fence in memory[:PAGE], memory[-PAGE:]:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence.ctypes.data), PAGE, 0) == 0
    start = len(memory) - PAGE - image.nbytes if at_end else PAGE
    copy = memory[start : start + image.nbytes].view(image.dtype).reshape(image.shape)
    copy[:] = image
    return copy


@every_type
@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
@pytest.mark.parametrize("stored", [3, 4])
@pytest.mark.parametrize("width", [2, 1024, 1026, 3078])
def test_rgb_gives_what_its_channels_give(dtype, operation, stored, width):
    image = samples((2, width, stored), dtype)
    expected = np.dstack([operation(image[..., c].copy()) for c in range(-3, 0)])
    for at_end in False, True:
        assert_same(operation(fenced(image, at_end)[..., -3:]), expected)
