"""How far apart two images are: MSE, PSNR and SSIM."""

from __future__ import annotations

import math
import os
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from dctcodec.arrays import Array, Shape, address, as_array, on_device
from dctcodec.backends import Kernel, Queue, choose
from dctcodec.structs import constant
from dctcodec.tensors import (
    as_samples,
    has_packed_rows,
    layout,
    nhwc,
    read_mask,
    remembered,
    tensor,
    tensor_at,
)

type Breakdown = Literal["channel", "image", "block"]
type Values = NDArray[np.float64]

_TOTAL_ERROR = Kernel("squared_error", "total_error", "TotalError")
_CELL_ERRORS = Kernel("squared_error", "cell_errors", "CellErrors")
_SIMILARITY = Kernel("ssim", "similarity", "Similarity")

_PIECE_BYTES = constant("ERROR_PIECE_BYTES")
_PIECES_AT_ONCE = constant("TOTAL_ERROR_THREADS") // 32
_COLUMNS_AT_ONCE = constant("CELL_ERROR_THREADS")
_WINDOW = constant("SSIM_WINDOW")
_TILE = constant("SSIM_TILE")
_MOST_PARTS = 1056  # enough to fill a GPU, and few enough to add up in a microsecond
_CELL = (64, 32)  # rows and columns in a partial sum, when the caller asks for no map

_UINT8 = np.dtype(np.uint8)
_RANGES: dict[np.dtype[Any], int] = {_UINT8: 255, np.dtype(np.uint16): 65535}
_SUM_TYPES: dict[np.dtype[Any], np.dtype[Any]] = {
    **dict.fromkeys([*_RANGES, np.dtype(np.int16)], np.dtype(np.uint64)),
    **dict.fromkeys([np.dtype(np.float32), np.dtype(np.float64)], np.dtype(np.float64)),
}
# The axes of (images, rows, columns, planes) that each breakdown sums over.
_SUMMED_AXES = {None: (0, 1, 2, 3), "channel": (0, 1, 2), "image": (1, 2, 3), "block": (3,)}
_NOT_FINITE = "the images hold NaN or infinity, or values too large to square"


@overload
def mse(
    a: Any, b: Any, mask: Any = ..., *, by: None = ..., luma: bool = ..., backend: str = ...
) -> float: ...
@overload
def mse(
    a: Any, b: Any, mask: Any = ..., *, by: Breakdown, luma: bool = ..., backend: str = ...
) -> Values: ...
def mse(
    a: Any,
    b: Any,
    mask: Any = None,
    *,
    by: Breakdown | None = None,
    luma: bool = False,
    backend: str = "auto",
) -> float | Values:
    """The mean squared difference of two HW, HWC or NHWC images of one shape and type.

    Only samples where `mask` is true count. `luma=True` compares the brightness of RGB images.
    The result is a float, or a NumPy array with a value for each "channel", "image" or 8x8
    "block" when `by` names one. Parts that the mask leaves out entirely are NaN.
    """
    return _mean_squared_error(*_pair(a, b, by, luma), mask, by, luma, backend)


@overload
def psnr(
    a: Any,
    b: Any,
    data_range: float | None = ...,
    mask: Any = ...,
    *,
    by: None = ...,
    luma: bool = ...,
    backend: str = ...,
) -> float: ...
@overload
def psnr(
    a: Any,
    b: Any,
    data_range: float | None = ...,
    mask: Any = ...,
    *,
    by: Breakdown,
    luma: bool = ...,
    backend: str = ...,
) -> Values: ...
def psnr(
    a: Any,
    b: Any,
    data_range: float | None = None,
    mask: Any = None,
    *,
    by: Breakdown | None = None,
    luma: bool = False,
    backend: str = "auto",
) -> float | Values:
    """The peak signal-to-noise ratio in decibels: infinity for identical images.

    `data_range` is the distance from black to white: 255 for uint8 and 65535 for uint16 unless
    given, and required for other types. The other arguments are those of `mse`.
    """
    a, b = _pair(a, b, by, luma)
    peak = 20 * math.log10(_data_range(a, data_range))
    error = _mean_squared_error(a, b, mask, by, luma, backend)
    if isinstance(error, float):
        return peak - 10 * math.log10(error) if error else math.inf
    with np.errstate(divide="ignore"):
        decibels: Values = peak - 10 * np.log10(error)
    return decibels


