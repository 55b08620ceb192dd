"""Figures of 8x8 blocks."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

import dctcodec as dc
from dctcodec.explain.symbols import coded_planes


def basis_patterns() -> Figure:
    """The 64 patterns of which every block is a sum."""
    patterns = np.asarray(dc.idct(np.eye(64).reshape(8, 8, 8, 8)))
    framed = np.pad(patterns, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=np.nan)
    figure, axes = plt.subplots(figsize=(6, 6), layout="constrained")
    sheet, extent = framed.swapaxes(1, 2).reshape(80, 80), (-0.5, 7.5, 7.5, -0.5)
    axes.imshow(sheet, "gray", vmin=-0.25, vmax=0.25, extent=extent, interpolation="nearest")
    axes.set(xlabel="horizontal frequency", ylabel="vertical frequency", frame_on=False)
    return figure


def block_journey(trip: dc.Roundtrip, row: int, column: int, plane: int = 0) -> Figure:
    """One block of a round trip at every stage. `plane` is 0 for Y, 1 for Cb and 2 for Cr."""
    if plane not in range(len(trip.blocks)):
        raise ValueError(f"plane must be from 0 to {len(trip.blocks) - 1}, not {plane!r}")
    rows, columns = trip.blocks[plane].shape[:2]
    if row not in range(rows) or column not in range(columns):
        raise ValueError(f"there is no block ({row}, {column}) in {rows} rows of {columns} columns")
    centred = np.asarray(trip.blocks[plane][row, column])
    coefficients = np.asarray(dc.dct(centred, exact=True)) / 8
    levels = np.asarray(trip.coefficients.planes[plane][row, column])
    decoded = np.asarray(dc.tile(trip.planes[plane])[row, column])
    bits = coded_planes(trip)[plane].bits[row, column]

    figure, grid = plt.subplots(2, 3, figsize=(11, 7.6), layout="constrained")
    _numbers(grid[0, 0], "1. Pixels", centred + 128, "gray")
    _numbers(grid[0, 1], "2. DCT of the pixels less 128", coefficients)
    _numbers(grid[0, 2], "3. Table of steps", trip.coefficients.qtables[plane], "gray_r")
    _numbers(grid[1, 0], f"4. Quantised: {bits} bits in the file", levels)
    _numbers(grid[1, 1], "5. Reconstruction", decoded, "gray")
    _numbers(grid[1, 2], "6. Error", decoded - (centred + 128))
    return figure


def _numbers(axes: Axes, title: str, values: NDArray[Any], greys: str | None = None) -> None:
    """A block's values, on greys from 0 to 255 or else on colours that show their signs."""
    most = 1.5 * max(1, np.abs(values).max())
    low, high = (0, 255) if greys else (-most, most)
    image = axes.imshow(values, greys or "PuOr_r", vmin=low, vmax=high, interpolation="nearest")
    dark = image.to_rgba(values)[..., :3].mean(axis=-1) < 0.47
    for (y, x), value in np.ndenumerate(values):
        ink = "white" if dark[y, x] else "black"
        axes.text(x, y, str(round(float(value))), ha="center", va="center", color=ink, size=9)
    axes.set(title=title, xticks=[], yticks=[])
