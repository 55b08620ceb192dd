"""Resizing images and displacement fields."""

from __future__ import annotations

import operator
import struct
from collections.abc import Sequence
from functools import partial
from typing import Any

from dctcodec.arrays import Array
from dctcodec.backends import Kernel, Queue
from dctcodec.backends.plan import Launch, Launches
from dctcodec.ops.abreast import ALONE, plan_abreast
from dctcodec.ops.downscale import plan_downscale
from dctcodec.ops.flat_windows import has_flat_windows, plan_flat_windows, plan_tall_windows
from dctcodec.ops.images import (
    Size,
    as_image,
    as_number,
    as_size,
    close_pixel_stride,
    look_up,
    size_of,
)
from dctcodec.ops.plans import Planner, make_resized
from dctcodec.ops.separable import Footprint, Margins, Spacing, antialiasing, plan_filter
from dctcodec.ops.strips import STRIP_SAMPLES, plan_strips
from dctcodec.ops.triangle_pieces import plan_triangle_pieces, suits_pieces
from dctcodec.structs import constant
from dctcodec.tensors import nhwc, tensor

_BILINEAR = Kernel("bilinear", "bilinear", "Bilinear")
_ABREAST = Kernel("bilinear", "bilinear_abreast", "Bilinear", cpu="bilinear")
_RESAMPLE = Kernel("resample", "resample", "FilterJob")
_RESAMPLE_BATCH = Kernel("resample", "resample_batch", "FilterBatch")

_PATCH_BYTES = constant("BILINEAR_PATCH_BYTES")
_ABREAST_ROOM = 2048  # bytes in a patch's row, so that it holds many
_MOST_PATCH_SAMPLE = 6  # in bytes, with its share of any gap, so that a patch holds two rows
_TALLEST_STEP = 1 << 16  # past this, adding rows one by one would lose a level of uint16


def resize(image: Any, size: Size, method: str = "bilinear", *, backend: str = "auto") -> Array:
    """The image at `size`, (width, height). Pixel centres are at half-integers.

    "bilinear" interpolates between the four nearest pixels. "supersample" averages four such
    samples, as video scalers do. "antialias" is a triangle filter as wide as the reduction,
    within one level of Pillow's BILINEAR, and is the one for thumbnails.

    >>> resize(np.uint8([[0, 100]]), (4, 1))
    array([[  0,  25,  75, 100]], dtype=uint8)
    """
    planner, image = look_up("method", method, _METHODS), as_image(image)
    return make_resized(planner, (), image, as_size(size), backend)


def upscale_field(field: Any, size: Size, scale: float, *, backend: str = "auto") -> Array:
    """A displacement field enlarged bilinearly to `size`, with its values multiplied by `scale`.

    >>> upscale_field(np.float32([[-1, 1]]), (4, 1), 2)
    array([[-2., -1.,  1.,  2.]], dtype=float32)
    """
    field = as_image(field, "the field")
    if nhwc(field.shape)[3] > 2:
        raise ValueError(f"the field must have 1 or 2 components, but has shape {field.shape}")
    # No position is more than half a sample outside, where mirroring is the same as clamping.
    gain = struct.pack("d", as_number(scale, "scale"))
    return make_resized(_bilinear, (), field, as_size(size), backend, gain)


def antialias_all(
    queue: Queue,
    sources: Sequence[Array],
    targets: Sequence[Array],
    margins: Sequence[Margins] = (),
) -> None:
    """Resizes each source into its target as method="antialias" does, in one launch.

    They are HW or HWC uint8 arrays in the queue's memory, with any sizes and strides, and each
    pair has the same number of channels.
    """
    jobs, tiles = [], 0
    margins = margins or [(0, 0)] * len(sources)
    for source, target, own in zip(sources, targets, margins, strict=True):
        job, count = plan_filter((antialiasing, antialiasing), source, target, tiles, margins=own)
        jobs.append(job)
        tiles += count
    if jobs:
        batch = _RESAMPLE_BATCH.parameters.pack_in_order(queue.upload(b"".join(jobs)), len(jobs))
        queue.run(_RESAMPLE_BATCH, tiles, batch)


def _bilinear(source: Array, target: Array) -> Launch:
    _, source_height, source_width, channels = nhwc(source.shape)
    _, height, width, _ = nhwc(target.shape)
    step_x, step_y = source_width / width, source_height / height
    # Over n steps, a patch holds under n * min(step, 2) + 3 pixels. A strip can start mid-pixel.
    columns = int(min(STRIP_SAMPLES // channels + 1, width) * min(step_x, 2)) + 3
    size, stride = source.dtype.itemsize, close_pixel_stride(source)
    is_close = 0 < stride <= min(4 * size, _MOST_PATCH_SAMPLE * channels)
    abreast = ALONE
    if is_close:
        abreast = plan_abreast(source, target, STRIP_SAMPLES // (width * channels), _ABREAST_ROOM)
    is_wide = is_close and (step_x <= 2 or abreast != ALONE)
    pixel = stride if is_wide else channels * size
    row = columns * pixel if abreast == ALONE else abreast.images * abreast.pitch
    pitch = (row + 30) // 16 * 16  # with room for any skew
    rows = int(max(_PATCH_BYTES // pitch - 2.001, 0) / min(step_y, 2)) + 1
    is_skewed = size == 1 and step_x <= 1 and width * channels % 4 != 0 and abreast == ALONE
    strips, blocks = plan_strips(target.shape, rows, abreast, is_skewed)
    parameters = _BILINEAR.parameters.pack_in_order(
        tensor(source), tensor(target), step_x, step_y, strips, pitch, pixel, is_wide, 1
    )
    return _BILINEAR if abreast == ALONE else _ABREAST, blocks, parameters


def _interpolate(source: Array, target: Array) -> Launch:
    step_x, step_y = map(operator.truediv, size_of(source), size_of(target))
    if 2 < step_x < 3.5 and 1 <= step_y < 3.5:  # a patch would skip too few pixels to gain by it
        return _resample(_neighbours, source, target)
    return _bilinear(source, target)


def _smooth(source: Array, target: Array) -> Launch | Launches:
    if suits_pieces(source, target):
        return plan_triangle_pieces(source, target)
    if has_flat_windows(source, target):
        return plan_flat_windows(source, target)
    if size_of(source)[1] > _TALLEST_STEP * size_of(target)[1]:
        return plan_tall_windows(source, target)
    return _resample(antialiasing, source, target)


def _resample(footprint: Footprint, source: Array, target: Array) -> Launch:
    if all(map(operator.le, size_of(source), size_of(target))):
        return _bilinear(source, target)  # which both filters then are
    if launch := plan_downscale(footprint, source, target):
        return launch
    job, tiles = plan_filter((footprint, footprint), source, target)
    return _RESAMPLE, tiles, job


def _neighbours(source: float, target: int) -> Spacing:
    return Spacing(source / target, 1, 0)


def _supersample(source: float, target: int) -> Spacing:
    step = source / target
    weight = min(max((step - 1) / 2, 0), 1)
    return Spacing(step, 1, weight / (0.5 + weight))


_METHODS: dict[str, Planner] = {
    "bilinear": _interpolate,
    "supersample": partial(_resample, _supersample),
    "antialias": _smooth,
}
