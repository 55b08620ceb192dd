"""Plans cu/flat_windows.h, which antialiases when the width shrinks far more than the height."""

from __future__ import annotations

import math

from dctcodec.arrays import Array
from dctcodec.backends import Kernel
from dctcodec.backends.plan import Launch
from dctcodec.ops.downscale import LONGEST_SEGMENTED, most_rows
from dctcodec.ops.images import size_of
from dctcodec.ops.separable import Spacing, pack_axis
from dctcodec.ops.streams import SLOTS, Tiles, can_stream, plan_stream, ring_pixels
from dctcodec.structs import constant
from dctcodec.tensors import nhwc

_STREAMING = Kernel("flat_windows", "stream_flat_windows", "FilterJob", cpu="flat_windows")
_IN_PLACE = Kernel("flat_windows", "flat_windows", "FilterJob")

_THREADS = constant("FLAT_THREADS")
_RESIDENT = constant("FLAT_RESIDENT")
_MOST_SAMPLES = _THREADS // constant("FLAT_ROWS")  # in a row of a tile, since a thread finishes one
_NARROWEST = 20  # a window of so few pieces leaves many threads idle
WIDEST_FLAT = _THREADS // 4 // 2 * SLOTS  # so that two segments of four channels fit a tile


def has_flat_windows(source: Array, target: Array) -> bool:
    """Only the sizes decide, since the pieces add in another order than the other filters."""
    (source_width, source_height), (width, height) = size_of(source), size_of(target)
    x, y = source_width / width, source_height / height
    is_short = max(source_width, source_height) <= LONGEST_SEGMENTED
    return is_short and x <= WIDEST_FLAT and 1 <= y < min((x - _NARROWEST) / 2, x / 4)


def plan_flat_windows(source: Array, target: Array) -> Launch:
    _, source_height, source_width, channels = nhwc(source.shape)
    width, height = size_of(target)
    x, y = source_width / width, source_height / height
    parts, cell_y = math.ceil(x / SLOTS), math.ceil(y)
    columns = min(_THREADS // channels // parts - 1, _MOST_SAMPLES // channels)
    in_ring = int((ring_pixels(source, _THREADS) - 1) / x) - 1 if can_stream(source, 1) else 0
    if in_ring > 0:
        columns = min(columns, in_ring)
    axes = (
        pack_axis(Spacing(x / parts, x, 0), parts, source_width, width),
        pack_axis(Spacing(y, y, 0), cell_y, source_height, height),
    )
    tiles = Tiles(axes, columns, math.ceil(width / columns), height, most_rows(cell_y))
    job, count = plan_stream(source, target, tiles, _RESIDENT)
    return _STREAMING if in_ring > 0 else _IN_PLACE, count, job
