"""Plans cu/downscale.cu, which filters faster than cu/resample.cu where it can be used."""

from __future__ import annotations

import math

from dctcodec.arrays import Array
from dctcodec.backends import Kernel
from dctcodec.ops.plans import Launch
from dctcodec.ops.separable import Footprint, pack_axis
from dctcodec.ops.streams import MOST_HELD, SLOTS, THREADS, can_stream, plan_stream, ring_pixels
from dctcodec.structs import constant
from dctcodec.tensors import nhwc

_DOWNSCALE = Kernel("downscale", "downscale", "FilterJob", cpu="resample")
_ROW_WEIGHTS = constant("DOWNSCALE_ROW_WEIGHTS")
_MOST_ROWS = constant("DOWNSCALE_MOST_ROWS")
_RESIDENT = constant("DOWNSCALE_RESIDENT")
_LONGEST_SIDE = 1 << 20  # past this, rounding could make a segment longer than its cell


def plan_downscale(footprint: Footprint, source: Array, target: Array) -> Launch | None:
    if not can_stream(source):
        return None
    _, source_height, source_width, channels = nhwc(source.shape)
    _, height, width, _ = nhwc(target.shape)
    x, y = footprint(source_width, width), footprint(source_height, height)
    cell_x, columns = _columns(x.step, channels)
    columns = min(columns, int((ring_pixels(source) - 1) / max(x.step, 1)) - 1)
    cell_y = math.ceil(y.step)
    most_rows = min(_ROW_WEIGHTS // cell_y - 1, _MOST_ROWS)
    if (
        min(x.step, y.step, columns, most_rows) < 1  # it enlarges, or a window is too large
        or y.step > 1.75 * y.width  # many rows are in no window, and are best not read
        or max(source_width, source_height) > _LONGEST_SIDE
    ):
        return None
    axes = pack_axis(x, cell_x, source_width, width), pack_axis(y, cell_y, source_height, height)
    across = math.ceil(width / columns)
    job, tiles = plan_stream(source, target, axes, columns, across, most_rows, _RESIDENT)
    return _DOWNSCALE, tiles, job


def _columns(step: float, channels: int) -> tuple[int, int]:
    """The room for a segment, and a tile's width. n pixels need n + 1 segments."""
    cell = max(math.ceil(step), 2)
    if cell <= MOST_HELD:
        return cell, THREADS // 32 * (SLOTS // cell * 32 // channels - 1)
    cell += cell % 4 == 0  # or the segments would start in too few banks of shared memory
    return cell, THREADS * SLOTS // (channels * cell) - 1
