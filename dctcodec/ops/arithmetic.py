"""Arithmetic on each sample of one image or two."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from dctcodec.arrays import Array, DeviceArray, Shape, address, as_array, extent, on_device
from dctcodec.backends import Kernel, Queue, choose
from dctcodec.ops.images import LONGEST_SIDE, NUMBERS, as_image, as_number, as_sample_type, look_up
from dctcodec.ops.shrinking import copy_packed
from dctcodec.structs import constant, enumeration
from dctcodec.tensors import deliver, layout, nhwc, read_mask, remembered, tensor, tensor_at

type _Geometry = tuple[Shape, Shape, np.dtype[Any]]  # an array's shape, strides and type

_ELEMENTWISE = Kernel("elementwise", "elementwise", "Elementwise")

_OPERATIONS = enumeration("Operation")
_UNARY = ("abs", "convert")
_PIECE_BYTES = constant("ELEMENTWISE_PIECE_BYTES")
_PIECES_AT_ONCE = constant("ELEMENTWISE_THREADS") // 32


def elementwise(
    op: str,
    a: Any,
    b: Any = None,
    mask: Any = None,
    out: Any = None,
    *,
    scale: float = 1,
    offset: float = 0,
    dtype: DTypeLike | None = None,
    backend: str = "auto",
) -> Any:
    """op(a, b) * scale + offset for each sample, worked out in float32.

    "add", "subtract", "multiply", "absdiff", "squared_difference", "min" and "max" take `b`, a
    number or an image of the shape and type of `a`. "abs" and "convert", the identity, do not.
    The result has the type of `out`, or `dtype`, or that of `a`. Where `mask`, a value a pixel,
    is zero, `out` keeps its values, and a new result is zero. `out` may overlap the inputs.

    >>> elementwise("add", np.uint8([[1, 200]]), 100)
    array([[101, 255]], dtype=uint8)
    """
    operation = look_up("op", op, _OPERATIONS)
    a = as_image(a, "a")
    second, number = _second_operand(op, a, b)
    # Adding -0.0 changes nothing, whereas adding 0.0 turns -0.0 into 0.0.
    numbers = number, as_number(scale, "scale"), as_number(offset, "offset") or -0.0
    mask = None if mask is None else as_array(mask)
    given = None if out is None else _as_out(out, a, dtype)
    result_type = a.dtype if dtype is None else as_sample_type(dtype, "dtype")
    on_gpu = on_device(a, second, mask, given)
    with choose(backend, on_gpu).queue() as queue:
        target = queue.empty(a.shape, result_type) if given is None else queue.read(given)
        inputs = [
            queue.read(a),
            None if second is None else queue.read(second),
            None if mask is None else read_mask(queue, mask, a),
        ]
        if given is not None:
            inputs = [x if x is None else _apart_from(queue, x, target) for x in inputs]
        keeps = given is not None and mask is not None
        if a.shape[0]:
            _run(queue, inputs, target, operation, keeps, *numbers)
        result = deliver(queue, target, on_gpu if given is None else on_device(given))
    if isinstance(given, np.ndarray) and result is not given:
        np.copyto(given, result)
    return result if out is None else out


def _second_operand(op: str, a: Array, b: Any) -> tuple[Array | None, float]:
    """`b` as an image, or else as a number."""
    if op in _UNARY:
        if b is not None:
            raise TypeError(f"{op!r} takes one image, so b must be None")
        return None, 0
    if b is None:
        raise TypeError(f"{op!r} needs b, an image or a number")
    if isinstance(b, NUMBERS):
        return None, as_number(b, "b")
    image = as_image(b, "b")
    if image.shape != a.shape:
        raise ValueError(f"a and b must have one shape, not {a.shape} and {image.shape}")
    if image.dtype != a.dtype:
        raise TypeError(
            f"a and b must have one type, not {a.dtype} and {image.dtype}: "
            'change one with elementwise("convert", image, dtype=...)'
        )
    return image, 0


def _as_out(out: Any, a: Array, dtype: DTypeLike | None) -> Array:
    if not isinstance(out, np.ndarray) and not hasattr(out, "__cuda_array_interface__"):
        raise TypeError(f"out must be a NumPy or GPU array, not {type(out).__name__}")
    image = as_image(out, "out")
    if image.shape != a.shape:
        raise ValueError(f"out must have the shape of a, {a.shape}, not {image.shape}")
    if dtype is not None and np.dtype(dtype) != image.dtype:
        raise TypeError(f"dtype is {np.dtype(dtype)}, but out is {image.dtype}")
    if image.readonly if isinstance(image, DeviceArray) else not image.flags.writeable:
        raise ValueError("out is read-only")
    if image.size and any(n > 1 and not s for n, s in zip(image.shape, image.strides, strict=True)):
        raise ValueError("out is broadcast, so several results would share one place")
    return image


def _apart_from(queue: Queue, image: Array, target: Array) -> Array:
    """The image, or a copy if a result could overwrite one of its samples before that is read."""
    (start, end), (target_start, target_end) = _span(image), _span(target)
    if end <= target_start or target_end <= start or tensor(image) == tensor(target):
        return image
    copy = queue.empty(image.shape, image.dtype)
    copy_packed(queue, image, copy)
    return copy


def _span(array: Array) -> tuple[int, int]:
    before, size = extent(array)
    start = address(array) - before
    return start, start + size


def _run(queue: Queue, inputs: list[Array | None], target: Array, *settings: float) -> None:
    operands = [*inputs, target]
    layouts, blocks = _plan(*[x if x is None else (x.shape, x.strides, x.dtype) for x in operands])
    tensors = [b"" if x is None else tensor_at(x, layouts[i]) for i, x in enumerate(operands)]
    queue.run(_ELEMENTWISE, blocks, _ELEMENTWISE.parameters.pack_in_order(*tensors, *settings))


@remembered
def _plan(a: _Geometry, *others: _Geometry | None) -> tuple[tuple[bytes, ...], int]:
    """The layout of each operand, and the number of thread blocks."""
    operands = [a, *others]
    images, height, width, channels = nhwc(a[0])
    # One long row has no tails but the last, and no row that starts out of alignment.
    if images * height * width <= LONGEST_SIDE and all(_rows_adjoin(x) for x in operands if x):
        images, height, width = 1, 1, images * height * width
        operands = [x and _as_row(x, width, channels) for x in operands]
    pieces = images * height * -(-width * channels * a[2].itemsize // _PIECE_BYTES)
    return tuple(layout(*x) if x else b"" for x in operands), -(-pieces // _PIECES_AT_ONCE)


def _rows_adjoin(image: _Geometry) -> bool:
    """Whether each row of each image goes on where the one before it ends."""
    shape, strides, _ = image
    if len(shape) == 4:
        if shape[0] > 1 and strides[0] != shape[1] * strides[1]:
            return False
        shape, strides = shape[1:], strides[1:]
    return strides[0] == shape[1] * strides[1]


def _as_row(image: _Geometry, pixels: int, channels: int) -> _Geometry:
    shape, strides, dtype = image
    along_row = (strides[1], 0) if len(shape) == 2 else strides[-2:]
    return (1, pixels, channels), (0, *along_row), dtype
