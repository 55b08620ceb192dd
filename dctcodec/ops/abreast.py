"""Plans cu/abreast.h, which puts narrow images of a batch side by side."""

from __future__ import annotations

from typing import NamedTuple

from dctcodec.arrays import Array
from dctcodec.ops.images import close_pixel_stride
from dctcodec.structs import Struct
from dctcodec.tensors import nhwc

_ABREAST = Struct("Abreast")
_MOST_IMAGES = 32  # a lane of a warp for each
_LARGEST_GROUP = 1 << 30  # in bytes of the target, which a thread counts in 32 bits


class Abreast(NamedTuple):
    images: int
    pitch: int

    def pack(self) -> bytes:
        return _ABREAST.pack_in_order(*self)


ALONE = Abreast(1, 0)


def plan_abreast(source: Array, target: Array, most: int, room: int) -> Abreast:
    """Up to `most` images, with `room` bytes of shared memory for a row of each."""
    images, _, width, _ = nhwc(source.shape)
    if images < 2 or not (stride := abs(close_pixel_stride(source))):
        return ALONE
    least = width * stride + 15  # so that no two rows share a 16-byte word
    pitch = least + (source.strides[0] - least) % 16
    most = min(most, images, (room + 15) // pitch, _LARGEST_GROUP // target.strides[0])
    return Abreast(min(most, _MOST_IMAGES), pitch) if most > 1 else ALONE
