"""Plans cu/triangle_pieces.h, which antialiases by large ratios."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dctcodec.arrays import Array
from dctcodec.backends import Kernel
from dctcodec.backends.plan import Launches
from dctcodec.ops.images import size_of
from dctcodec.ops.pieces import PieceAxis, plan_combination, scratch_totals, tallest_piece
from dctcodec.ops.separable import Spacing, pack_axis
from dctcodec.ops.streams import SLOTS, Tiles, can_stream, plan_stream, ring_pixels
from dctcodec.structs import constant
from dctcodec.tensors import nhwc

_STREAMING = Kernel("triangle_pieces", "stream_triangles", "FilterJob", cpu="triangle_pieces")
_IN_PLACE = Kernel("triangle_pieces", "triangle_pieces", "FilterJob")
_ADD_PIECES = Kernel("pieces", "add_pieces", "Combination")

_THREADS = constant("TRIANGLE_PIECE_THREADS")
_RESIDENT = constant("TRIANGLE_PIECE_RESIDENT")
_LEAST_STEP = 32
_WIDEST_PIECE = 48
_SOURCE_ROWS = 128  # the most that suit a tile


class _Axis(NamedTuple):
    packed: bytes
    step: float  # the length of a piece
    pieces: int
    totals: int
    combined: PieceAxis


def suits_pieces(source: Array, target: Array) -> bool:
    """Only the sizes decide, since the pieces add in another order than the other filters."""
    (source_width, source_height), (width, height) = size_of(source), size_of(target)
    x, y = source_width / width, source_height / height
    return min(x, y) >= _LEAST_STEP


def plan_triangle_pieces(source: Array, target: Array) -> Launches:
    longest = _WIDEST_PIECE, tallest_piece(source, is_exact=False)
    x, y = map(_cut, longest, size_of(source), size_of(target))
    totals = scratch_totals(source, (x.totals, y.totals), np.float32)
    channels, streams = nhwc(source.shape)[3], can_stream(source, 1)
    room = _THREADS * SLOTS // channels
    if streams:
        room = min(room, ring_pixels(source, _THREADS))
    columns = min(int((room - 1) / x.step), _THREADS // 2 // channels)
    across, most_rows = math.ceil(x.pieces / columns), int(_SOURCE_ROWS / y.step)
    tiles = Tiles((x.packed, y.packed), columns, across, y.pieces, most_rows)
    job, blocks = plan_stream(source, totals, tiles, _RESIDENT)
    combination, count = plan_combination(totals, target, x.combined, y.combined)
    weighing = _STREAMING if streams else _IN_PLACE, blocks, job
    return Launches([weighing, (_ADD_PIECES, count, combination)], totals.nbytes)


def _cut(longest: int, source: int, target: int) -> _Axis:
    segment = source / target
    parts = math.ceil(segment / longest)
    step, pieces, missing = segment / parts, target * parts + parts % 2, parts // 2
    packed = pack_axis(Spacing(step, segment, 0), parts, source, pieces)
    totals = 2 * (target * parts - missing)
    return _Axis(packed, step, pieces, totals, PieceAxis(2 * parts, missing))
