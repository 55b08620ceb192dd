"""Measures a result against its reference, overall and in its worst 8x8 blocks."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import dctcodec as dc
from dctcodec.codec.images import Colour
from dctcodec.testing.inputs import Input, comparable, read_input

GRID = 8  # cells on a side: more would hide less, and make baselines longer

type Block = tuple[int, int]  # its row and column


@dataclass(frozen=True)
class Comparison:
    reference: Input
    result: Input
    pair: tuple[NDArray[Any], ...]  # their pixels, with the same channels and type
    data_range: float | None
    psnr: float
    blocks: NDArray[np.float64]  # the PSNR of each

    @property
    def worst_psnr(self) -> float:
        return float(self.blocks.min())

    @property
    def worst(self) -> Block:
        return self._worst_among(*map(np.arange, self.blocks.shape))

    @property
    def worst_by_cell(self) -> list[list[Block]]:
        """The worst block in each cell of a coarse grid, so that a busy part hides no other."""
        down, across = (np.array_split(np.arange(n), min(n, GRID)) for n in self.blocks.shape)
        return [[self._worst_among(rows, columns) for columns in across] for rows in down]

    def _worst_among(self, rows: NDArray[Any], columns: NDArray[Any]) -> Block:
        row, column = divmod(int(self.blocks[np.ix_(rows, columns)].argmin()), len(columns))
        return int(rows[row]), int(columns[column])

    def __str__(self) -> str:
        size = "" if self.result.size is None else f"; {self.result.size:,} bytes"
        if self.psnr == math.inf:
            return f"the pixels are identical{size}"
        x, y = corner(self.worst)
        return (
            f"PSNR {self.psnr:.3f} dB; the worst 8x8 block, at x={x}, y={y}, "
            f"has {self.worst_psnr:.3f} dB{size}"
        )


def corner(block: Block) -> tuple[int, int]:
    """The x and y of a block's top left pixel."""
    return 8 * block[1], 8 * block[0]


def compare(
    reference: Any, result: Any, data_range: float | None, background: Colour | None
) -> Comparison:
    __tracebackhide__ = True
    a = read_input(reference, "reference", background, data_range)
    b = read_input(result, "result", background, data_range)
    if a.pixels.shape[:2] != b.pixels.shape[:2]:
        sizes = [f"{each.pixels.shape[1]}x{each.pixels.shape[0]}" for each in (a, b)]
        raise AssertionError(f"the reference has {sizes[0]} pixels, but the result {sizes[1]}")
    x, y = comparable(a.pixels, b.pixels, data_range)
    if x.dtype == y.dtype == np.uint8 and (data_range or 0) > 256:
        raise ValueError(
            f"data_range is {data_range}, but both pictures were read at 8 bits: leave it out, "
            "or pass arrays with all their bits"
        )
    # On the CPU whatever DCTCODEC_BACKEND says: a test of something else must not start CUDA.
    psnr = dc.psnr(x, y, data_range, backend="cpu")
    blocks = dc.psnr(x, y, data_range, by="block", backend="cpu")
    return Comparison(a, b, (x, y), data_range, psnr, blocks)


def assert_psnr(
    a: Any,
    b: Any,
    at_least: float,
    *,
    block_at_least: float = -math.inf,
    data_range: float | None = None,
    background: Colour | None = None,
) -> None:
    """Fails unless the PSNR reaches `at_least` dB, and every 8x8 block's `block_at_least`.

    The reference `a` and the result `b` are arrays, Pillow images, paths or encoded bytes.
    `data_range` is that of `psnr`, and `background` is a colour to show through transparency.
    """
    __tracebackhide__ = True
    if math.isnan(at_least) or math.isnan(block_at_least):
        raise ValueError("the least PSNR must be a number, not NaN")
    found = compare(a, b, data_range, background)
    if found.psnr < at_least:
        raise AssertionError(f"the PSNR is below {at_least:g} dB\n{found}")
    if found.worst_psnr < block_at_least:
        raise AssertionError(f"a block's PSNR is below {block_at_least:g} dB\n{found}")
