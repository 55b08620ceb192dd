"""A digest of coefficient planes, to tell later whether they were edited.

A hash of the planes would take as long as decoding them, and would need a GPU's on the host. So
each row of blocks is first reduced, where it lies, to its squared distances from two rows of noise.
Those sums are exact on every backend. They always move if one coefficient changes. Several changes
cancel in one sum at most once in 30,000 times, and more rarely the larger they are.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from dctcodec.arrays import Array, packed_strides, view
from dctcodec.backends import Queue
from dctcodec.squared_errors import queued_error

# Noise stays this far from zero, or else it could lie midway between an old and a new value.
_GAP = 2048


def digest(queue: Queue, header: bytes, planes: Sequence[Array]) -> bytes:
    """The planes are int16 (rows, columns, 8, 8), in the queue's memory."""
    noise = queue.read(_noise(2 * 64 * max(plane.shape[1] for plane in planes)))
    result = hashlib.sha256(header)
    for plane, start in product(planes, (0, noise.nbytes // 2)):
        strides = 0, *packed_strides(plane.shape[1:], noise.dtype.itemsize)
        repeated = view(noise, start, plane.shape, noise.dtype, strides)
        result.update(np.asarray(queued_error(queue, plane, repeated, None, "image")).tobytes())
    return result.digest()


@lru_cache(16)
def _noise(count: int) -> NDArray[np.int16]:
    """A pickle may outlive this NumPy, whose random numbers can change."""
    bits = np.frombuffer(hashlib.shake_128().digest(2 * count), "<u2")
    return np.asarray(_GAP + bits % (2**16 - 2 * _GAP), np.int16)
