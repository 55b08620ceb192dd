"""Hands the toolkit's arrays to a stage, and its results back to the caller."""

import numpy as np

from dctcodec.arrays import Array, address
from dctcodec.backends import Queue
from dctcodec.structs import Struct, enumeration

_TENSOR = Struct("Tensor")
_TYPES = {np.dtype(name): value for name, value in enumeration("ElementType").items()}


def tensor(array: Array) -> bytes:
    """The Tensor struct of an HW, HWC or NHWC array that is in a queue's memory."""
    shape, strides = array.shape, array.strides
    if len(shape) == 2:
        shape, strides = (*shape, 1), (*strides, array.dtype.itemsize)
    if len(shape) == 3:
        shape, strides = (1, *shape), (0, *strides)
    return _TENSOR.pack_in_order(address(array), *shape, *strides, _TYPES[array.dtype])


def deliver(queue: Queue, result: Array, on_gpu: bool) -> Array:
    """A result where the caller wants it. It is complete once the queue is left."""
    return result if on_gpu else queue.download(result)
