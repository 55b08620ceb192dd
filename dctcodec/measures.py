"""How far apart two images are: MSE, PSNR and SSIM."""

from __future__ import annotations

import math
from typing import Any, Literal, overload

import numpy as np

from dctcodec.arrays import Array, address, on_device
from dctcodec.backends import Kernel, choose
from dctcodec.checks import common_mode, refuse_file
from dctcodec.squared_errors import NOT_FINITE, SUM_TYPES, Breakdown, Values, mean_error
from dctcodec.structs import constant
from dctcodec.tensors import as_native_samples, nhwc, tensor

_SIMILARITY = Kernel("ssim", "similarity", "Similarity")
_WINDOW = constant("SSIM_WINDOW")
_TILE = constant("SSIM_TILE")

_RANGES: dict[np.dtype[Any], int] = {np.dtype(np.uint8): 255, np.dtype(np.uint16): 65535}
# The axes of SSIM's (images, rows, columns, planes) that each breakdown sums over.
_SUMMED_AXES = {None: (0, 1, 2, 3), "channel": (0, 1, 2), "image": (1, 2, 3)}


@overload
def mse(
    a: Any, b: Any, mask: Any = ..., *, by: None = ..., luma: bool = ..., backend: str = ...
) -> float: ...
@overload
def mse(
    a: Any, b: Any, mask: Any = ..., *, by: Breakdown, luma: bool = ..., backend: str = ...
) -> Values: ...
def mse(
    a: Any,
    b: Any,
    mask: Any = None,
    *,
    by: Breakdown | None = None,
    luma: bool = False,
    backend: str = "auto",
) -> float | Values:
    """The mean squared difference of two HW, HWC or NHWC images of one shape and type.

    Only samples where `mask` is true count. `luma=True` compares the brightness of RGB images.
    The result is a float, or a NumPy array with a value for each "channel", "image" or 8x8
    "block" when `by` names one. Parts that the mask leaves out entirely are NaN.
    """
    a, b = _pair(a, b, by, luma)
    return mean_error(a, b, mask, by, luma, backend)


@overload
def psnr(
    a: Any,
    b: Any,
    data_range: float | None = ...,
    mask: Any = ...,
    *,
    by: None = ...,
    luma: bool = ...,
    backend: str = ...,
) -> float: ...
@overload
def psnr(
    a: Any,
    b: Any,
    data_range: float | None = ...,
    mask: Any = ...,
    *,
    by: Breakdown,
    luma: bool = ...,
    backend: str = ...,
) -> Values: ...
def psnr(
    a: Any,
    b: Any,
    data_range: float | None = None,
    mask: Any = None,
    *,
    by: Breakdown | None = None,
    luma: bool = False,
    backend: str = "auto",
) -> float | Values:
    """The peak signal-to-noise ratio in decibels: infinity for identical images.

    `data_range` is the distance from black to white: 255 for uint8 and 65535 for uint16 unless
    given, and required for other types. The other arguments are those of `mse`.
    """
    a, b = _pair(a, b, by, luma)
    peak = 20 * math.log10(_data_range(a, data_range))
    return mean_error(a, b, mask, by, luma, backend, peak)


