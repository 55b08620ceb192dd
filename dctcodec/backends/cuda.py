"""The CUDA backend: PyCUDA runs the kernels in cu/ on the first visible GPU."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from threading import Lock
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pycuda import driver

from dctcodec import _native
from dctcodec.arrays import Array, DeviceArray, Exported, Shape, extent
from dctcodec.backends.base import Backend, Kernel, Queue
from dctcodec.backends.cuda_compiler import cubin
from dctcodec.backends.cuda_memory import HostBlock, Loan, Memory
from dctcodec.backends.host import Copies
from dctcodec.backends.plan import Plan, fill_in
from dctcodec.errors import BackendError

_NON_BLOCKING = 1  # CU_STREAM_NON_BLOCKING
_ARENA = 1 << 20  # each queue keeps this much for small requests, which the pool would slow down
_PINNED_ARENA = 16 << 10
_INLINE_UPLOAD = 64 << 10  # the driver sends this much along with the command, without waiting
_LEAST_WINDOW = 2 << 20
_ALIGNMENT = 256


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT


class CudaBackend(Backend):
    name = "cuda"

    def __init__(self, nvcc: str) -> None:
        try:
            driver.init()
            device = driver.Device(0)
            self.context = device.retain_primary_context()  # the one that torch and CuPy use
            self.context.push()
            try:
                self._stream = driver.Stream(_NON_BLOCKING)  # for `make`
            finally:
                driver.Context.pop()
        except driver.Error as error:
            raise BackendError(f"CUDA cannot start: {error}") from None
        self.device_name: str = device.name()
        self.architecture = "sm_{}{}".format(*device.compute_capability())
        self._has_other_devices = driver.Device.count() > 1
        self.memory = Memory()
        self.idle_queues: list[CudaQueue] = []
        self._nvcc = nvcc
        self._modules: dict[str, Any] = {}
        self.launcher = cache(self._load)
        self._loading = Lock()
        # Never destroyed: at exit, and in a forked child, PyCUDA's destructors have no context.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    def queue(self) -> Queue:
        try:
            return self.idle_queues.pop()
        except IndexError:
            return CudaQueue(self)

    def make(self, plan: Plan, ending: bytes, inputs: Sequence[DeviceArray]) -> DeviceArray:
        """Runs a plan into a new array. A queue would take as long again as a small image does."""
        self.context.push()
        try:
            addresses, must_wait = [], False
            for image in inputs:
                addresses.append(image.address)
                if not image.owner.is_private:
                    self.check_device(image)
                    must_wait = True
            taken = self.memory.take_for_result(plan.room, must_wait)
            addresses.append(taken[1])
            scratch = []
            try:
                if plan.scratch:
                    scratch.append(self.memory.device.take(plan.scratch))
                    addresses.append(scratch[0][1])
                for kernel, blocks, parameters in fill_in(plan, ending, *addresses):
                    launch, threads = self.launcher(kernel)
                    launch((blocks,), threads, parameters, 0, self._stream)
            finally:
                like, loan = plan.target, self.memory.lend_device(taken)
                result = DeviceArray(taken[1], like.shape, like.dtype, like.strides, loan)
                self._stream.synchronize()
                if scratch:
                    self.memory.device.give(scratch)
            loan.is_private = True
        except driver.Error as error:
            raise BackendError(f"CUDA failed: {error}") from error
        finally:
            driver.Context.pop()
        return result

    def check_device(self, array: DeviceArray) -> None:
        if not self._has_other_devices or not array.size:
            return
        if number := self.memory.device_of(array.address):
            raise BackendError(
                f"the array is on GPU {number}, and dctcodec runs on the first visible GPU: "
                "choose one for each process with CUDA_VISIBLE_DEVICES"
            )

    def release_memory(self) -> None:
        with self.queue():
            self.memory.release()

    def _load(self, kernel: Kernel) -> tuple[Any, tuple[int]]:
        """What launches a kernel, and the shape of its thread blocks."""
        with self._loading:
            if kernel.source not in self._modules:
                code = cubin(kernel.source, self.architecture, self._nvcc)
                self._modules[kernel.source] = driver.module_from_buffer(code)
        function = self._modules[kernel.source].get_function(kernel.name)
        threads = function.get_attribute(driver.function_attribute.MAX_THREADS_PER_BLOCK)
        # The public calls end in this one, and take half as long again to pack what is packed.
        return function._launch_kernel, (threads,)


class CudaQueue(Queue):
    is_wide = True

    def __init__(self, backend: CudaBackend) -> None:
        self._backend = backend
        self._memory = backend.memory
        self._stream: Any = None
        self._arena = self._arena_used = self._pinned_used = 0
        self._pinned_arena: HostBlock
        self._device: list[tuple[int, int]] = []
        self._pinned: list[tuple[int, HostBlock]] = []
        self._held: list[object] = []
        self._loans: list[Loan] = []
        self._inputs_ready = self._busy = False

    def __enter__(self) -> Self:
        self._backend.context.push()
        try:
            if not self._arena:
                self._stream = driver.Stream(_NON_BLOCKING)
                self._pinned_arena = self._memory.pinned.take(_PINNED_ARENA)[1]
                self._arena = self._memory.device.take(_ARENA)[1]
            self._inputs_ready = self._memory.reclaim()
        except BaseException as error:
            self.__exit__(type(error), error)
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.wait()  # even after an error, since this memory is about to be reused
            for loan in self._loans:
                loan.is_private = True
            if isinstance(exception[1], driver.Error):
                raise exception[1]
        except driver.Error as error:
            raise BackendError(f"CUDA failed: {error}") from error
        finally:
            self._memory.device.give(self._device)
            self._memory.pinned.give(self._pinned)
            self._held.clear()
            self._loans.clear()
            self._arena_used = self._pinned_used = 0
            driver.Context.pop()
            self._backend.idle_queues.append(self)

    def scratch(self, size: int) -> int:
        if size <= _ARENA - self._arena_used:
            start = self._arena + self._arena_used
            self._arena_used += _aligned(size)
            return start
        self._device.append(taken := self._memory.device.take(size))
        return taken[1]

    def clear(self, start: int, size: int) -> int:
        self._busy = True
        driver.memset_d8_async(start, 0, size, self._stream)
        return start

    def mailbox(self, size: int) -> NDArray[np.uint8]:
        if size <= _PINNED_ARENA - (start := self._pinned_used):
            self._pinned_used += _aligned(size)
            return self._pinned_arena[start : start + size]
        self._pinned.append(taken := self._memory.pinned.take(size))
        return taken[1][:size]

    def empty(self, shape: Shape, dtype: np.dtype[Any]) -> Array:
        taken = self._memory.device.take(math.prod(shape) * dtype.itemsize)
        self._loans.append(loan := self._memory.lend_device(taken))
        return DeviceArray(taken[1], shape, dtype, None, loan)

    def temporary(self, shape: Shape, dtype: np.dtype[Any]) -> Array:
        return DeviceArray(self.scratch(math.prod(shape) * dtype.itemsize), shape, dtype)

    def upload(self, data: bytes) -> int:
        if len(data) > _INLINE_UPLOAD:
            return self.upload_all([_native.address(data)], [len(data)])[0]
        start = self.scratch(len(data))
        self._busy = True
        driver.memcpy_htod_async(start, data, self._stream)
        return start

    def upload_all(self, starts: Sequence[int], sizes: Sequence[int]) -> Sequence[int]:
        """Threads fill pinned memory just ahead of the bus."""
        *offsets, total = accumulate([size + -size % _ALIGNMENT for size in sizes], initial=0)
        staging, start = self.mailbox(total), self.scratch(total)
        pinned = _native.address(staging)
        copies = Copies([pinned + offset for offset in offsets], starts, sizes, offsets)
        self._busy = True
        window = _aligned(max(_LEAST_WINDOW, total // 16))
        for begin in range(0, total, window):
            copies.run(begin, min(begin + window, total))
            driver.memcpy_htod_async(start + begin, staging[begin : begin + window], self._stream)
        return [start + offset for offset in offsets]

    def read_all(self, arrays: Sequence[Array]) -> list[Array]:
        results: list[Array] = []
        uploads, starts, sizes = [], [], []
        for array in arrays:
            if isinstance(array, DeviceArray):
                results.append(self.read(array))
                continue
            before, size = (0, array.nbytes) if array.flags.c_contiguous else extent(array)
            if size > 4 * array.nbytes or not array.flags.aligned:
                array = array.copy()
                before, size = 0, array.nbytes
            self._held.append(array)
            starts.append(_native.address(array) - before)
            sizes.append(size)
            uploads.append(DeviceArray(before, array.shape, array.dtype, array.strides))
            results.append(uploads[-1])
        if uploads:
            for upload, start in zip(uploads, self.upload_all(starts, sizes), strict=True):
                upload.address += start
        return results

    def read(self, array: Array) -> Array:
        if not isinstance(array, DeviceArray):
            return super().read(array)
        self._held.append(array)
        if array.owner.is_private:
            return array
        self._backend.check_device(array)
        if not self._inputs_ready:
            driver.Context.synchronize()  # torch does not say which stream is writing it
            self._inputs_ready = True
        return array

    def run(self, kernel: Kernel, blocks: int, parameters: bytes) -> None:
        if blocks:
            launch, threads = self._backend.launcher(kernel)
            self._busy = True
            launch((blocks,), threads, parameters, 0, self._stream)

    def download(self, array: Array) -> NDArray[Any]:
        assert isinstance(array, DeviceArray)
        before, size = extent(array)
        if not size:
            return np.empty(array.shape, array.dtype)
        if lent := self._memory.lend_pinned(size):
            interface = {"version": 3, "shape": (size,), "typestr": "|u1", "data": (lent[0], False)}
            host = np.asarray(Exported(interface, lent[1]))
        else:
            host = np.empty(size, np.uint8)
        self._held.append(host)
        self._busy = True
        driver.memcpy_dtoh_async(host, array.address - before, self._stream)
        return np.ndarray(array.shape, array.dtype, host, before, array.strides)

    def wait(self) -> None:
        if self._busy:
            self._busy = False
            self._stream.synchronize()
