"""Plans cu/downscale.cu, which filters faster than cu/resample.cu where it can be used."""

from __future__ import annotations

import math

from dctcodec.arrays import Array, geometry
from dctcodec.backends import Kernel
from dctcodec.ops.plans import Launch
from dctcodec.ops.separable import Footprint, pack_axis
from dctcodec.structs import constant
from dctcodec.tensors import has_packed_rows, nhwc, tensor

WAVE = 528  # thread blocks that a large GPU runs at once

_DOWNSCALE = Kernel("downscale", "downscale", "FilterJob")
_THREADS = constant("STREAM_THREADS")
_SLOTS = constant("STREAM_SLOTS")
_MOST_HELD = constant("DOWNSCALE_MOST_HELD")
_ROW_WEIGHTS = constant("DOWNSCALE_ROW_WEIGHTS")
_MOST_ROWS = constant("DOWNSCALE_MOST_ROWS")
_LEAST_SAMPLES = _THREADS * _SLOTS // 3  # in a row; fewer would leave most threads idle
_LONGEST_SIDE = 1 << 20  # past this, rounding could make a segment longer than its cell


def plan_downscale(footprint: Footprint, source: Array, target: Array) -> Launch | None:
    images, source_height, source_width, channels = nhwc(source.shape)
    _, height, width, _ = nhwc(target.shape)
    x, y = footprint(source_width, width), footprint(source_height, height)
    cell_x, columns = _columns(x[0], channels)
    cell_y = math.ceil(y[0])
    most_rows = min(_ROW_WEIGHTS // cell_y - 1, _MOST_ROWS)
    if (
        not has_packed_rows(*geometry(source))
        or min(x[0], y[0], columns, most_rows) < 1  # it enlarges, or a window is too large
        or y[0] > 2 * (y[1] + y[2])  # some rows are in no window, and are best not read
        or source_width * channels < _LEAST_SAMPLES
        or max(source_width, source_height) > _LONGEST_SIDE
    ):
        return None
    across = -(-width // columns)
    rows = _rows(height, most_rows, max(images * across, 1))
    down = -(-height // rows)
    axes = pack_axis(x, cell_x, source_width, width), pack_axis(y, cell_y, source_height, height)
    job = _DOWNSCALE.parameters.pack_in_order(
        tensor(source), tensor(target), *axes, columns, rows, across, down, 0
    )
    return _DOWNSCALE, images * across * down, job


def _columns(step: float, channels: int) -> tuple[int, int]:
    """The room for a segment, and a tile's width. n pixels need n + 1 segments."""
    cell = max(math.ceil(step), 2)
    if cell <= _MOST_HELD:
        return cell, _THREADS // 32 * (_SLOTS // cell * 32 // channels - 1)
    cell += cell % 4 == 0  # or the segments would start in too few banks of shared memory
    return cell, _THREADS * _SLOTS // (channels * cell) - 1


def _rows(height: int, most: int, strips: int) -> int:
    """A tile's height. Tiles are few, since each plans its weights, and they fill whole waves."""
    waves = math.ceil(strips * math.ceil(height / most) / WAVE)
    return math.ceil(height / (waves * WAVE // strips))
