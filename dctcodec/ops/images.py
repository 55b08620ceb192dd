"""What the operations accept."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from dctcodec.arrays import Array, DeviceArray, Shape
from dctcodec.tensors import as_native_samples, nhwc, remembered

type Size = tuple[int, int]

LONGEST_SIDE = 1 << 28  # the stages count a row's samples in 32 bits
NUMBERS = (int, float, np.integer, np.floating)
_WHOLE_NUMBERS = (int, np.integer)
_EVERY = slice(None)
_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_TYPES = {np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.float32)}


def as_image(value: Any, name: str = "the image") -> Array:
    image: Array = value
    if type(image) is not DeviceArray and (image := as_native_samples(value)).dtype.kind in "OSU":
        raise TypeError(f"{name} must be an array or a Pillow image, not {type(value).__name__}")
    _check_image(image.shape, image.dtype, name)
    return image


@remembered
def _check_image(shape: Shape, dtype: np.dtype[Any], name: str) -> None:
    if not 2 <= len(shape) <= 4:
        raise ValueError(f"{name} must be HW, HWC or NHWC, but has shape {shape}")
    as_sample_type(dtype, name)
    _, height, width, channels = nhwc(shape)
    if not 1 <= channels <= 4:
        raise ValueError(
            f"{name} must have 1 to 4 channels, but has shape {shape}: channels come last, "
            "so transpose CHW, and add an axis to a batch of grey images"
        )
    if not (0 < width <= LONGEST_SIDE and 0 < height <= LONGEST_SIDE):
        raise ValueError(f"{name} must have sides of 1 to {LONGEST_SIDE}, not {width}x{height}")


def as_sample_type(dtype: DTypeLike, name: str) -> np.dtype[Any]:
    dtype = np.dtype(dtype)
    if dtype not in _TYPES:
        raise TypeError(f"{name} must be uint8, uint16 or float32, not {dtype}")
    return dtype


def as_size(size: Any) -> Size:
    try:
        width, height = map(operator.index, size)
    except (TypeError, ValueError):
        raise TypeError(f"size must be two whole numbers, (width, height), not {size!r}") from None
    if not (0 < width <= LONGEST_SIDE and 0 < height <= LONGEST_SIDE):
        raise ValueError(f"size must have sides of 1 to {LONGEST_SIDE}, not {width}x{height}")
    return width, height


def as_number(value: Any, name: str) -> float:
    if not isinstance(value, NUMBERS):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if not abs(value if isinstance(value, int) else float(value)) <= _LARGEST_FLOAT:
        raise ValueError(f"{name} must be finite and fit float32, not {value}")
    return float(value)


def as_count(value: Any, name: str) -> int:
    if not isinstance(value, _WHOLE_NUMBERS):
        raise TypeError(f"{name} must be a whole number, not {type(value).__name__}")
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return int(value)


def look_up[Choice](name: str, key: str, choices: Mapping[str, Choice]) -> Choice:
    if not isinstance(key, str) or key not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {key!r}")
    return choices[key]


def size_of(image: Array) -> Size:
    shape = image.shape
    return (shape[2], shape[1]) if len(shape) == 4 else (shape[1], shape[0])


def close_pixel_stride(image: Array) -> int:
    """The bytes from each pixel to the next, or 0 unless a pixel's channels lie within as many."""
    size, channels = image.dtype.itemsize, nhwc(image.shape)[3]
    column = image.strides[1 + (image.ndim == 4)]
    channel = abs(image.strides[-1]) if channels > 1 else size
    return column if size <= channel and channels * channel <= abs(column) else 0


def forwards[A: Array](image: A, guide: Array) -> A:
    """Reverses the image's channels if the guide's run backwards, as in a BGR view."""
    return cast("A", image[..., ::-1]) if guide.ndim > 2 and guide.strides[-1] < 0 else image


def resized_shape(image: Array, size: Size) -> Shape:
    shape = image.shape
    return (shape[0], *size[::-1], shape[3]) if len(shape) == 4 else size[::-1] + shape[2:]


def crop(image: Array, x: slice = _EVERY, y: slice = _EVERY) -> Array:
    if not isinstance(image, DeviceArray):
        return image[:, y, x] if image.ndim == 4 else image[y, x]
    # Slicing a GPU array takes as long as the rest of a call.
    start, shape, strides = image.address, list(image.shape), list(image.strides)
    for axis, part in enumerate((y, x), len(shape) == 4):
        kept = range(shape[axis])[part]
        start += kept.start * strides[axis]
        shape[axis], strides[axis] = len(kept), kept.step * strides[axis]
    return DeviceArray(start, tuple(shape), image.dtype, tuple(strides), image.owner)
