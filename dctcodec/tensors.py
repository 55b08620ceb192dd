"""Hands the toolkit's arrays to a stage, and its results back to the caller."""

from collections.abc import Sequence
from functools import lru_cache
from sys import byteorder
from typing import Any

import numpy as np

from dctcodec.arrays import Array, DeviceArray, Geometry, Shape, address, as_array, geometry
from dctcodec.backends import Queue
from dctcodec.structs import Struct, enumeration

_TENSOR = Struct("Tensor")
_LEAST_TRANSPOSED = 64  # rows; fewer would become very short ones
ELEMENT_TYPES = {np.dtype(name): value for name, value in enumeration("ElementType").items()}

# For plans that depend only on geometry: making one can take longer than a small image's kernel.
remembered = lru_cache(4096)


def as_samples(image: Any) -> Array:
    """`as_array`, unless that would give numbers that are not the image's samples."""
    if type(image) is DeviceArray:
        return image
    if isinstance(image, (list, tuple)):
        return _stacked(image)
    mode = getattr(image, "mode", None)
    if mode in ("P", "PA"):
        raise TypeError('a palette image holds indices, not colours: call its convert("RGB")')
    # Pillow opens a 16-bit PGM file as 32-bit.
    is_deep = mode == "I;16B" or (mode == "I" and image.format == "PPM")
    return np.asarray(image).astype(np.uint16) if is_deep else as_array(image)


def _stacked(items: Sequence[Any]) -> Array:
    """Images, each checked as one alone is, or else rows of numbers."""
    if not items or isinstance(items[0], (list, tuple)):
        return np.asarray(items)
    arrays = list(map(as_samples, items))
    shape, kind = arrays[0].shape, arrays[0].dtype.name
    for array in arrays:
        if array.shape != shape:
            raise ValueError(f"a list's images must have one shape, not {shape} and {array.shape}")
        if array.ndim > 1 and array.dtype.name != kind:  # each type has its own white
            raise TypeError(f"a list's images must have one type, not {kind} and {array.dtype}")
    return np.asarray(arrays)


def as_native_samples(image: Any) -> Array:
    """The same, in this machine's byte order. TIFF and FITS files give big-endian arrays."""
    array = as_samples(image)
    if isinstance(array, DeviceArray) or array.dtype.isnative:
        return array
    return array.astype(array.dtype.newbyteorder())


def tensor(array: Array) -> bytes:
    """The Tensor struct of an HW, HWC or NHWC array that is in a queue's memory."""
    return tensor_at(array, layout(array.shape, array.strides, array.dtype))


def tensor_at(array: Array, layout: bytes) -> bytes:
    """The Tensor struct of an array's memory under some layout."""
    return address(array).to_bytes(8, byteorder) + layout


@remembered
def layout(shape: Shape, strides: Shape, dtype: np.dtype[Any]) -> bytes:
    """All of a Tensor struct but its first field, the address."""
    if len(shape) == 2:
        shape, strides = (*shape, 1), (*strides, dtype.itemsize)
    if len(shape) == 3:
        shape, strides = (1, *shape), (0, *strides)
    return _TENSOR.pack_in_order(0, *shape, *strides, ELEMENT_TYPES[dtype])[8:]


def nhwc(shape: Shape) -> Shape:
    return (1, *shape, 1) if len(shape) == 2 else (1, *shape)[-4:]


def has_packed_rows(shape: Shape, strides: Shape, dtype: np.dtype[Any]) -> bool:
    channels, size = nhwc(shape)[3], dtype.itemsize
    column, channel = (strides[1], size) if len(shape) == 2 else strides[-2:]
    return column == channels * size and (channels == 1 or channel == size)


def is_transposed(image: Array) -> bool:
    """Whether memory runs down its columns, so that stages are quicker on `transposed(image)`."""
    strides = image.strides
    y = len(strides) == 4
    if not 0 < abs(strides[y]) < abs(strides[y + 1]):
        return False
    return image.shape[y] >= min(image.shape[y + 1], _LEAST_TRANSPOSED)


def transposed(image: Array) -> Array:
    return image.transpose((0, 2, 1, 3) if image.ndim == 4 else (1, 0, 2)[: image.ndim])


def row_gap(batch: Array) -> int:
    """The bytes from where a row of an NHWC array would go on, to where the next one starts."""
    return batch.strides[1] - batch.shape[2] * batch.strides[2]


def images_as_rows(batch: Array) -> DeviceArray:
    """An NHWC array as one image, with a long row for each of its own. It ignores `row_gap`."""
    images, height, width, channels = batch.shape
    shape, strides = (images, height * width, channels), (batch.strides[0], *batch.strides[2:])
    return DeviceArray(address(batch), shape, batch.dtype, strides)


def read_mask(queue: Queue, mask: Array, image: Array) -> Array:
    """A mask of pixels as bytes, repeated over the image's channels and batch."""
    if mask.dtype not in (np.bool_, np.uint8):
        raise TypeError(f"the mask must be bool or uint8, not {mask.dtype}; pass mask != 0")
    shape = nhwc(image.shape)
    batched = image.ndim == 4 and mask.shape in (shape[:3], (*shape[:3], 1))
    if not batched and mask.shape not in (shape[1:3], (*shape[1:3], 1)):
        wanted = f"{shape[1:3]} or {shape[:3]}" if image.ndim == 4 else shape[1:3]
        raise ValueError(f"the mask must have shape {wanted}, a value a pixel, not {mask.shape}")
    mask = queue.read(mask)
    strides = mask.strides if batched else (0, *mask.strides)
    return DeviceArray(address(mask), shape, np.dtype(np.uint8), (*strides[:3], 0))


def spoils(target: Array, source: Array) -> bool:
    """Whether writing a sample may change any of the source but the one in the same place."""
    first, second = (address(source), geometry(source)), (address(target), geometry(target))
    return first != second and _overlap(first, second)


@lru_cache(256)
def _overlap(*arrays: tuple[int, Geometry]) -> bool:
    """Whether two arrays may share a byte. Regions side by side in a plane do not."""
    first, second = (
        DeviceArray(start, shape, dtype, strides).unread()
        for start, (shape, strides, dtype) in arrays
    )
    return np.may_share_memory(first, second, max_work=1000)


def deliver(queue: Queue, result: Array, on_gpu: bool) -> Array:
    """A result where the caller wants it. It is complete once the queue is left."""
    return result if on_gpu else queue.download(result)
