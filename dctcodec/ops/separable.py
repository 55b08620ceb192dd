"""Plans the jobs of cu/separable.h: filters that reduce a window to each target pixel."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

from dctcodec.arrays import Array
from dctcodec.backends import Kernel, Queue
from dctcodec.structs import Struct, constant
from dctcodec.tensors import nhwc, tensor

# From the source pixels for each target pixel to a FilterAxis's radius and spread.
Footprint: TypeAlias = Callable[[float], tuple[float, float]]

_AXIS = Struct("FilterAxis")
_JOB = Struct("FilterJob")
_TILE_SAMPLES = constant("FILTER_THREADS")
_TILE_ROWS = constant("FILTER_ROWS")
_CHUNK = constant("FILTER_CHUNK") - 15  # a tile starts reading at a multiple of 16


def run_filter(
    kernel: Kernel, footprint: Footprint, queue: Queue, source: Array, target: Array
) -> None:
    job, tiles = plan(footprint, source, target)
    queue.run(kernel, tiles, job)


def plan(footprint: Footprint, source: Array, target: Array, first: int = 0) -> tuple[bytes, int]:
    """A packed FilterJob whose tiles are numbered from `first`, and how many it has."""
    images, source_height, source_width, channels = nhwc(source)
    _, height, width, _ = nhwc(target)
    x, tile_width = _axis(footprint, source_width, width, channels)
    y, _ = _axis(footprint, source_height, height, channels)
    across, down = -(-width // tile_width), -(-height // _TILE_ROWS)
    job = _JOB.pack_in_order(tensor(source), tensor(target), x, y, tile_width, across, down, first)
    return job, images * across * down


@lru_cache(4096)
def _axis(footprint: Footprint, source: int, target: int, channels: int) -> tuple[bytes, int]:
    """A packed FilterAxis, and how many of its windows a tile can read in one chunk."""
    step = source / target
    radius, spread = footprint(step)
    windows = int((_CHUNK // channels - 2 * (radius + spread)) / step) + 1
    axis = _AXIS.pack_in_order(step, radius, spread, 1 / radius, source, target)
    return axis, max(1, min(windows, _TILE_SAMPLES // channels))
