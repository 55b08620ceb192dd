"""The 8x8 discrete cosine transform and its inverse (cu/dct.cu)."""

from __future__ import annotations

from typing import Any

import numpy as np

from dctcodec.arrays import Array, DeviceArray, as_array
from dctcodec.stages.arguments import check_whole_tiles, numbers
from dctcodec.stages.grid import Stage, tile_kernel

# The ladder in cu/dct.cu, from the plainest kernel to the fastest.
KERNELS = {"coefficient": "dct_by_coefficient", "row": "dct_by_row", "tuned": "dct_tuned"}

_TOO_LARGE = (
    "the values are too large for exact=True, whose passes work on 16 bits: "
    "any from -1024 to 1023 fit, and so do the coefficients of any 8-bit image"
)
_FLOAT = {
    (name, inverse): Stage(tile_kernel(function, "dct"), inverse=inverse)
    for name, function in KERNELS.items()
    for inverse in (False, True)
}
_EXACT = {
    inverse: Stage(tile_kernel("dct_exact", "dct"), inverse=inverse, refusal=_TOO_LARGE)
    for inverse in (False, True)
}
_FLOAT32, _INT32 = np.dtype(np.float32), np.dtype(np.int32)


def dct(
    x: Any, *, exact: bool = False, out: Any = None, kernel: str = "tuned", backend: str = "auto"
) -> Array:
    """The orthonormal DCT-II of every 8x8 tile of the last two axes, as float32.

    `exact=True` is the codec's integer transform, without its level shift. It takes integers, and
    gives int32 values that are 8 times the coefficients, for the quantiser to round.

    `out` receives the result, and may be a view or `x` itself. `kernel` is a step of the teaching
    ladder: "coefficient", "row" or "tuned".

    >>> dct(np.ones((8, 8)))[0, :2].round(3)
    array([8., 0.], dtype=float32)
    """
    return _transform(x, False, exact, out, kernel, backend)


def idct(
    x: Any, *, exact: bool = False, out: Any = None, kernel: str = "tuned", backend: str = "auto"
) -> Array:
    """The inverse of `dct`, with the same arguments.

    `exact=True` is the codec's integer transform, without its level shift and clamp. It takes the
    coefficients at their true scale, as `dequantize` gives them.
    """
    return _transform(x, True, exact, out, kernel, backend)


def _transform(x: Any, inverse: bool, exact: bool, out: Any, kernel: str, backend: str) -> Array:
    if kernel not in KERNELS:
        raise ValueError(f'the kernel must be "coefficient", "row" or "tuned", not {kernel!r}')
    if exact and kernel != "tuned":
        raise ValueError(f"kernel={kernel!r} is a float transform, so it cannot be exact")
    x = numbers(x, "exact=True" if exact else "")
    check_whole_tiles(x)
    stage, dtype = (_EXACT[inverse], _INT32) if exact else (_FLOAT[kernel, inverse], _FLOAT32)
    if out is None:
        return stage(x, x.shape, dtype, backend)
    stage(x, x.shape, dtype, backend, _checked_out(out, x, dtype))
    result: Array = out
    return result


def _checked_out(given: Any, x: Array, dtype: np.dtype[Any]) -> Array:
    out = as_array(given)
    on_gpu = isinstance(out, DeviceArray)
    if not on_gpu and not isinstance(given, np.ndarray):
        raise TypeError(f"out must be a NumPy or GPU array, not {type(given).__name__}")
    if on_gpu != isinstance(x, DeviceArray):
        raise ValueError("out and the input must be both on the GPU or both on the host")
    if out.dtype != dtype:
        raise TypeError(f"out must be {dtype}, not {out.dtype}")
    if out.shape != x.shape:
        raise ValueError(f"out must have the input's shape, {x.shape}, not {out.shape}")
    if out.readonly if isinstance(out, DeviceArray) else not out.flags.writeable:
        raise ValueError("out is read-only")
    return out
