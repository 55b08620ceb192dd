"""The mean squared error of two images, whole or broken down."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dctcodec.arrays import Array, Shape, address, as_array, on_device
from dctcodec.backends import Kernel, Queue, choose
from dctcodec.structs import constant
from dctcodec.tensors import (
    has_packed_rows,
    is_transposed,
    layout,
    nhwc,
    read_mask,
    remembered,
    tensor,
    tensor_at,
    transposed,
)

type Breakdown = Literal["channel", "image", "block"]
type Values = NDArray[np.float64]

SUM_TYPES: dict[np.dtype[Any], np.dtype[Any]] = {
    **dict.fromkeys(map(np.dtype, ("uint8", "uint16", "int16")), np.dtype(np.uint64)),
    **dict.fromkeys(map(np.dtype, ("float32", "float64")), np.dtype(np.float64)),
}
NOT_FINITE = "the images hold NaN or infinity, or values too large to square"

_TOTAL_ERROR = Kernel("squared_error", "total_error", "TotalError")
_ERROR_PARTS = Kernel("error_parts", "error_parts", "ErrorParts")

_PIECE_BYTES = constant("ERROR_PIECE_BYTES")
_PIECES_AT_ONCE = constant("TOTAL_ERROR_THREADS") // 32
_BLOCK = constant("ERROR_BLOCK")
_COLUMNS_AT_ONCE = constant("ERROR_PART_THREADS")
# Whole waves of thread blocks on a large GPU, and few enough to add up in a microsecond.
_MOST_PARTS = {_TOTAL_ERROR: 1056, _ERROR_PARTS: 1320}


def mean_error(
    a: Array,
    b: Array,
    mask: Any,
    by: Breakdown | None,
    luma: bool,
    backend: str,
    peak: float = math.nan,
) -> float | Values:
    """The MSE, or the PSNR if `peak` gives the data's range in decibels."""
    mask = mask if mask is None else as_array(mask)
    luma = luma and nhwc(a.shape)[3] > 1
    with choose(backend, on_device(a, b, mask)).queue() as queue:
        a, b = queue.read(a), queue.read(b)
        is_plain = mask is None and by is None and not luma
        if is_plain and (plan := _plan_rows(a.shape, a.strides, b.strides, a.dtype)):
            return _value(_mean(_row_errors(queue, a, b, plan), plan.samples), peak)
        sums, counts, blocks = _part_errors(queue, a, b, mask, by == "block", luma, peak)
        pixels = int(counts.sum())
        if not pixels:
            raise ValueError("the mask selects no pixels")
        error = _mean(sums, pixels * len(sums))
        if blocks is not None:
            return blocks
        if by is None:
            return _value(error, peak)
        totals = sums.sum((1, 2) if by == "channel" else (0, 2), _total_type(a.size))
        samples = pixels if by == "channel" else counts.sum(1) * len(sums)
    with np.errstate(divide="ignore", invalid="ignore"):
        means: Values = np.asarray(totals, np.float64) / samples
        return means if math.isnan(peak) else peak - 10 * np.log10(means)


def _value(error: float, peak: float) -> float:
    """For one number, on which NumPy would take a good part of a small image's call."""
    if math.isnan(peak):
        return error
    return peak - 10 * math.log10(error) if error else math.inf


def _total_type(count: int) -> type | None:
    # The squares of 2**32 16-bit differences can pass 64 bits. Python's integers cannot overflow.
    return None if count < 1 << 32 else object


def _mean(sums: NDArray[Any], count: int) -> float:
    total = float(np.add.reduce(sums, None, _total_type(count)))
    if not math.isfinite(total):
        raise ValueError(NOT_FINITE)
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
    parts = _count_parts(_TOTAL_ERROR, 1, -(-pieces // _PIECES_AT_ONCE))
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
    sums = queue.mailbox(8 * parts).view(SUM_TYPES[a.dtype])
    parameters = _TOTAL_ERROR.parameters.pack_in_order(
        tensor_at(a, first), tensor_at(b, second), address(sums), parts, pieces, pieces_in_row
    )
    queue.run(_TOTAL_ERROR, parts, parameters)
    queue.wait()
    return sums


def _part_errors(
    queue: Queue, a: Array, b: Array, mask: Array | None, has_map: bool, luma: bool, peak: float
) -> tuple[NDArray[Any], NDArray[Any], Values | None]:
    """The sums, counts and map of an ErrorParts. The first two last as long as the queue."""
    arrays = [a, b] if mask is None else [a, b, read_mask(queue, mask, a)]
    if turns := is_transposed(a) and is_transposed(b):
        arrays = list(map(transposed, arrays))
    a, b, *masks = arrays
    images, height, width, channels = nhwc(a.shape)
    down, across = -(-height // _BLOCK), -(-width // _BLOCK)
    columns = down * across * _BLOCK * min(a.dtype.itemsize, 4) // 4  # a word wide
    parts = _count_parts(_ERROR_PARTS, images, -(-columns // _COLUMNS_AT_ONCE))
    shape = (1 if luma else channels) + 1, images, parts
    results = queue.mailbox(8 * math.prod(shape)).view(np.uint64).reshape(shape)
    sums, counts = results[1:].view(SUM_TYPES[a.dtype]), results[0]
    grid = (images, down, across) if a.ndim == 4 else (down, across)
    blocks = queue.temporary(grid, np.dtype(np.float64)) if has_map else None
    parameters = _ERROR_PARTS.parameters.pack(
        a=tensor(a),
        b=tensor(b),
        mask=b"".join(map(tensor, masks)),
        sums=address(sums),
        counts=address(counts),
        map=0 if blocks is None else address(blocks),
        peak=peak,
        parts=parts,
        luma=luma,
    )
    queue.run(_ERROR_PARTS, images * parts, parameters)
    on_host = None if blocks is None else queue.download(blocks)
    queue.wait()
    return sums, counts, on_host.mT if turns and on_host is not None else on_host


def _count_parts(kernel: Kernel, images: int, steps: int) -> int:
    """How many parts share the steps of each image, so that all have as much to do."""
    rounds = -(-images * steps // _MOST_PARTS[kernel])
    return -(-steps // rounds)
