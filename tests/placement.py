"""Puts a test's arrays on either backend, strides and all, and guards what the stages write."""

from unittest.mock import patch

import numpy as np
import pytest

from dctcodec.arrays import DeviceArray, address, view
from dctcodec.backends import cpu_backend, cuda_backend

GUARD_BYTES = 256
GUARD_VALUE = 0xC3


def copy_to_device(array):
    """A GPU copy of all the memory that `array` is a view of, viewed in the same way."""
    from pycuda import driver

    base = array
    while isinstance(base.base, np.ndarray):
        base = base.base
    with cuda_backend().queue():
        owner = cuda_backend().memory.lend_device(cuda_backend().memory.device.take(base.nbytes))
        start = owner.memory[1]
        if base.size:
            driver.memcpy_htod_async(start, base.tobytes("A"), None)
        driver.Context.synchronize()
    start += address(array) - address(base)
    return DeviceArray(start, array.shape, array.dtype, array.strides, owner)


@pytest.fixture
def place(backend, monkeypatch):
    """A function that puts an array where the backend works.

    Meanwhile every array that the backend allocates lies between guard bands, which must be
    intact when the test ends.
    """
    put = copy_to_device if backend == "cuda" else np.asarray
    guarded = []

    def empty(queue, shape, dtype):
        size = int(np.prod(shape)) * dtype.itemsize
        guarded.append(put(np.full(size + 2 * GUARD_BYTES, GUARD_VALUE, np.uint8)))
        return view(guarded[-1], GUARD_BYTES, shape, dtype)

    def make(cuda, plan, *arguments):
        result = empty(None, plan.target.shape, plan.target.dtype)
        with patch.multiple(
            cuda.memory,
            take_for_result=lambda *_: (plan.room, result.address),
            lend_device=lambda _: result.owner,
        ):
            return unguarded_make(cuda, plan, *arguments)

    chosen = cuda_backend() if backend == "cuda" else cpu_backend()
    with chosen.queue() as queue:
        monkeypatch.setattr(type(queue), "empty", empty)
    if backend == "cuda":
        unguarded_make = type(chosen).make
        monkeypatch.setattr(type(chosen), "make", make)
    monkeypatch.setenv("DCTCODEC_BACKEND", backend)
    yield put
    for memory in map(np.asarray, guarded):
        assert (memory[:GUARD_BYTES] == GUARD_VALUE).all(), "a stage wrote before its output"
        assert (memory[-GUARD_BYTES:] == GUARD_VALUE).all(), "a stage wrote past its output"


def noise(shape, dtype=np.uint8, seed=0):
    """Random values over the whole of an integer type, or from 0 to 1."""
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return random.random(shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