@overload
def ssim(
    a: Any,
    b: Any,
    data_range: float | None = ...,
    *,
    by: None = ...,
    luma: bool = ...,
    backend: str = ...,
) -> float: ...
@overload
def ssim(
    a: Any,
    b: Any,
    data_range: float | None = ...,
    *,
    by: Literal["channel", "image"],
    luma: bool = ...,
    backend: str = ...,
) -> Values: ...
def ssim(
    a: Any,
    b: Any,
    data_range: float | None = None,
    *,
    by: Breakdown | None = None,
    luma: bool = False,
    backend: str = "auto",
) -> float | Values:
    """The structural similarity of Wang et al.: 1 for identical images.

    It is the mean over every channel and every 11x11 Gaussian window (sigma 1.5) that lies
    inside the image. The arguments are those of `psnr`, but `by` is "channel" or "image".
    """
    if by not in (None, "channel", "image"):
        raise ValueError(f'by must be None, "channel" or "image", not {by!r}')
    a, b = _pair(a, b, by, luma)
    scale = 1 / _data_range(a, data_range)
    images, height, width, channels = nhwc(a.shape)
    if min(height, width) < _WINDOW:
        raise ValueError(
            f"ssim needs at least {_WINDOW}x{_WINDOW} pixels, not {width}x{height}{_layout_hint(a)}"
        )
    rows, columns = height - _WINDOW + 1, width - _WINDOW + 1
    luma = bool(luma) and channels > 1
    grid = (images, -(-rows // _TILE), -(-columns // _TILE), 1 if luma else channels)
    with choose(backend, on_device(a, b)).queue() as queue:
        a, b = queue.read_all([a, b])
        sums = queue.empty(grid, np.dtype(np.float32))
        parameters = _SIMILARITY.parameters.pack_in_order(
            tensor(a), tensor(b), address(sums), scale, *grid[1:], luma
        )
        queue.run(_SIMILARITY, sums.size, parameters)
        tiles = queue.download(sums)
    if not np.isfinite(tiles).all():
        raise ValueError(NOT_FINITE)
    totals = tiles.sum(_SUMMED_AXES[by], np.float64)
    means: Values = totals / (images * rows * columns * grid[3] // totals.size)
    return means if by else float(means)


def _pair(first: Any, second: Any, by: Breakdown | None, luma: bool) -> tuple[Array, Array]:
    a, b = as_native_samples(first), as_native_samples(second)
    if a is not first or b is not second:
        _check_sources(first, second, luma)
        if a.ndim == b.ndim == 3 and (_lists_images(first) or _lists_images(second)):
            a, b = a[..., None], b[..., None]  # or grey images would pass for the rows of one
    if (shape := a.shape) != b.shape:
        raise ValueError(f"the images differ in shape: {shape} and {b.shape}")
    if a.dtype != b.dtype:
        raise TypeError(f"the images differ in type: {a.dtype} and {b.dtype}; convert one of them")
    if a.dtype not in SUM_TYPES:
        raise TypeError(f"images must be uint8, uint16, int16, float32 or float64, not {a.dtype}")
    if not 2 <= a.ndim <= 4 or 0 in shape:
        raise ValueError(f"images must be HW, HWC or NHWC and not empty, but have shape {shape}")
    if by not in (None, "channel", "image", "block"):
        raise ValueError(f'by must be None, "channel", "image" or "block", not {by!r}')
    if luma and nhwc(a.shape)[3] not in (1, 3):
        raise ValueError(
            f"luma=True needs grey or RGB images, not {shape[-1]} channels{_layout_hint(a)}"
        )
    return a, b


def _layout_hint(image: Array) -> str:
    """For an error about an array whose last axis is too long to be meant as its channels."""
    return (
        f": the shape is {image.shape} and channels come last, so transpose CHW, "
        "and add an axis to a batch of grey images"
    ) * (nhwc(image.shape)[3] > 4)


def _lists_images(given: Any) -> bool:
    return isinstance(given, list | tuple) and not isinstance(given[0], list | tuple)


def _check_sources(first: Any, second: Any, luma: bool) -> None:
    """What conversion to arrays hides: file names, and the colour spaces of Pillow images."""
    images = [
        image
        for given in (first, second)
        for image in (given if isinstance(given, list | tuple) else (given,))
    ]
    for image in images:
        refuse_file("a measure", image)
    if (mode := common_mode(*images)) in ("YCbCr", "HSV", "LAB") and luma:
        raise ValueError(f"luma=True needs grey or RGB images, not {mode}")


def _data_range(image: Array, given: float | None) -> float:
    if given is None:
        if image.dtype not in _RANGES:
            raise ValueError(f"{image.dtype} images need data_range=, such as 1.0 or 255")
        return _RANGES[image.dtype]
    if not isinstance(given, (int, float)) and np.ndim(given):
        raise TypeError("data_range must be one number: a mask goes in mask=")
    if not 0 < given < math.inf:
        raise ValueError(f"data_range must be positive and finite, not {given}")
    return float(given)
