"""Figures that compare labelled curves."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
_MARKERS = "os^Dv"


def rate_distortion(curves: Mapping[str, Sequence[ArrayLike]]) -> Figure:
    """PSNR against size. `curves` maps a label to two sequences: (bits per pixel, PSNR).

    Points of infinite PSNR are left out.
    """
    points = {}
    for label, curve in curves.items():
        shapes = [np.shape(values) for values in curve]
        if len(shapes) != 2 or shapes[0] != shapes[1] or len(shapes[0]) != 1:
            raise ValueError(f"{label!r} must be two equally long sequences: bits per pixel, PSNR")
        points[label] = curve
    figure, axes = _draw(points, markevery=1)
    axes.set(xlabel="bits per pixel", ylabel="PSNR (dB)", xlim=(0, None))
    return figure


def energy_compaction(transforms: Mapping[str, Any]) -> Figure:
    """How much energy is lost if each block keeps only the positions that hold most on average.

    `transforms` maps a label to the (..., 8, 8) coefficients of an orthonormal transform.
    """
    points = {}
    for label, given in transforms.items():
        blocks = np.abs(np.asarray(given) * 1.0)
        if blocks.shape[-2:] != (8, 8) or not blocks.any():
            raise ValueError(f"{label!r} must have shape (..., 8, 8), and not be all zero")
        rising = np.sort(np.square(blocks, dtype=float).reshape(-1, 64).sum(axis=0))
        lost = 100 * rising.cumsum()[-2::-1] / rising.sum()
        points[label] = np.arange(1, 64), lost
    figure, axes = _draw(points, markevery=6)
    axes.set(xlabel="coefficients kept, of 64", ylabel="energy lost (%)", xlim=(0, 64))
    axes.set_yscale("log")
    return figure


def _draw(curves: Mapping[str, Sequence[ArrayLike]], markevery: int) -> tuple[Figure, Axes]:
    if not curves:
        raise ValueError("there are no curves to draw")
    figure, axes = plt.subplots(figsize=(7, 4.5), layout="constrained")
    for (x, y), colour, marker in zip(curves.values(), cycle(_COLOURS), cycle(_MARKERS)):
        axes.plot(x, y, color=colour, marker=marker, markersize=4, markevery=markevery)
    # A label may be a file's name, in which _ and $ mean nothing.
    for text in axes.legend(axes.lines, map(str, curves), frameon=False).get_texts():
        text.set_parse_math(False)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
