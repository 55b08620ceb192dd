"""Plans the tiles of cu/row_stream.cuh, whose rows a thread block reads from top to bottom."""

from __future__ import annotations

import math

from dctcodec.arrays import Array, geometry
from dctcodec.structs import Struct, constant
from dctcodec.tensors import has_packed_rows, nhwc, tensor

MULTIPROCESSORS = 132  # of a large GPU
THREADS = constant("STREAM_THREADS")
SLOTS = constant("STREAM_SLOTS")
MOST_HELD = constant("STREAM_MOST_HELD")

_JOB = Struct("FilterJob")


def can_stream(source: Array) -> bool:
    """Whether its rows are packed, and long enough to keep a good part of the threads busy."""
    _, _, width, channels = nhwc(source.shape)
    return has_packed_rows(*geometry(source)) and 3 * width * channels >= THREADS * SLOTS


def plan_stream(
    source: Array,
    target: Array,
    axes: tuple[bytes, bytes],
    columns: int,
    across: int,
    most_rows: int,
    resident: int,
) -> tuple[bytes, int]:
    """A packed FilterJob with these axes, and how many tiles it has.

    The tiles are tall, since each takes time to start, and they fill whole waves of
    `resident` thread blocks on each multiprocessor.
    """
    images, height, _, _ = nhwc(target.shape)
    strips, wave = max(images * across, 1), resident * MULTIPROCESSORS
    waves = math.ceil(strips * math.ceil(height / most_rows) / wave)
    rows = math.ceil(height / (waves * wave // strips))
    down = math.ceil(height / rows)
    job = _JOB.pack_in_order(tensor(source), tensor(target), *axes, columns, rows, across, down, 0)
    return job, images * across * down
