"""A function's time in GPU kernels, as a share of a plain copy's speed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from benchmarks.harness import INPUT_SETS, device_copy_time, kernel_time, to_gpu
from dctcodec.ops.images import size_of

type View = Callable[[Any], Any]
type Ratio = float | tuple[float, float]  # for both axes, or for x and y


class Operands:
    """Some arrays on the host and the GPU, seen through one view."""

    def __init__(self, arrays: Sequence[Any], view: View = lambda array: array) -> None:
        self._host = list(map(view, arrays))
        self._sets = [[view(to_gpu(array)) for array in arrays] for _ in range(INPUT_SETS)]

    def share(self, function: Callable[..., Any], count: int = 1) -> str:
        """Checks a function of the first `count` arrays against the CPU, and times it."""
        host, rotation = self._host[:count], cycle([arrays[:count] for arrays in self._sets])
        result, expected = np.asarray(function(*next(rotation))), function(*host, backend="cpu")
        tolerance = 1e-12 if result.dtype == np.float64 else 0  # measures add in any order
        if not (np.array_equal(result, expected) or np.allclose(result, expected, tolerance, 0)):
            raise AssertionError("the backends differ")
        seconds = kernel_time(lambda: function(*next(rotation)))
        touched = sum(array.nbytes for array in (*host, result))
        return f"{device_copy_time(touched // 2) / seconds:.0%}"


def reduced(function: Callable[..., Any], ratio: Ratio, image: Any, **options: Any) -> Any:
    """Resizes or pools an image to its sides over `ratio`."""
    width, height = size_of(image)
    x, y = ratio if isinstance(ratio, tuple) else (ratio, ratio)
    return function(image, (int(width / x), int(height / y)), **options)
