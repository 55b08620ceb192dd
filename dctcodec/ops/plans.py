"""Plans a stage once for each geometry: planning takes longer than a small image's kernel."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from dctcodec.arrays import Array, DeviceArray, Geometry, Shape, address, geometry, on_device
from dctcodec.backends import Queue, choose, cuda_backend
from dctcodec.backends.plan import Launch, Launches, Plan, stand_in
from dctcodec.ops.images import LONGEST_SIDE, Size, resized_shape
from dctcodec.ops.planes import as_planes, empty_result, has_even_planes, is_planar, result_strides
from dctcodec.tensors import is_transposed, nhwc, remembered, transposed

type Planner = Callable[..., Launch | Launches]  # takes settings, then inputs, then the target
type Settings = tuple[Hashable, ...]

GPU_BACKENDS = "auto", "cuda"  # the names that go with GPU arrays


@remembered
def plan_for(planner: Planner, settings: Settings, *arrays: Geometry) -> Plan:
    """The arrays are the inputs and then the target, which is a new result if it has no strides."""
    # A row can take a thread block, and a launch has under 2**31.
    if (rows := max(math.prod(nhwc(array[0])[:2]) for array in arrays)) > LONGEST_SIDE:
        raise ValueError(f"a batch must have at most {LONGEST_SIDE} rows, not {rows}: split it")
    shape, strides, dtype = arrays[-1]
    inputs = [stand_in(array, number) for number, array in enumerate(arrays[:-1])]
    strides = strides or result_strides(inputs[0], shape, dtype)
    target = stand_in((shape, strides, dtype), len(inputs))
    seen = given = [*inputs, target]
    if is_planar(inputs[0]) and is_planar(target) and all(map(has_even_planes, given)):
        seen = list(map(as_planes, given))
    return Plan(planner(*settings, *seen), given)


def run(
    queue: Queue, planner: Planner, settings: Settings, *arrays: Array, ending: bytes = b""
) -> None:
    """Runs a stage on its inputs and its target, which are in the queue's memory."""
    plan = plan_for(planner, settings, *map(geometry, arrays))
    plan.run(queue, [*map(address, arrays)], ending)


def make(
    planner: Planner,
    settings: Settings,
    source: Array,
    shape: Shape,
    dtype: np.dtype[Any],
    backend: str,
    ending: bytes = b"",
) -> Array:
    """Runs a stage into a new array, which lives where the source does."""
    if isinstance(source, DeviceArray) and backend in GPU_BACKENDS:
        plan = plan_for(planner, settings, geometry(source), (shape, (), dtype))
        return cuda_backend().make(plan, ending, (source,))
    with choose(backend, on_device(source)).queue() as queue:
        source = queue.read(source)
        target = empty_result(queue, source, shape, dtype)
        run(queue, planner, settings, source, target, ending=ending)
        return queue.download(target)


def make_resized(
    planner: Planner,
    settings: Settings,
    image: Array,
    size: Size,
    backend: str,
    ending: bytes = b"",
) -> Array:
    """The same for a stage that changes only the size, and treats both axes alike."""
    if is_transposed(image):
        swapped = transposed(image), size[::-1]
        return transposed(make_resized(planner, settings, *swapped, backend, ending))
    return make(planner, settings, image, resized_shape(image, size), image.dtype, backend, ending)
