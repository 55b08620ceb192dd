"""Images whose channels are separate planes, as torch's are. They run as a batch of grey images."""

from __future__ import annotations

from typing import Any

import numpy as np

from dctcodec.arrays import Array, DeviceArray, Shape, address, packed_strides, view
from dctcodec.backends import Queue
from dctcodec.tensors import nhwc


def is_planar(image: Array) -> bool:
    if image.ndim == 2 or image.shape[-1] == 1:
        return False
    column, channel = image.strides[-2:]
    return column == image.dtype.itemsize and channel != 0 and has_even_planes(image)


def has_even_planes(image: Array) -> bool:
    """Whether one stride leads through every channel of every image."""
    images, _, _, channels = nhwc(image.shape)
    return images == 1 or image.strides[0] == channels * image.strides[-1]


def as_planes(image: Array) -> DeviceArray:
    images, height, width, channels = nhwc(image.shape)
    row, column, channel = image.strides[-3:]
    shape, strides = (images * channels, height, width, 1), (channel, row, column, column)
    return DeviceArray(address(image), shape, image.dtype, strides)


def result_strides(source: Array, shape: Shape, dtype: np.dtype[Any]) -> Shape:
    """A result has no gaps, and is planar if its source is."""
    if not is_planar(source):
        return packed_strides(shape, dtype.itemsize)
    *batch, channel, row, column = packed_strides(
        (*shape[:-3], shape[-1], *shape[-3:-1]), dtype.itemsize
    )
    return *batch, row, column, channel


def empty_result(queue: Queue, source: Array, shape: Shape, dtype: np.dtype[Any]) -> Array:
    result = queue.empty(shape, dtype)
    if not is_planar(source):
        return result
    return view(result, 0, shape, dtype, result_strides(source, shape, dtype))
