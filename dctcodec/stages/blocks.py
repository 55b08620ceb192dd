"""From a plane to 8x8 blocks, from blocks to the zig-zag order, and back."""

from __future__ import annotations

from collections.abc import Sequence
from operator import index
from typing import Any

import numpy as np

from dctcodec.arrays import Array
from dctcodec.jpeg.tables import ZIGZAG
from dctcodec.stages.arguments import plane_samples, samples
from dctcodec.stages.grid import COPY, Stage, blocks, planes, sequences, tile_kernel

_REORDER = tile_kernel("reorder_tiles")
_TILE = Stage(COPY, planes, blocks)
_UNTILE = Stage(COPY, blocks, planes)
_ZIGZAG = Stage(_REORDER, planes, sequences)
_UNZIGZAG = Stage(_REORDER, sequences, planes)
_POSITIONS = ZIGZAG.astype(np.int32).tobytes()
_RANKS = np.argsort(ZIGZAG).astype(np.int32).tobytes()


def tile(plane: Any, *, backend: str = "auto") -> Array:
    """Cuts (..., height, width) into (..., rows, columns, 8, 8), repeating the edges to fit.

    >>> tile(np.zeros((10, 20))).shape
    (2, 3, 8, 8)
    """
    x = plane_samples(plane)
    *leading, height, width = x.shape
    return _TILE(x, (*leading, -(-height // 8), -(-width // 8), 8, 8), x.dtype, backend)


def untile(blocks: Any, shape: Sequence[int] | None = None, *, backend: str = "auto") -> Array:
    """Joins (..., rows, columns, 8, 8) into planes, cropped to `shape`, (height, width).

    `shape` may also be the whole shape that `tile` was given. Without it, nothing is cropped.
    """
    x = samples(blocks)
    if x.ndim < 4 or x.shape[-2:] != (8, 8):
        raise ValueError(f"blocks must have shape (..., rows, columns, 8, 8), not {x.shape}")
    leading, (rows, columns) = x.shape[:-4], x.shape[-4:-2]
    shape = (8 * rows, 8 * columns) if shape is None else tuple(map(index, shape))
    tiled = [-(-side // 8) for side in shape[-2:] if side >= 0]
    if tiled != [rows, columns] or shape[:-2] not in ((), leading):
        raise ValueError(f"blocks of shape {x.shape} are not the tiles of (height, width) {shape}")
    return _UNTILE(x, (*leading, *shape[-2:]), x.dtype, backend)


def zigzag(blocks: Any, *, backend: str = "auto") -> Array:
    """Reads (..., 8, 8) into (..., 64) in JPEG's order, from low frequencies to high.

    >>> zigzag(np.arange(64).reshape(8, 8))[:6]
    array([ 0,  1,  8, 16,  9,  2])
    """
    x = samples(blocks)
    if x.shape[-2:] != (8, 8):
        raise ValueError(f"blocks must have shape (..., 8, 8), not {x.shape}")
    return _ZIGZAG(x, (*x.shape[:-2], 64), x.dtype, backend, table=_POSITIONS)


def unzigzag(sequences: Any, *, backend: str = "auto") -> Array:
    """The inverse of `zigzag`: (..., 64) to (..., 8, 8)."""
    x = samples(sequences)
    if x.shape[-1:] != (64,):
        raise ValueError(f"sequences must have shape (..., 64), not {x.shape}")
    return _UNZIGZAG(x, (*x.shape[:-1], 8, 8), x.dtype, backend, table=_RANKS)
