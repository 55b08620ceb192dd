"""The memory of a slice's pictures. They share one allocation, and cross to the host together."""

from collections.abc import Sequence

import numpy as np

from dctcodec.arrays import Array, view
from dctcodec.backends import Queue
from dctcodec.jpeg.orientation import ORIENTATIONS

type Hwc = tuple[int, int, int]

_BYTE = np.dtype(np.uint8)


def as_stored(shown: Array, orientation: int) -> Array:
    """A view of an upright HWC picture, lying as the file stores it."""
    transposed, mirror_x, mirror_y = ORIENTATIONS[orientation]
    lying = shown.transpose(1, 0, 2) if transposed else shown
    return lying[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1]


class Canvas:
    def __init__(self, queue: Queue, shapes: Sequence[Hwc], planar: bool, kept: bool) -> None:
        """`kept` says that callers get this very memory."""
        self._queue, self._shapes, self._planar, self._kept = queue, shapes, planar, kept
        self._offsets, size = [], 0
        for height, width, channels in shapes:
            self._offsets.append(size)
            size += height * width * channels + 63 & -64
        self._memory = (queue.empty if kept else queue.temporary)((size,), _BYTE)
        self.pictures = [
            view(self._memory, at, (h, w, c), _BYTE, (w, 1, h * w) if planar else (w * c, c, 1))
            for at, (h, w, c) in zip(self._offsets, shapes, strict=True)
        ]

    def results(self) -> list[Array]:
        """The pictures as callers get them. They are complete after `wait`."""
        memory = self._memory if self._kept else self._queue.download(self._memory)
        results = []
        for at, (h, w, c), picture in zip(self._offsets, self._shapes, self.pictures, strict=True):
            if self._planar:
                picture = view(memory, at, (c, h, w), _BYTE, (h * w, w, 1))
            elif c == 1:
                picture = view(memory, at, (h, w), _BYTE, (w, 1))
            elif memory is not self._memory:
                picture = view(memory, at, (h, w, c), _BYTE, picture.strides)
            results.append(picture)
        return results
