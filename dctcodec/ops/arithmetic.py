"""Arithmetic on each sample of one image or two."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from dctcodec.arrays import Array, DeviceArray, Geometry, as_array, geometry, is_array, on_device
from dctcodec.backends import Queue, choose, cuda_backend
from dctcodec.backends.plan import Plan, stand_in
from dctcodec.checks import common_mode
from dctcodec.ops.arithmetic_kernels import plan_elementwise
from dctcodec.ops.decimation import copy_packed
from dctcodec.ops.images import NUMBERS, as_image, as_number, as_sample_type, look_up
from dctcodec.ops.planes import empty_result
from dctcodec.ops.plans import GPU_BACKENDS, make, plan_for, run
from dctcodec.structs import Struct, enumeration
from dctcodec.tensors import deliver, is_transposed, read_mask, spoils, transposed

_FORMULA = Struct("Formula")
_OPERATIONS = enumeration("Operation")
_UNARY = ("abs", "convert")


def elementwise(
    op: str,
    a: Any,
    b: Any = None,
    mask: Any = None,
    out: Any = None,
    *,
    scale: float = 1,
    offset: float = 0,
    dtype: Any = None,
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
    is_pair = type(a) is type(b) is DeviceArray
    if not is_pair:
        if hasattr(b, "getbands"):  # a Pillow image
            common_mode(a, b)
        a, b = as_image(a, "a"), b if b is None or isinstance(b, NUMBERS) else as_image(b, "b")
        is_pair = type(a) is type(b) is DeviceArray
    is_whole = mask is None and out is None
    if is_whole and backend in GPU_BACKENDS and (is_pair or (b is None and type(a) is DeviceArray)):
        other = (b.shape, b.strides, b.dtype) if is_pair else None
        try:
            ready = _check_whole(op, (a.shape, a.strides, a.dtype), other, scale, offset, dtype)
        except TypeError:
            ready = None  # an argument is wrong, and perhaps unhashable: _check names it
        if ready:
            return cuda_backend().make(ready[0], ready[1], (a, b) if is_pair else (a,))
    images, formula, result_type = _check(op, a, b, scale, offset, dtype)
    if is_whole and len(images) == 1 and not is_transposed(a):
        return make(plan_elementwise, (None,), a, a.shape, result_type, backend, formula)
    mask = None if mask is None else as_array(mask)
    given = None if out is None else _as_out(out, a, dtype)
    on_gpu = on_device(*images, mask, given)
    with choose(backend, on_gpu).queue() as queue:
        operands = queue.read_all(images) + ([] if mask is None else [read_mask(queue, mask, a)])
        if given is None:
            target = _empty_like(queue, operands[0], result_type)
        else:
            target = queue.read(given)
            operands = [_apart_from(queue, image, target) for image in operands]
        outside = None if mask is None else "zero" if given is None else "kept"
        arrays = [*operands, target]
        seen = map(transposed, arrays) if is_transposed(target) else arrays
        run(queue, plan_elementwise, (outside,), *seen, ending=formula)
        result = deliver(queue, target, on_gpu if given is None else on_device(given))
    if isinstance(given, np.ndarray) and result is not given:
        np.copyto(given, result)
    return result if out is None else out


@lru_cache(256, typed=True)
def _check_whole(
    op: str, a: Geometry, b: Geometry | None, scale: Any, offset: Any, dtype: Any
) -> tuple[Plan, bytes] | None:
    """Remembers the checks too, which are a large part of a call on GPU images."""
    images, formula, result_type = _check(op, stand_in(a), b and stand_in(b), scale, offset, dtype)
    if not scale:
        return None  # the cache cannot tell 0.0 from -0.0
    if is_transposed(images[0]):
        return None  # its result is laid out by _empty_like
    plan = plan_for(plan_elementwise, (None,), *map(geometry, images), (a[0], (), result_type))
    return plan, formula


def _check(
    op: str, a: Array, b: Any, scale: Any, offset: Any, dtype: DTypeLike | None
) -> tuple[list[Array], bytes, np.dtype[Any]]:
    """The operands that are images, the packed Formula, and the type of the result."""
    operation = look_up("op", op, _OPERATIONS)
    images, number = [as_image(a, "a")], 0.0
    if op in _UNARY:
        if b is not None:
            raise TypeError(f"{op!r} takes one image, so b must be None")
    elif b is None:
        raise TypeError(f"{op!r} needs b, an image or a number")
    elif isinstance(b, NUMBERS):
        number = as_number(b, "b")
    elif b.shape != a.shape:
        raise ValueError(f"a and b must have one shape, not {a.shape} and {b.shape}")
    elif b.dtype != a.dtype:
        raise TypeError(
            f"a and b must have one type, not {a.dtype} and {b.dtype}: "
            'change one with elementwise("convert", image, dtype=...)'
        )
    else:
        images.append(b)
    # Adding -0.0 changes nothing, whereas adding 0.0 turns -0.0 into 0.0.
    scale, offset = as_number(scale, "scale"), as_number(offset, "offset") or -0.0
    formula = _FORMULA.pack_in_order(operation, number, scale, offset)
    return images, formula, a.dtype if dtype is None else as_sample_type(dtype, "dtype")


def _as_out(out: Any, a: Array, dtype: DTypeLike | None) -> Array:
    if not is_array(out):
        raise TypeError(f"out must be a NumPy or GPU array, not {type(out).__name__}")
    as_sample_type((image := as_array(out)).dtype, "out")  # a converted copy would not do
    if image.shape != a.shape:
        raise ValueError(f"out must have the shape of a, {a.shape}, not {image.shape}")
    if dtype is not None and np.dtype(dtype) != image.dtype:
        raise TypeError(f"dtype is {np.dtype(dtype)}, but out is {image.dtype}")
    if image.readonly if isinstance(image, DeviceArray) else not image.flags.writeable:
        raise ValueError("out is read-only")
    lengths = (n for n, stride in zip(image.shape, image.strides, strict=True) if not stride)
    if 0 in image.strides and image.size and max(lengths) > 1:
        raise ValueError("out is broadcast, so several results would share one place")
    return image


def _empty_like(queue: Queue, image: Array, dtype: np.dtype[Any]) -> Array:
    if is_transposed(image):
        return transposed(_empty_like(queue, transposed(image), dtype))
    return empty_result(queue, image, image.shape, dtype)


def _apart_from(queue: Queue, image: Array, target: Array) -> Array:
    """The image, or a copy if a result could overwrite one of its samples before that is read."""
    if not spoils(target, image):
        return image
    copy = queue.empty(image.shape, image.dtype)
    copy_packed(queue, image, copy)
    return copy