@overload
def ssim(
    a: Any,
    b: Any,
    data_range: float | None = ...,
    *,
    by: None = ...,
    luma: bool = ...,
    backend: str = ...,
) -> float: ...
@overload
def ssim(
    a: Any,
    b: Any,
    data_range: float | None = ...,
    *,
    by: Literal["channel", "image"],
    luma: bool = ...,
    backend: str = ...,
) -> Values: ...
def ssim(
    a: Any,
    b: Any,
    data_range: float | None = None,
    *,
    by: Breakdown | None = None,
    luma: bool = False,
    backend: str = "auto",
) -> float | Values:
    """The structural similarity of Wang et al.: 1 for identical images.

    It is the mean over every channel and every 11x11 Gaussian window (sigma 1.5) that lies
    inside the image. The arguments are those of `psnr`, but `by` is "channel" or "image".
    """
    if by not in (None, "channel", "image"):
        raise ValueError(f'by must be None, "channel" or "image", not {by!r}')
    a, b = _pair(a, b, by, luma)
    scale = 1 / _data_range(a, data_range)
    images, height, width, channels = nhwc(a.shape)
    if min(height, width) < _WINDOW:
        raise ValueError(f"ssim needs at least {_WINDOW}x{_WINDOW} pixels, not {width}x{height}")
    rows, columns = height - _WINDOW + 1, width - _WINDOW + 1
    luma = luma and channels > 1
    grid = (images, -(-rows // _TILE), -(-columns // _TILE), 1 if luma else channels)
    with choose(backend, on_device(a, b)).queue() as queue:
        a, b = queue.read_all([a, b])
        sums = queue.empty(grid, np.dtype(np.float32))
        parameters = _SIMILARITY.parameters.pack_in_order(
            tensor(a), tensor(b), address(sums), scale, *grid[1:], luma
        )
        queue.run(_SIMILARITY, sums.size, parameters)
        tiles = queue.download(sums)
    if not np.isfinite(tiles).all():
        raise ValueError(_NOT_FINITE)
    totals = tiles.sum(_SUMMED_AXES[by], np.float64)
    means: Values = totals / (images * rows * columns * grid[3] // totals.size)
    return means if by else float(means)


def _pair(first: Any, second: Any, by: Breakdown | None, luma: bool) -> tuple[Array, Array]:
    a, b = as_samples(first), as_samples(second)
    if a is not first or b is not second:
        _check_sources(first, second, luma)
    if (shape := a.shape) != b.shape:
        raise ValueError(f"the images differ in shape: {shape} and {b.shape}")
    if a.dtype != b.dtype:
        raise TypeError(f"the images differ in type: {a.dtype} and {b.dtype}; convert one of them")
    if a.dtype not in _SUM_TYPES:
        raise TypeError(f"images must be uint8, uint16, int16, float32 or float64, not {a.dtype}")
    if not 2 <= a.ndim <= 4 or 0 in shape:
        raise ValueError(f"images must be HW, HWC or NHWC and not empty, but have shape {shape}")
    if by not in _SUMMED_AXES:
        raise ValueError(f'by must be None, "channel", "image" or "block", not {by!r}')
    if luma and nhwc(a.shape)[3] not in (1, 3):
        raise ValueError(f"luma=True needs grey or RGB images, not {nhwc(a.shape)[3]} channels")
    return a, b


def _check_sources(first: Any, second: Any, luma: bool) -> None:
    """What conversion to arrays hides: file names, and the colour spaces of Pillow images."""
    modes = []
    for image in first, second:
        if isinstance(image, str | bytes | os.PathLike):
            raise TypeError(
                "measures take arrays or Pillow images, not files: use dc.decode or Image.open"
            )
        if isinstance(mode := getattr(image, "mode", None), str):  # a torch tensor's is a method
            modes.append("I;16" if mode.startswith("I;16") else mode)  # in any byte order
    if len(set(modes)) > 1:
        raise TypeError(f"the images differ in mode: {' and '.join(modes)}; convert one of them")
    if luma and modes and modes[0] in ("YCbCr", "HSV", "LAB"):
        raise ValueError(f"luma=True needs grey or RGB images, not {modes[0]}")


def _data_range(image: Array, given: float | None) -> float:
    if given is None:
        if image.dtype not in _RANGES:
            raise ValueError(f"{image.dtype} images need data_range=, such as 1.0 or 255")
        return _RANGES[image.dtype]
    if not 0 < given < math.inf:
        raise ValueError(f"data_range must be positive and finite, not {given}")
    return float(given)


def _mean_squared_error(
    a: Array, b: Array, mask: Any, by: Breakdown | None, luma: bool, backend: str
) -> float | Values:
    mask = mask if mask is None else as_array(mask)
    luma = luma and nhwc(a.shape)[3] > 1
    with choose(backend, on_device(a, b, mask)).queue() as queue:
        a, b = queue.read(a), queue.read(b)
        is_plain = mask is None and by is None and not luma
        if is_plain and (plan := _plan_rows(a.shape, a.strides, b.strides, a.dtype)):
            return _mean(_row_errors(queue, a, b, plan), plan.samples)
        sums, counts = _cell_errors(queue, a, b, mask, by, luma)
    if not counts.any():
        raise ValueError("the mask selects no pixels")
    if by is None:
        return _mean(sums, int(counts.sum()))
    totals = np.asarray(sums.sum(_SUMMED_AXES[by], _total_type(a.size)), np.float64)
    if not np.isfinite(totals).all():
        raise ValueError(_NOT_FINITE)
    with np.errstate(invalid="ignore"):
        means: Values = totals / counts.sum(_SUMMED_AXES[by])
    return means[0] if by == "block" and a.ndim < 4 else means


def _total_type(count: int) -> type | None:
    # The squares of 2**32 16-bit differences can pass 64 bits. Python's integers cannot overflow.
    return None if count < 1 << 32 else object


def _mean(sums: NDArray[Any], count: int) -> float:
    total = float(np.add.reduce(sums, None, _total_type(count)))
    if not math.isfinite(total):
        raise ValueError(_NOT_FINITE)
    return total / count


class _RowPlan(NamedTuple):
    layouts: tuple[bytes, bytes]
    samples: int
    parts: int
    pieces: int
    pieces_in_row: int


@remembered
def _plan_rows(shape: Shape, a: Shape, b: Shape, dtype: np.dtype[Any]) -> _RowPlan | None:
    """Reads images with strides `a` and `b` as packed rows, if they can be: at best, as one."""
    size, samples = dtype.itemsize, math.prod(shape)
    if a == b and _is_dense(shape, a, size):
        shape, a, b = (1, samples), (0, size), (0, size)
    elif not (has_packed_rows(shape, a, dtype) and has_packed_rows(shape, b, dtype)):
        return None
    images, height, width, channels = nhwc(shape)
    pieces_in_row = -(-width * channels * size // _PIECE_BYTES)
    pieces = images * height * pieces_in_row
    rounds = -(-pieces // (_PIECES_AT_ONCE * _MOST_PARTS))
    parts = -(-pieces // (_PIECES_AT_ONCE * rounds))  # so that all have as much to do
    layouts = layout(shape, a, dtype), layout(shape, b, dtype)
    return _RowPlan(layouts, samples, parts, pieces, pieces_in_row)


def _is_dense(shape: Shape, strides: Shape, itemsize: int) -> bool:
    """Whether some order of the axes is packed, as in CHW data that is viewed as HWC."""
    expected = itemsize
    for stride, length in sorted(zip(strides, shape, strict=True)):
        if length > 1 and stride != expected:
            return False
        expected *= length
    return True


def _row_errors(queue: Queue, a: Array, b: Array, plan: _RowPlan) -> NDArray[Any]:
    """Partial sums of the squared error of two images with packed rows."""
    (first, second), _, parts, pieces, pieces_in_row = plan
    sums = queue.mailbox(8 * parts).view(_SUM_TYPES[a.dtype])
    parameters = _TOTAL_ERROR.parameters.pack_in_order(
        tensor_at(a, first), tensor_at(b, second), address(sums), parts, pieces, pieces_in_row
    )
    queue.run(_TOTAL_ERROR, parts, parameters)
    queue.wait()
    return sums


def _cell_errors(
    queue: Queue, a: Array, b: Array, mask: Array | None, by: Breakdown | None, luma: bool
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The squared error and the number of samples in each cell of a grid over the images."""
    images, height, width, channels = nhwc(a.shape)
    cell = (8, 8) if by == "block" else _CELL
    planes = channels if by == "channel" and not luma else 1
    grid = (images, -(-height // cell[0]), -(-width // cell[1]), planes)
    selection = b"" if mask is None else tensor(read_mask(queue, mask, a))
    sums, counts = queue.empty(grid, _SUM_TYPES[a.dtype]), queue.empty(grid, np.dtype(np.uint32))
    parameters = _CELL_ERRORS.parameters.pack_in_order(
        tensor(a), tensor(b), selection, address(sums), address(counts), *cell, *grid[1:], luma
    )
    queue.run(_CELL_ERRORS, images * grid[1] * -(-width // _COLUMNS_AT_ONCE), parameters)
    return queue.download(sums), queue.download(counts)
