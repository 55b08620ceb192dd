"""Shrinking images by whole numbers of pixels: decimating and pooling."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from dctcodec.arrays import Array
from dctcodec.backends import Kernel, Queue
from dctcodec.ops.images import (
    Size,
    as_count,
    as_image,
    as_size,
    crop,
    look_up,
    make_image,
    resized_shape,
    size_of,
)
from dctcodec.ops.separable import plan_filter
from dctcodec.ops.strips import plan_strips
from dctcodec.structs import constant, enumeration
from dctcodec.tensors import nhwc, tensor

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
    kept = crop(image, slice(0, width - x + 1, x), slice(0, height - y + 1, y))
    return make_image(copy_packed, kept, size_of(kept), backend)


def pool(image: Any, size: Size, reduce: str = "mean", *, backend: str = "auto") -> Array:
    """The "mean" or "max" of each cell of a grid of `size`, (width, height).

    A cell's sides are the image's divided by the grid's, rounded down. The last row and column of
    cells take the remainder.

    >>> pool(np.uint8([[0, 2, 4, 6, 8]]), (2, 1))
    array([[1, 6]], dtype=uint8)
    """
    stage = partial(_pool, look_up("reduce", reduce, _REDUCTIONS))
    image, size = as_image(image), as_size(size)
    width, height = size_of(image)
    if size[0] > width or size[1] > height:
        raise ValueError(
            f"pool cannot enlarge a {width}x{height} image to {size[0]}x{size[1]}: use resize"
        )
    return make_image(stage, image, size, backend)


def copy_packed(queue: Queue, source: Array, target: Array) -> None:
    """Copies a source with any strides to a packed target of its shape."""
    strips, blocks = plan_strips(target.shape)
    parameters = _DECIMATE.parameters.pack_in_order(tensor(source), tensor(target), strips)
    queue.run(_DECIMATE, blocks, parameters)


def _pool(reduction: int, queue: Queue, source: Array, target: Array) -> None:
    (width, height), (columns, rows) = size_of(source), size_of(target)
    (cell_width, spare_x), (cell_height, spare_y) = divmod(width, columns), divmod(height, rows)
    cell = cell_width, cell_height
    if (width, height) == (2 * columns, 2 * rows):
        _pool_2x2(reduction, queue, source, target)
    elif max(cell_width + spare_x, cell_height + spare_y) <= _PIECE:
        _filter(_POOL_CELLS, reduction, queue, source, target, cell)
    elif spare_x or spare_y:
        # Only cells of one size can be cut into pieces, so the last ones are pooled apart.
        axis, cells, length = ("x", columns, cell_width) if spare_x else ("y", rows, cell_height)
        last = cells - 1
        for pixels, own in (
            (slice(last * length), slice(last)),
            (slice(last * length, None), slice(last, None)),
        ):
            _pool(reduction, queue, crop(source, **{axis: pixels}), crop(target, **{axis: own}))
    else:
        _pool_in_pieces(reduction, queue, source, target, cell)


def _pool_2x2(reduction: int, queue: Queue, source: Array, target: Array) -> None:
    images, height, width, channels = nhwc(target.shape)
    run = math.lcm(_HALVING_BYTES // target.dtype.itemsize, channels)
    threads = images * height * -(-width * channels // run)
    parameters = _POOL_2X2.parameters.pack_in_order(tensor(source), tensor(target), reduction, 1, 4)
    queue.run(_POOL_2X2, -(-threads // _THREADS), parameters)


def _pool_in_pieces(reduction: int, queue: Queue, source: Array, target: Array, cell: Size) -> None:
    columns, rows = size_of(target)
    across, down = -(-cell[0] // _PIECE), -(-cell[1] // _PIECE)
    shares = min(1 << (across * down // 8).bit_length(), _MOST_SHARES)
    totals = np.dtype(np.float32 if source.dtype.kind == "f" else np.int32)
    pieces = queue.empty(resized_shape(source, (columns * across, rows * down)), totals)
    _filter(_POOL_PIECES, reduction, queue, source, pieces, cell)
    parameters = _COMBINE_PIECES.parameters.pack_in_order(
        tensor(pieces), tensor(target), reduction, shares, cell[0] * cell[1]
    )
    queue.run(_COMBINE_PIECES, -(-target.size * shares // _MOST_SHARES), parameters)


def _filter(
    kernel: Kernel, reduction: int, queue: Queue, source: Array, target: Array, cell: Size
) -> None:
    footprint = _cells if kernel is _POOL_CELLS else _pieces
    job, tiles = plan_filter(footprint, source, target, cell=cell)
    queue.run(kernel, tiles, kernel.parameters.pack_in_order(job, reduction))


def _cells(source: float, target: int) -> tuple[float, float, float]:
    cell, spare = divmod(source, target)
    return cell, (cell + spare) / 2, 0


def _pieces(source: float, target: int) -> tuple[float, float, float]:
    longest = min(source - target + 1, _PIECE)
    return longest, longest / 2, 0
