"""Colour conversion and chroma sampling, with the codec's arithmetic."""

from __future__ import annotations

from collections.abc import Sequence
from operator import index
from typing import Any

import numpy as np

from dctcodec.arrays import Array
from dctcodec.codec.recipe import as_factors
from dctcodec.stages.arguments import plane_samples, samples
from dctcodec.stages.grid import COPY_PLANES, Stage, pixels, tile_kernel, whole_planes

type Subsampling = str | int | None

_CONVERT = tile_kernel("convert_colour_tiles")
_TO_YCBCR = Stage(_CONVERT, pixels, pixels)
_TO_RGB = Stage(_CONVERT, pixels, pixels, inverse=True)
_DOWNSAMPLE = Stage(tile_kernel("downsample_tiles"), whole_planes)
_UPSAMPLE = Stage(tile_kernel("upsample_tiles"), whole_planes)


def rgb_to_ycbcr(image: Any, *, backend: str = "auto") -> Array:
    """Converts uint8 (..., height, width, 3) to JPEG's full-range luma and chroma.

    >>> rgb_to_ycbcr(np.uint8([[[255, 0, 0]]]))
    array([[[ 76,  85, 255]]], dtype=uint8)
    """
    x = _pixels(image)
    return _TO_YCBCR(x, x.shape, x.dtype, backend)


def ycbcr_to_rgb(image: Any, *, backend: str = "auto") -> Array:
    """The inverse of `rgb_to_ycbcr`. As in a decoder, colours outside RGB's range are clamped."""
    x = _pixels(image)
    return _TO_RGB(x, x.shape, x.dtype, backend)


def downsample(plane: Any, subsampling: Subsampling = "4:2:0", *, backend: str = "auto") -> Array:
    """Averages uint8 (..., height, width) over cells of 2x2, or 2x1 for "4:2:2". Sizes round up."""
    x, cell = _planes(plane), cell_of(subsampling)
    stage = COPY_PLANES if cell == (1, 1) else _DOWNSAMPLE
    return stage(x, _sampled(x.shape, cell), x.dtype, backend, cell=cell)


def upsample(
    plane: Any,
    subsampling: Subsampling = "4:2:0",
    shape: Sequence[int] | None = None,
    *,
    backend: str = "auto",
) -> Array:
    """Enlarges uint8 (..., height, width) with the decoder's triangle filter.

    `shape` is the (height, width) before `downsample`, which matters where a side was odd.
    """
    x, cell = _planes(plane), cell_of(subsampling)
    *leading, height, width = x.shape
    shape = (height * cell[1], width * cell[0]) if shape is None else tuple(map(index, shape))
    if len(shape) < 2 or min(shape) < 0 or _sampled(shape, cell) not in (x.shape, x.shape[-2:]):
        raise ValueError(f"{x.shape} is not what {subsampling} makes of (height, width) {shape}")
    stage = COPY_PLANES if cell == (1, 1) else _UPSAMPLE
    return stage(x, (*leading, *shape[-2:]), x.dtype, backend, cell=cell)


def cell_of(subsampling: Subsampling) -> tuple[int, int]:
    """The (width, height) of a chroma sample."""
    return as_factors(subsampling) or (2, 2)


def _sampled(shape: tuple[int, ...], cell: tuple[int, int]) -> tuple[int, ...]:
    return (*shape[:-2], -(-shape[-2] // cell[1]), -(-shape[-1] // cell[0]))


def _bytes(x: Array) -> Array:
    if x.dtype != np.uint8:
        raise TypeError(f"samples must be uint8, not {x.dtype}: scale them to 0..255 and convert")
    return x


def _pixels(image: Any) -> Array:
    x = _bytes(samples(image))
    if x.ndim < 3 or x.shape[-1] != 3:
        raise ValueError(f"the image must have shape (..., height, width, 3), not {x.shape}")
    return x


def _planes(plane: Any) -> Array:
    return _bytes(plane_samples(plane))
