"""Plans the jobs of cu/separable.h: filters that reduce a window to each target pixel."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from dctcodec.arrays import Array, Shape
from dctcodec.ops.abreast import ALONE
from dctcodec.structs import Struct, constant
from dctcodec.tensors import nhwc, remembered, tensor


class Spacing(NamedTuple):
    """Where the windows of a FilterAxis lie."""

    step: float
    radius: float
    spread: float

    @property
    def width(self) -> float:
        return 2 * (self.radius + self.spread)

    def windows_in(self, pixels: int) -> int:
        return int((pixels - self.width) / self.step) + 1


type Footprint = Callable[[float, int], Spacing]  # from the source's length and the target's
type Footprints = tuple[Footprint, Footprint]  # in x and y

# In x and y, the part of the source's last pixel that is no picture; if negative, of its first.
type Margins = tuple[float, float]

ENOUGH_BLOCKS = 1400  # to keep a large GPU busy; more tiles would only repeat their planning

_AXIS = Struct("FilterAxis")
_JOB = Struct("FilterJob")
_TILE_SAMPLES = constant("FILTER_THREADS")
_ROWS = constant("FILTER_ROWS")
_MOST_ROWS = constant("FILTER_MOST_ROWS")
_CHUNK = constant("FILTER_CHUNK") - 15  # a tile starts reading at a multiple of 16


def antialiasing(source: float, target: int) -> Spacing:
    step = source / target
    return Spacing(step, max(step, 1), 0)


def plan_filter(
    footprints: Footprints,
    source: Array,
    target: Array,
    first: int = 0,
    cell: tuple[int, int] = (0, 0),
    margins: Margins = (0, 0),
) -> tuple[bytes, int]:
    """A packed FilterJob whose tiles are numbered from `first`, and how many it has."""
    fields, tiles = _plan_tiles(footprints, source.shape, target.shape, cell, margins)
    return _JOB.pack_in_order(tensor(source), tensor(target), *fields, first), tiles


def pack_axis(spacing: Spacing, cell: int, source: int, target: int, margin: float = 0) -> bytes:
    origin, slope = max(-margin, 0) - 0.5, 1 / spacing.radius
    return _AXIS.pack_in_order(origin, *spacing, slope, cell, source, target)


@remembered
def _plan_tiles(
    footprints: Footprints, source: Shape, target: Shape, cell: tuple[int, int], margins: Margins
) -> tuple[tuple[bytes | int, ...], int]:
    """A FilterJob's axes and tiling, and how many tiles that makes."""
    images, source_height, source_width, channels = nhwc(source)
    _, height, width, _ = nhwc(target)
    x, columns = _axis(footprints[0], source_width, width, channels, cell[0], margins[0])
    y, _ = _axis(footprints[1], source_height, height, channels, cell[1], margins[1])
    across = -(-width // columns)
    rounds = round(images * height * across / (_ROWS * ENOUGH_BLOCKS))
    rows = min(_ROWS * max(rounds, 1), _MOST_ROWS)
    down = -(-height // rows)
    return (x, y, ALONE.pack(), columns, rows, across, down), images * across * down


@remembered
def _axis(
    footprint: Footprint, source: int, target: int, channels: int, cell: int, margin: float
) -> tuple[bytes, int]:
    """A packed FilterAxis, and how many of its windows a tile can read in one chunk."""
    spacing = footprint(source - abs(margin), target)
    windows = spacing.windows_in(_CHUNK // channels)
    axis = pack_axis(spacing, cell, source, target, margin)
    return axis, max(1, min(windows, _TILE_SAMPLES // channels))
