"""Plans cu/flat_windows.h, which antialiases when the width shrinks far more than the height."""

from __future__ import annotations

import math

import numpy as np

from dctcodec.arrays import Array, DeviceArray, address, geometry
from dctcodec.backends import Kernel
from dctcodec.backends.plan import Launch, Launches
from dctcodec.ops.images import forwards, size_of
from dctcodec.ops.pieces import scratch_totals
from dctcodec.ops.pixel_runs import runs_in, team_lanes
from dctcodec.ops.separable import antialiasing, pack_axis
from dctcodec.structs import constant
from dctcodec.tensors import has_packed_rows, nhwc, tensor, transposed

_ROWS = Kernel("flat_windows", "flat_rows", "FlatRows")
_COLUMNS = Kernel("flat_windows", "flat_columns", "FlatColumns")

_THREADS = constant("FLAT_THREADS")
_LINES = constant("FLAT_LINES")
_THREAD_COLUMNS = constant("FLAT_COLUMNS")
_WARP = constant("WARP")
_MOST_CHANNELS = 4
_LANE_RUNS = 4  # of a segment, which outweigh the tree
_ENOUGH_THREADS = 240_000  # for about two waves on a large GPU


def has_flat_windows(source: Array, target: Array) -> bool:
    """Only the sizes decide, since this filter adds in another order than the others."""
    (source_width, source_height), (width, height) = size_of(source), size_of(target)
    x, y = source_width / width, source_height / height
    return x > 7 + 5 * max(y, 1)  # about where it overtakes them on a GPU


def plan_flat_windows(source: Array, target: Array) -> Launch | Launches:
    source_height, (width, height) = size_of(source)[1], size_of(target)
    if height == source_height:
        return _plan_rows(source, target)
    narrowed = scratch_totals(source, (width, source_height), np.float32)
    launches = _plan_rows(source, narrowed), _plan_columns(narrowed, target)
    return Launches(launches, narrowed.nbytes)


def plan_tall_windows(source: Array, target: Array) -> Launches:
    """The same with the axes swapped."""
    shortened = scratch_totals(source, (size_of(source)[0], size_of(target)[1]), np.float32)
    down = _plan_rows(transposed(source), transposed(shortened))
    across = _plan_columns(_rows_as_columns(shortened), _rows_as_columns(target))
    return Launches([down, across], shortened.nbytes)


def _rows_as_columns(packed: Array) -> DeviceArray:
    images, height, width, channels = nhwc(packed.shape)
    return DeviceArray(address(packed), (images * height, width, 1, channels), packed.dtype)


def _plan_columns(source: Array, target: Array) -> Launch:
    source_height = size_of(source)[1]
    images, height, width, channels = nhwc(target.shape)
    y = pack_axis(antialiasing(source_height, height), 0, source_height, height)
    job = _COLUMNS.parameters.pack_in_order(tensor(source), tensor(target), y)
    threads = images * height * math.ceil(width * channels / _THREAD_COLUMNS)
    return _COLUMNS, math.ceil(threads / _THREADS), job


def _plan_rows(source: Array, target: Array) -> Launch:
    images, height, width, channels = nhwc(target.shape)
    source_width = size_of(source)[0]
    spacing = antialiasing(source_width, width)
    runs = runs_in(math.ceil(spacing.step), source)
    lanes = team_lanes(runs, runs // _LANE_RUNS, _WARP)
    teams, segments = _THREADS // lanes, images * (width + 1)
    loaded = channels if has_packed_rows(*geometry(source)) else _MOST_CHANNELS  # gaps count too
    most_rows = min(_LINES // (loaded * teams), height)
    rows = min(max(segments * height * lanes // _ENOUGH_THREADS, 1), most_rows)
    x = pack_axis(spacing, 1, source_width, width + 1)
    tensors = [tensor(forwards(image, source)) for image in (source, target)]
    job = _ROWS.parameters.pack_in_order(*tensors, x, lanes, rows)
    return _ROWS, math.ceil(segments * math.ceil(height / rows) / (teams - 1)), job
