"""How pooling's grid divides each axis, and how cells too large for one window are cut."""

from __future__ import annotations

import math
from dataclasses import dataclass

from dctcodec.arrays import Array
from dctcodec.ops.images import Size
from dctcodec.ops.separable import Spacing
from dctcodec.structs import constant
from dctcodec.tensors import nhwc

MOST_SHARES = constant("POOL_MOST_SHARES")

_PIECE = constant("POOL_PIECE")
_LEAST_AREA = 32  # of a cell, or its total would take much of the time that its samples do
_LONGEST_SHARE = 128  # in pieces, which one thread combines
_SAMPLES_AT_ONCE = 1 << 19  # that a large GPU reads, a row of each piece


@dataclass(frozen=True)
class Pieces:
    """One axis of cu/pool.h's Pieces, and their Footprint."""

    cell: int
    length: int

    @classmethod
    def up_to(cls, longest: int, cell: int) -> Pieces:
        return cls(cell, math.ceil(cell / math.ceil(cell / longest)))

    def count(self, pixels: int) -> int:
        cells, spare = divmod(pixels, self.cell)
        return cells * math.ceil(self.cell / self.length) + math.ceil(spare / self.length)

    def __call__(self, source: float, target: int) -> Spacing:
        return Spacing(self.length, self.length / 2, 0)


@dataclass(frozen=True)
class Cut:
    x: Pieces
    y: Pieces
    pieces: Size
    shares: int  # of a cell's pieces


def whole_cells(source: float, target: int) -> Spacing:
    """The Footprint of cu/pool.h's Cells."""
    cell, spare = divmod(source, target)
    return Spacing(cell, (cell + spare) / 2, 0)


def has_small_cells(size: Size, grid: Size) -> bool:
    """Whether even the last cell, which takes the remainder, needs no cutting into pieces."""
    return sum(divmod(size[0], grid[0])) <= _PIECE and sum(divmod(size[1], grid[1])) <= _PIECE


def cut_cells(image: Array, grid: Size) -> Cut | None:
    """None if the cells are small, or the last are so unlike the rest that they are best apart."""
    images, height, width, channels = nhwc(image.shape)
    if has_small_cells((width, height), grid):
        return None
    # The cut orders a sum of floats, which must not depend on the rest of the batch.
    samples = height * width * channels * (1 if image.dtype.kind == "f" else images)
    tallest = min(max(samples // _SAMPLES_AT_ONCE, 8), _PIECE)
    x, y = Pieces.up_to(_PIECE, width // grid[0]), Pieces.up_to(tallest, height // grid[1])
    in_cell = x.count(x.cell) * y.count(y.cell)
    in_last = x.count(x.cell + width % grid[0]) * y.count(y.cell + height % grid[1])
    shares = min(1 << (in_cell // 8).bit_length(), MOST_SHARES)
    if in_last > in_cell and (x.cell * y.cell < _LEAST_AREA or in_last > _LONGEST_SHARE * shares):
        return None
    return Cut(x, y, (x.count(width), y.count(height)), shares)
