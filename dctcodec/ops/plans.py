"""Plans a stage once for each geometry: planning takes longer than a small image's kernel."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from dctcodec.arrays import Array, DeviceArray, Geometry, Shape, address, on_device
from dctcodec.backends import Kernel, Queue, choose, cuda_backend
from dctcodec.backends.plan import NOWHERE, Plan
from dctcodec.tensors import deliver, remembered

type Launch = tuple[Kernel, int, bytes]  # the arguments of Queue.run
type Planner = Callable[..., Launch]  # takes some settings, then the inputs, then the target
type Settings = tuple[Hashable, ...]


@remembered
def _plan(planner: Planner, settings: Settings, *arrays: Geometry) -> Plan:
    unplaced = [DeviceArray(NOWHERE, shape, dtype, strides) for shape, strides, dtype in arrays]
    return Plan(*planner(*settings, *unplaced), unplaced)


def run(queue: Queue, planner: Planner, settings: Settings, *arrays: Array) -> None:
    """Runs a stage on its inputs and its target, which are in the queue's memory."""
    plan = _plan(planner, settings, *[(x.shape, x.strides, x.dtype) for x in arrays])
    if plan.blocks:
        queue.run(plan.kernel, plan.blocks, plan.parameters([address(x) for x in arrays]))


def make(
    planner: Planner,
    settings: Settings,
    shape: Shape,
    dtype: np.dtype[Any],
    backend: str,
    a: Array,
    b: Array | None = None,
) -> Array:
    """Runs a stage from one input or two into a new array, which is on the GPU if either is."""
    if type(a) is DeviceArray and backend in ("auto", "cuda"):
        first, target = (a.shape, a.strides, a.dtype), (shape, (), dtype)
        if b is None:
            return cuda_backend().make(_plan(planner, settings, first, target), [a.address])
        if type(b) is DeviceArray:
            plan = _plan(planner, settings, first, (b.shape, b.strides, b.dtype), target)
            return cuda_backend().make(plan, [a.address, b.address])
    on_gpu = on_device(a, b)
    with choose(backend, on_gpu).queue() as queue:
        result = queue.empty(shape, dtype)
        run(queue, planner, settings, *queue.read_all([a] if b is None else [a, b]), result)
        return deliver(queue, result, on_gpu)
