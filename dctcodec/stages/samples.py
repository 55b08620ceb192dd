"""The small steps between the stages, for planes of uint8 on the host or the GPU."""

from __future__ import annotations

import numpy as np

from dctcodec.arrays import Array, view
from dctcodec.ops import elementwise, resize
from dctcodec.stages.blocks import tile, untile
from dctcodec.stages.quantisation import quantize

_UINT8, _UINT16 = np.dtype(np.uint8), np.dtype(np.uint16)


def copy_into(target: Array, plane: Array, backend: str) -> None:
    elementwise("convert", plane, out=target, backend=backend)


def widen(plane: Array, multiple: int, backend: str) -> Array:
    """Repeats the last column until the width is a multiple of `multiple`."""
    height, width = plane.shape
    if width % multiple == 0:
        return plane
    wide = resize(plane[:, -1:], (width + -width % multiple, height), backend=backend)
    copy_into(wide[:, :width], plane, backend)
    return wide


def centred_blocks(plane: Array, backend: str) -> Array:
    """A plane's blocks less 128, as int16."""
    centred = elementwise("subtract", plane, 128, dtype=np.float32, backend=backend)
    # Steps of 1 only change the type, to one that `elementwise` does not have.
    return quantize(tile(centred, backend=backend), np.ones((8, 8)), backend=backend)


def clamped_plane(blocks: Array, backend: str) -> Array:
    """The int32 blocks of the exact inverse transform, plus 128, as a plane of uint8."""
    x = untile(blocks, backend=backend)
    # `elementwise` has no signed integers. These fit 16 bits, so it reads their low halves,
    # and then does again those whose top byte says that they are negative.
    low, negative = view(x, 0, x.shape, _UINT16, x.strides), view(x, 3, x.shape, _UINT8, x.strides)
    plane: Array = elementwise("add", low, 128, dtype=_UINT8, backend=backend)
    elementwise("add", low, 128 - (1 << 16), mask=negative, out=plane, backend=backend)
    return plane
