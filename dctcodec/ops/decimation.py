"""Keeping every n-th sample of an image."""

from __future__ import annotations

from typing import Any

from dctcodec.arrays import Array
from dctcodec.backends import Kernel, Queue
from dctcodec.backends.plan import Launch
from dctcodec.ops.images import LONGEST_SIDE, as_count, as_image, crop, resized_shape, size_of
from dctcodec.ops.plans import make, run
from dctcodec.ops.strips import STRIP_SAMPLES, plan_strips
from dctcodec.tensors import images_as_rows, is_transposed, nhwc, row_gap, tensor, transposed

_DECIMATE = Kernel("decimate", "decimate", "Decimation")
_MANY_IMAGES = 16  # for a thread to walk down


def decimate(image: Any, x: int = 2, y: int = 2, *, backend: str = "auto") -> Array:
    """Every `x`-th column of every `y`-th row, from the first. The size is rounded down.

    >>> decimate(np.uint8([[0, 1, 2, 3, 4]]), x=2, y=1)
    array([[0, 2]], dtype=uint8)
    """
    image, x, y = as_image(image), as_count(x, "x"), as_count(y, "y")
    width, height = size_of(image)
    if x > width or y > height:
        raise ValueError(f"decimating a {width}x{height} image by x={x}, y={y} leaves no pixels")
    if is_transposed(image):
        return transposed(decimate(transposed(image), y, x, backend=backend))
    shape = resized_shape(image, (width // x, height // y))
    return make(_decimate, (x, y), image, shape, image.dtype, backend)


def copy_packed(queue: Queue, source: Array, target: Array) -> None:
    """Copies a source with any strides to a packed target of its shape."""
    run(queue, _decimate, (1, 1), source, target)


def _decimate(x: int, y: int, source: Array, target: Array) -> Launch:
    images, height, width, channels = nhwc(target.shape)
    kept, skip = crop(source, slice(0, width * x, x), slice(0, height * y, y)), 0
    is_narrow = width * channels < STRIP_SAMPLES  # so that its rows would leave threads idle
    if is_narrow and images >= _MANY_IMAGES and height * width <= LONGEST_SIDE:
        kept, target, skip = images_as_rows(kept), images_as_rows(target), row_gap(kept)
    line = width if skip else size_of(target)[0]  # a CPU is quicker on one long line
    strips, blocks = plan_strips(target.shape)
    parameters = _DECIMATE.parameters.pack_in_order(
        tensor(kept), tensor(target), skip, line, strips
    )
    return _DECIMATE, blocks, parameters
