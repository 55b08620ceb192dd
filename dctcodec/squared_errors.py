"""The mean squared error of two images, whole or broken down."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dctcodec.arrays import Array, Shape, address, as_array, on_device
from dctcodec.backends import Kernel, Queue, choose
from dctcodec.structs import Struct, constant
from dctcodec.tensors import (
    has_packed_rows,
    images_as_rows,
    is_transposed,
    layout,
    nhwc,
    read_mask,
    remembered,
    row_gap,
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

_PARTS = Struct("Parts")

_PIECE_BYTES = constant("ERROR_PIECE_BYTES")
_BLOCK = constant("ERROR_BLOCK")
_WARP = constant("WARP")
_WARPS = {
    _TOTAL_ERROR: constant("TOTAL_ERROR_THREADS") // _WARP,
    _ERROR_PARTS: constant("ERROR_PART_THREADS") // _WARP,
}
_MANY_IMAGES = 64  # as rows, they fill all but a few of their 8x8 blocks
_NARROW = 128  # bytes across a channel; a CPU reads wider images faster one at a time
_SHORT_ROW, _MANY_ROWS = 640, 65536  # in bytes, and enough to outweigh a slower call
_LEAST_TASKS = 2  # for each warp, to pay for its setting up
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
    luma = bool(luma) and nhwc(a.shape)[3] > 1
    with choose(backend, on_device(a, b, mask)).queue() as queue:
        return queued_error(queue, queue.read(a), queue.read(b), mask, by, luma, peak)


def queued_error(
    queue: Queue,
    a: Array,
    b: Array,
    mask: Array | None,
    by: Breakdown | None,
    luma: bool = False,
    peak: float = math.nan,
) -> float | Values:
    """`mean_error` of images that are in the queue's memory."""
    is_plain = mask is None and by in (None, "image") and not luma
    plan = is_plain and _plan_rows(a.shape, a.strides, b.strides, a.dtype, bool(by))
    if plan and not (queue.is_wide and plan.idles_warps):
        sums = _row_errors(queue, a, b, plan)
        error = _mean(sums, plan.samples)
        if by is None:
            return _value(error, peak)
        totals = sums.reshape(-1, plan.parts.each).sum(1, _total_type(plan.samples))
        return _values(totals, plan.samples // len(totals), peak)
    sums, counts, blocks = _part_errors(queue, a, b, mask, by, luma, peak)
    pixels = math.prod(nhwc(a.shape)[:3]) if mask is None else int(counts.sum())
    if not pixels:
        raise ValueError("the mask selects no pixels")
    totals = np.add.reduce(sums, (0, 2) if by == "image" else (1, 2), _total_type(a.size))
    error = _mean(totals, pixels * len(sums))
    if blocks is not None:
        return blocks
    if by is None:
        return _value(error, peak)
    return _values(totals, pixels if by == "channel" else counts.sum(1) * len(sums), peak)


def _values(totals: NDArray[Any], samples: int | NDArray[Any], peak: float) -> Values:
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


class _Parts(NamedTuple):
    packed: bytes
    each: int
    in_all: int
    blocks: int


@remembered
def _plan_parts(kernel: Kernel, wholes: int, tasks: int, may_shrink: bool = True) -> _Parts:
    """Shares out each whole's tasks, which take a warp each, so that all have as much to do."""
    wanted = max(tasks // _LEAST_TASKS, 1) if may_shrink else _WARPS[kernel]
    team_bits = min(wanted, _WARPS[kernel]).bit_length() - 1
    teams, steps = _WARPS[kernel] >> team_bits, -(-tasks >> team_bits)
    rounds = -(-wholes * steps // (teams * _MOST_PARTS[kernel]))
    each = -(-steps // rounds)
    packed = _PARTS.pack_in_order(wholes, each, team_bits)
    return _Parts(packed, each, wholes * each, -(-wholes * each // teams))


class _RowPlan(NamedTuple):
    layouts: tuple[bytes, bytes]
    parts: _Parts
    samples: int
    pieces: int  # of each whole
    pieces_in_row: int
    idles_warps: bool  # so that a GPU is quicker with ErrorParts


@remembered
def _plan_rows(
    shape: Shape, a: Shape, b: Shape, dtype: np.dtype[Any], by_image: bool
) -> _RowPlan | None:
    """Reads images with strides `a` and `b` as packed rows, if they can be: at best, one a sum."""
    size, wholes = dtype.itemsize, nhwc(shape)[0] if by_image else 1
    samples, inner = math.prod(shape), slice(wholes > 1, None)
    if a[inner] == b[inner] and _is_dense(shape[inner], a[inner], size):
        shape, a, b = (wholes, samples // wholes), (a[0], size), (b[0], size)
    elif by_image or not (has_packed_rows(shape, a, dtype) and has_packed_rows(shape, b, dtype)):
        return None
    images, height, width, channels = nhwc(shape)
    pieces_in_row = -(-width * channels * size // _PIECE_BYTES)
    pieces = images * height * pieces_in_row // wholes
    layouts = layout(shape, a, dtype), layout(shape, b, dtype)
    parts = _plan_parts(_TOTAL_ERROR, wholes, pieces)
    idles_warps = pieces >= _MANY_ROWS and width * channels * size < _SHORT_ROW
    return _RowPlan(layouts, parts, samples, pieces, pieces_in_row, idles_warps)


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
    (first, second), parts, _, pieces, pieces_in_row, _ = plan
    sums = queue.mailbox(8 * parts.in_all).view(SUM_TYPES[a.dtype])
    parameters = _TOTAL_ERROR.parameters.pack_in_order(
        tensor_at(a, first),
        tensor_at(b, second),
        address(sums),
        parts.packed,
        pieces,
        pieces_in_row,
    )
    queue.run(_TOTAL_ERROR, parts.blocks, parameters)
    queue.wait()
    return sums


def _part_errors(
    queue: Queue,
    a: Array,
    b: Array,
    mask: Array | None,
    by: Breakdown | None,
    luma: bool,
    peak: float,
) -> tuple[NDArray[Any], NDArray[Any], Values | None]:
    """The sums, counts and map of an ErrorParts. The first two last as long as the queue."""
    arrays = [a, b] if mask is None else [a, b, read_mask(queue, mask, a)]
    if turns := is_transposed(a) and is_transposed(b):
        arrays = list(map(transposed, arrays))
    images, _, width, _ = nhwc(arrays[0].shape)
    are_small = images >= _MANY_IMAGES and width * a.dtype.itemsize < _NARROW
    if are_small and by in (None, "channel") and not any(map(row_gap, arrays)):
        arrays = list(map(images_as_rows, arrays))
    a, b, *masks = arrays
    images, height, width, channels = nhwc(a.shape)
    down, across = -(-height // _BLOCK), -(-width // _BLOCK)
    columns = down * across * _BLOCK * min(a.dtype.itemsize, 4) // 4  # a word wide
    may_shrink = a.dtype.itemsize == 1  # as the Team of cu/error_parts.cu does
    parts = _plan_parts(_ERROR_PARTS, images, -(-columns // _WARP), may_shrink)
    shape = (1 if luma else channels) + 1, images, parts.each
    results = queue.mailbox(8 * math.prod(shape)).view(np.uint64).reshape(shape)
    sums, counts = results[1:].view(SUM_TYPES[a.dtype]), results[0]
    grid = (images, down, across) if a.ndim == 4 else (down, across)
    blocks = queue.temporary(grid, np.dtype(np.float64)) if by == "block" else None
    parameters = _ERROR_PARTS.parameters.pack(
        a=tensor(a),
        b=tensor(b),
        mask=b"".join(map(tensor, masks)),
        sums=address(sums),
        counts=address(counts),
        map=0 if blocks is None else address(blocks),
        peak=peak,
        parts=parts.packed,
        luma=luma,
    )
    queue.run(_ERROR_PARTS, parts.blocks, parameters)
    on_host = None if blocks is None else queue.download(blocks)
    queue.wait()
    return sums, counts, on_host.mT if turns and on_host is not None else on_host
