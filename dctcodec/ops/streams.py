"""Plans the tiles of cu/row_stream.cuh, whose rows a thread block reads from top to bottom."""

from __future__ import annotations

import math
from typing import NamedTuple

from dctcodec.arrays import Array
from dctcodec.ops.abreast import ALONE, Abreast
from dctcodec.ops.images import close_pixel_stride, size_of
from dctcodec.structs import Struct, constant
from dctcodec.tensors import nhwc, tensor

MULTIPROCESSORS = 132  # of a large GPU
SLOTS = constant("STREAM_SLOTS")

_WIDEST_PIXEL = 8  # in samples, gaps included
_JOB = Struct("FilterJob")


class Tiles(NamedTuple):
    """What a job decides about its tiles. Columns and rows are counted in windows."""

    axes: tuple[bytes, bytes]
    columns: int  # of each
    across: int
    height: int  # of them all
    most_rows: int
    abreast: Abreast = ALONE


def can_stream(source: Array, least_samples: int) -> bool:
    """Whether its pixels lie close together, in rows that span at least so many samples."""
    size, stride = source.dtype.itemsize, abs(close_pixel_stride(source))
    return stride <= _WIDEST_PIXEL * size and size_of(source)[0] * stride >= least_samples * size


def ring_pixels(source: Array, threads: int) -> int:
    """How many fit a row of the ring."""
    return threads * SLOTS * source.dtype.itemsize // abs(close_pixel_stride(source))


def plan_stream(
    source: Array, target: Array, tiles: Tiles, resident: float, first: int = 0
) -> tuple[bytes, int]:
    """A packed FilterJob whose tiles are numbered from `first`, and how many it has.

    The tiles are tall, since each takes time to start, and they fill whole waves of
    `resident` thread blocks on each multiprocessor.
    """
    axes, columns, across, height, most_rows, abreast = tiles
    groups = math.ceil(nhwc(source.shape)[0] / abreast.images)
    strips, wave = max(groups * across, 1), math.ceil(resident * MULTIPROCESSORS)
    waves = math.ceil(strips * math.ceil(height / most_rows) / wave)
    rows = math.ceil(height / (waves * wave // strips))
    down = math.ceil(height / rows)
    tensors = tensor(source), tensor(target)
    job = _JOB.pack_in_order(*tensors, *axes, abreast.pack(), columns, rows, across, down, first)
    return job, groups * across * down
