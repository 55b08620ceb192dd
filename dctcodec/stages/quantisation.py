"""Quantisation: the stage that throws detail away."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from dctcodec.arrays import Array, as_array
from dctcodec.stages.arguments import check_whole_tiles, numbers
from dctcodec.stages.grid import Stage, tile_kernel

LARGEST_STEP = 8 * 65535  # a JPEG file's largest, at the scale of the exact transform
_QUANTISE = Stage(
    tile_kernel("quantise_tiles"),
    refusal="quantize takes values from -32768 to 32767, and found a larger one or NaN",
)
_DEQUANTISE = Stage(
    tile_kernel("dequantise_tiles"), refusal="a level times its step does not fit in int32"
)


def quantize(x: Any, table: Any, *, backend: str = "auto") -> Array:
    """Divides every 8x8 tile by a table of steps, and rounds to int16, halves away from zero.

    The output of `dct(exact=True)` is 8 times too large, so it takes `8 * table`.

    >>> quantize(np.full((8, 8), -25.0), np.full((8, 8), 10))[0, :2]
    array([-3, -3], dtype=int16)
    """
    x = numbers(x)
    check_whole_tiles(x)
    return _QUANTISE(x, x.shape, np.dtype(np.int16), backend, table=_steps(table))


def dequantize(x: Any, table: Any, *, backend: str = "auto") -> Array:
    """Multiplies every 8x8 tile of integers by a table of steps, giving int32."""
    x = numbers(x, "dequantize")
    check_whole_tiles(x)
    return _DEQUANTISE(x, x.shape, np.dtype(np.int32), backend, table=_steps(table))


def _steps(table: Any) -> bytes:
    steps = np.asarray(as_array(table))
    if steps.shape not in ((8, 8), (64,)):
        raise ValueError(f"the table must have shape (8, 8) or (64,), not {steps.shape}")
    if steps.dtype.kind not in "iuf":
        raise TypeError(f"the table must hold numbers, not {steps.dtype}")
    return _checked_steps(steps.tobytes(), steps.dtype)


@lru_cache(64)  # the check takes longer than a launch
def _checked_steps(table: bytes, dtype: np.dtype[Any]) -> bytes:
    steps = np.frombuffer(table, dtype)
    valid = (steps >= 1) & (steps <= np.int32(LARGEST_STEP)) & (steps == steps.round())
    if not valid.all():
        raise ValueError(
            f"steps must be whole numbers from 1 to {LARGEST_STEP}, not {steps[~valid][0]}"
        )
    return steps.astype(np.int32).tobytes()
