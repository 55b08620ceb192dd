"""Shrinking images by whole numbers of pixels: decimating and pooling."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from dctcodec.arrays import Array, on_device
from dctcodec.backends import Kernel, Queue, choose
from dctcodec.ops.images import (
    Size,
    as_count,
    as_image,
    as_size,
    crop,
    look_up,
    resized_shape,
    size_of,
)
from dctcodec.ops.plans import Launch, make, run
from dctcodec.ops.separable import Spacing, plan_filter
from dctcodec.ops.strips import plan_strips
from dctcodec.structs import constant, enumeration
from dctcodec.tensors import deliver, nhwc, tensor

_DECIMATE = Kernel("decimate", "decimate", "Decimation")
_POOL_2X2 = Kernel("pool_2x2", "pool_2x2", "EvenPooling")
_POOL_CELLS = Kernel("pool", "pool_cells", "Pooling")
_POOL_PIECES = Kernel("pool", "pool_pieces", "Pooling")
_COMBINE_PIECES = Kernel("pool", "combine_pieces", "EvenPooling")

_REDUCTIONS = {name.removeprefix("cell_"): n for name, n in enumeration("Reduction").items()}
_PIECE = constant("POOL_PIECE")
_THREADS = constant("POOL_THREADS")
_MOST_SHARES = constant("POOL_MOST_SHARES")
_HALVING_BYTES = constant("HALVING_BYTES")


def decimate(image: Any, x: int = 2, y: int = 2, *, backend: str = "auto") -> Array:
    """Every `x`-th column of every `y`-th row, from the first. The size is rounded down.

    >>> decimate(np.uint8([[0, 1, 2, 3, 4]]), x=2, y=1)
    array([[0, 2]], dtype=uint8)
    """
    image, x, y = as_image(image), as_count(x, "x"), as_count(y, "y")
    width, height = size_of(image)
    if x > width or y > height:
        raise ValueError(f"decimating a {width}x{height} image by x={x}, y={y} leaves no pixels")
    shape = resized_shape(image, (width // x, height // y))
    return make(_decimate, (x, y), image, shape, image.dtype, backend)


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
    if _has_small_cells((width, height), size):
        return make(_pool_small_cells, (reduction,), image, shape, image.dtype, backend)
    on_gpu = on_device(image)
    with choose(backend, on_gpu).queue() as queue:
        target = queue.empty(shape, image.dtype)
        _pool(queue, reduction, queue.read(image), target)
        return deliver(queue, target, on_gpu)


def copy_packed(queue: Queue, source: Array, target: Array) -> None:
    """Copies a source with any strides to a packed target of its shape."""
    run(queue, _decimate, (1, 1), source, target)


def _decimate(x: int, y: int, source: Array, target: Array) -> Launch:
    width, height = size_of(target)
    kept = crop(source, slice(0, width * x, x), slice(0, height * y, y))
    strips, blocks = plan_strips(target.shape)
    parameters = _DECIMATE.parameters.pack_in_order(tensor(kept), tensor(target), strips)
    return _DECIMATE, blocks, parameters


def _has_small_cells(size: Size, grid: Size) -> bool:
    """Whether even the last cell, which takes the remainder, needs no cutting into pieces."""
    return sum(divmod(size[0], grid[0])) <= _PIECE and sum(divmod(size[1], grid[1])) <= _PIECE


def _pool(queue: Queue, reduction: int, source: Array, target: Array) -> None:
    (width, height), (columns, rows) = size, grid = size_of(source), size_of(target)
    (cell_width, spare_x), (cell_height, spare_y) = divmod(width, columns), divmod(height, rows)
    if _has_small_cells(size, grid):
        run(queue, _pool_small_cells, (reduction,), source, target)
    elif spare_x or spare_y:
        # Only cells of one size can be cut into pieces, so the last ones are pooled apart.
        axis, cells, length = ("x", columns, cell_width) if spare_x else ("y", rows, cell_height)
        last = cells - 1
        for pixels, own in (
            (slice(last * length), slice(last)),
            (slice(last * length, None), slice(last, None)),
        ):
            _pool(queue, reduction, crop(source, **{axis: pixels}), crop(target, **{axis: own}))
    else:
        settings = reduction, (cell_width, cell_height)
        across, down = -(-cell_width // _PIECE), -(-cell_height // _PIECE)
        totals = np.dtype(np.float32 if source.dtype.kind == "f" else np.int32)
        pieces = queue.temporary(resized_shape(source, (columns * across, rows * down)), totals)
        run(queue, _filter, (_POOL_PIECES, *settings), source, pieces)
        run(queue, _combine_pieces, (*settings, across * down), pieces, target)


def _pool_small_cells(reduction: int, source: Array, target: Array) -> Launch:
    (width, height), (columns, rows) = size_of(source), size_of(target)
    if (width, height) != (2 * columns, 2 * rows):
        return _filter(_POOL_CELLS, reduction, (width // columns, height // rows), source, target)
    images, _, _, channels = nhwc(target.shape)
    samples = math.lcm(_HALVING_BYTES // target.dtype.itemsize, channels)  # for each thread
    threads = images * rows * -(-columns * channels // samples)
    parameters = _POOL_2X2.parameters.pack_in_order(tensor(source), tensor(target), reduction, 1, 4)
    return _POOL_2X2, -(-threads // _THREADS), parameters


def _filter(kernel: Kernel, reduction: int, cell: Size, source: Array, target: Array) -> Launch:
    footprint = _cells if kernel is _POOL_CELLS else _pieces
    job, tiles = plan_filter(footprint, source, target, cell=cell)
    return kernel, tiles, kernel.parameters.pack_in_order(job, reduction)


def _combine_pieces(reduction: int, cell: Size, count: int, pieces: Array, target: Array) -> Launch:
    shares = min(1 << (count // 8).bit_length(), _MOST_SHARES)
    parameters = _COMBINE_PIECES.parameters.pack_in_order(
        tensor(pieces), tensor(target), reduction, shares, cell[0] * cell[1]
    )
    return _COMBINE_PIECES, -(-target.size * shares // _MOST_SHARES), parameters


def _cells(source: float, target: int) -> Spacing:
    cell, spare = divmod(source, target)
    return cell, (cell + spare) / 2, 0


def _pieces(source: float, target: int) -> Spacing:
    longest = min(source - target + 1, _PIECE)
    return longest, longest / 2, 0
