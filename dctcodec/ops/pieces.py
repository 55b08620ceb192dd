"""Plans cu/pieces.h, which combines the pieces of windows that are too large for a thread block."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from dctcodec.arrays import Array, DeviceArray
from dctcodec.backends.plan import SCRATCH
from dctcodec.ops.images import Size, resized_shape
from dctcodec.structs import Struct, constant
from dctcodec.tensors import nhwc, tensor

LONGEST_PIECE = constant("POOL_PIECE")

_AXIS = Struct("PieceAxis")
_COMBINATION = Struct("Combination")
_MOST_SHARES = constant("MOST_SHARES")
_PIXELS_AT_ONCE = 175_000  # that a large GPU reads, a row of each piece


class PieceAxis(NamedTuple):
    pieces: int
    missing: int = 0
    cell: int = 1
    last_cell: int = 1


def tallest_piece(image: Array, is_exact: bool) -> int:
    """Pieces order an inexact sum, which must not depend on the batch or on the layout."""
    images, height, width, channels = nhwc(image.shape)
    pixels = height * width * (images * channels / 3 if is_exact else 1)
    return min(max(int(pixels / _PIXELS_AT_ONCE), 8), LONGEST_PIECE)


def scratch_totals(image: Array, size: Size, dtype: DTypeLike, offset: int = 0) -> DeviceArray:
    return DeviceArray(SCRATCH + offset, resized_shape(image, size), np.dtype(dtype))


def plan_combination(
    totals: Array, target: Array, x: PieceAxis, y: PieceAxis, first: int = 0
) -> tuple[bytes, int]:
    """A packed Combination whose tiles are numbered from `first`, and how many it has."""
    shares = min(1 << (x.pieces * y.pieces // 8).bit_length(), _MOST_SHARES)
    axes = _AXIS.pack_in_order(*x), _AXIS.pack_in_order(*y)
    job = _COMBINATION.pack_in_order(tensor(totals), tensor(target), *axes, shares, first)
    return job, -(-target.size * shares // _MOST_SHARES)
