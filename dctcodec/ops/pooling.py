"""The mean or the maximum of each cell of a grid."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from dctcodec.arrays import Array, Geometry, address, geometry, on_device
from dctcodec.backends import Kernel, Queue, choose
from dctcodec.backends.plan import Plan
from dctcodec.ops.cells import MOST_SHARES, Cut, cut_cells, has_small_cells, whole_cells
from dctcodec.ops.images import Size, as_image, as_size, crop, look_up, resized_shape, size_of
from dctcodec.ops.planes import empty_result
from dctcodec.ops.plans import Launch, make, plan_for, run, stand_in
from dctcodec.ops.separable import Footprints, pack_axis, plan_filter
from dctcodec.ops.streams import SLOTS, can_stream, plan_stream, ring_pixels
from dctcodec.structs import constant, enumeration
from dctcodec.tensors import deliver, has_packed_rows, nhwc, remembered, tensor

_POOL_2X2 = Kernel("pool_2x2", "pool_2x2", "Halving")
_POOL_CELLS = Kernel("pool", "pool_cells", "Pooling")
_POOL_PIECES = Kernel("pool", "pool_pieces", "Pooling")
_COMBINE_PIECES = Kernel("pool", "combine_pieces", "Combining")
_STREAMING = {
    _POOL_CELLS: Kernel("pool_stream", "stream_cells", "Pooling", cpu="pool_cells"),
    _POOL_PIECES: Kernel("pool_stream", "stream_pieces", "Pooling", cpu="pool_pieces"),
}

_REDUCTIONS = {name.removeprefix("cell_"): n for name, n in enumeration("Reduction").items()}
_THREADS = constant("POOL_THREADS")
_HALVING_BYTES = constant("HALVING_BYTES")
_STREAM_THREADS = constant("POOL_STREAM_THREADS")
_LEAST_STREAMED = _STREAM_THREADS * SLOTS // 2  # samples in a row
_RESIDENT = constant("POOL_RESIDENT")
_SOURCE_ROWS = {_POOL_CELLS: 32, _POOL_PIECES: 128}  # the most that suit a tile that streams


def pool(image: Any, size: Size, reduce: str = "mean", *, backend: str = "auto") -> Array:
    """The "mean" or "max" of each cell of a grid of `size`, (width, height).

    A cell's sides are the image's divided by the grid's, rounded down. The last row and column of
    cells take the remainder.

    >>> pool(np.uint8([[0, 2, 4, 6, 8]]), (2, 1))
    array([[1, 6]], dtype=uint8)
    """
    reduction = look_up("reduce", reduce, _REDUCTIONS)
    image, size = as_image(image), as_size(size)
    width, height = size_of(image)
    if size[0] > width or size[1] > height:
        raise ValueError(
            f"pool cannot enlarge a {width}x{height} image to {size[0]}x{size[1]}: use resize"
        )
    shape = resized_shape(image, size)
    if has_small_cells((width, height), size):
        return make(_pool_small_cells, (reduction,), image, shape, image.dtype, backend)
    on_gpu = on_device(image)
    with choose(backend, on_gpu).queue() as queue:
        image = queue.read(image)
        target = empty_result(queue, image, shape, image.dtype)
        _pool(queue, reduction, image, target)
        return deliver(queue, target, on_gpu)


def _pool(queue: Queue, reduction: int, source: Array, target: Array) -> None:
    if plans := _plan_in_pieces(reduction, geometry(source), geometry(target)):
        pieces = queue.scratch(plans[0].room)
        plans[0].run(queue, (address(source), pieces))
        plans[1].run(queue, (pieces, address(target)))
        return
    (width, height), (columns, rows) = size, grid = size_of(source), size_of(target)
    if has_small_cells(size, grid):
        run(queue, _pool_small_cells, (reduction,), source, target)
        return
    axis, cells, length = ("x", columns, width) if width % columns else ("y", rows, height)
    last, start = cells - 1, length // cells * (cells - 1)
    for pixels, own in (slice(start), slice(last)), (slice(start, None), slice(last, None)):
        _pool(queue, reduction, crop(source, **{axis: pixels}), crop(target, **{axis: own}))


@remembered
def _plan_in_pieces(reduction: int, source: Geometry, target: Geometry) -> tuple[Plan, Plan] | None:
    image = stand_in(source)
    if not (cut := cut_cells(image, size_of(stand_in(target)))):
        return None
    totals = np.dtype(np.float32 if image.dtype.kind == "f" else np.int32)
    pieces = resized_shape(image, cut.pieces), (), totals
    first = plan_for(_pool_pieces, (reduction, cut), source, pieces)
    settings = reduction, cut, size_of(image)
    return first, plan_for(_combine_pieces, settings, geometry(first.target), target)


def _pool_small_cells(reduction: int, source: Array, target: Array) -> Launch:
    (width, height), (columns, rows) = size_of(source), size_of(target)
    images, _, _, channels = nhwc(target.shape)
    is_wide = (
        has_packed_rows(*geometry(source))
        and source.strides[source.ndim == 4] % 16 == 0
        and target.strides[target.ndim == 4] % _HALVING_BYTES == 0
    )
    if (width, height) != (2 * columns, 2 * rows) or (
        can_stream(source, _LEAST_STREAMED) and not is_wide
    ):
        cell = width // columns, height // rows
        return _filter(_POOL_CELLS, reduction, (whole_cells, whole_cells), cell, source, target)
    samples = math.lcm(_HALVING_BYTES // target.dtype.itemsize, channels)  # for each thread
    threads = images * rows * -(-columns * channels // samples)
    parameters = _POOL_2X2.parameters.pack_in_order(tensor(source), tensor(target), reduction)
    return _POOL_2X2, -(-threads // _THREADS), parameters


def _pool_pieces(reduction: int, cut: Cut, source: Array, pieces: Array) -> Launch:
    cell = cut.x.cell, cut.y.cell
    return _filter(_POOL_PIECES, reduction, (cut.x, cut.y), cell, source, pieces)


def _filter(
    kernel: Kernel, reduction: int, footprints: Footprints, cell: Size, source: Array, target: Array
) -> Launch:
    if not can_stream(source, _LEAST_STREAMED):
        job, tiles = plan_filter(footprints, source, target, cell=cell)
        return kernel, tiles, kernel.parameters.pack_in_order(job, reduction)
    _, source_height, source_width, channels = nhwc(source.shape)
    width, height = size_of(target)
    x, y = footprints[0](source_width, width), footprints[1](source_height, height)
    axes = pack_axis(x, cell[0], source_width, width), pack_axis(y, cell[1], source_height, height)
    room = ring_pixels(source, _STREAM_THREADS)
    if kernel is _POOL_CELLS and cell[0] <= SLOTS:
        columns = min(SLOTS // cell[0] * _STREAM_THREADS // channels, room // cell[0])
        has_remainder = source_width > width * cell[0]  # its cell then has tiles of its own
        across = math.ceil((width - has_remainder) / columns) + has_remainder
    else:
        columns = x.windows_in(room)
        across = math.ceil(width / columns)
    rows = max(int(_SOURCE_ROWS[kernel] / y.step), 1)
    job, tiles = plan_stream(source, target, axes, columns, across, rows, _RESIDENT)
    return _STREAMING[kernel], tiles, kernel.parameters.pack_in_order(job, reduction)


def _combine_pieces(reduction: int, cut: Cut, size: Size, pieces: Array, target: Array) -> Launch:
    x = cut.x.cell, cut.x.count(cut.x.cell), size[0]
    y = cut.y.cell, cut.y.count(cut.y.cell), size[1]
    parameters = _COMBINE_PIECES.parameters.pack_in_order(
        tensor(pieces), tensor(target), reduction, cut.shares, *x, *y
    )
    return _COMBINE_PIECES, -(-target.size * cut.shares // MOST_SHARES), parameters
