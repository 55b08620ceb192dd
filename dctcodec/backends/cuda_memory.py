"""The CUDA backend's memory: on the device, pinned on the host, and lent to callers."""

from __future__ import annotations

import contextlib
import ctypes
import mmap
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycuda import driver

from dctcodec import _native
from dctcodec.arrays import Owner
from dctcodec.backends.pool import Pool, size_class
from dctcodec.errors import BackendError

DEVICE_IDLE_LIMIT = 2 << 30
PINNED_IDLE_LIMIT = 1 << 30
PINNED_LENT_LIMIT = 1 << 30  # results past this are in ordinary memory

_PORTABLE_AND_MAPPED = 3  # CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP
_DEVICE_ORDINAL = 9  # CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL

HostBlock = NDArray[np.uint8]
type Returned[Block] = deque[tuple[tuple[int, Block], bool]]  # each with whether it was private


class Loan(Owner):
    """A pool's block that a caller holds, and the list that it joins when its array dies.

    That can happen on any thread, inside any call, so nothing more is done then.
    """

    __slots__ = ("_returned",)

    def __init__(self, taken: tuple[int, Any], returned: Returned[Any]) -> None:
        self.memory, self.is_private, self._returned = taken, False, returned

    def __del__(self) -> None:
        self._returned.append((self.memory, self.is_private))


class Memory:
    """Every method needs the context to be current."""

    def __init__(self) -> None:
        # For what PyCUDA lacks. Its register_host_memory fails with current NumPy.
        self._libcuda = ctypes.CDLL("libcuda.so.1")
        self._allocations: dict[int, Any] = {}
        self.device = Pool(self._allocate, self._free, DEVICE_IDLE_LIMIT)
        self.pinned = Pool(self._pin, self._unpin, PINNED_IDLE_LIMIT)
        self._returned_device: Returned[int] = deque()
        self._returned_pinned: Returned[HostBlock] = deque()
        self._lent_pinned: dict[int, int] = {}

    def lend_device(self, taken: tuple[int, int]) -> Loan:
        return Loan(taken, self._returned_device)

    def take_for_result(self, room: int, must_wait: bool) -> tuple[int, int]:
        """Waits for the device if told to, or if the block needs it.

        In a loop, the block that was just dropped skips the pool.
        """
        try:
            taken, is_private = self._returned_device.pop()
        except IndexError:
            taken, is_private = None, True
        if must_wait or not is_private:
            driver.Context.synchronize()
        if not taken or taken[0] != room or self._returned_device:
            self.device.give([taken] if taken else [])
            self.reclaim()
            taken = self.device.take(room)
        return taken

    def lend_pinned(self, size: int) -> tuple[int, Loan] | None:
        """Pinned memory for a result, unless callers hold their share already."""
        if sum(self._lent_pinned.copy().values()) + size_class(size) > PINNED_LENT_LIMIT:
            return None
        taken = self.pinned.take(size)
        start = _native.address(taken[1])
        self._lent_pinned[start] = taken[0]
        return start, Loan(taken, self._returned_pinned)

    def reclaim(self) -> bool:
        """Pools what callers have dropped. Says whether that meant waiting for the device."""
        if not self._returned_pinned and not self._returned_device:
            return False
        pinned = _drain(self._returned_pinned)[0]
        device, are_private = _drain(self._returned_device)
        # Another library may still be reading them on any stream, pinned NumPy arrays included.
        if must_wait := bool(pinned) or not are_private:
            driver.Context.synchronize()
        for _, block in pinned:
            del self._lent_pinned[_native.address(block)]
        self.pinned.give(pinned)
        self.device.give(device)
        return must_wait

    def release(self) -> None:
        self.reclaim()
        self.device.shrink()
        self.pinned.shrink()

    def device_of(self, address: int) -> int | None:
        """The number of the GPU that an address belongs to."""
        ordinal = ctypes.c_int()
        failed = self._libcuda.cuPointerGetAttribute(
            ctypes.byref(ordinal), _DEVICE_ORDINAL, ctypes.c_uint64(address)
        )
        return None if failed else ordinal.value

    def _allocate(self, size: int) -> int:
        for _ in range(2):
            try:
                allocation = driver.mem_alloc(size)
            except driver.MemoryError:
                self.reclaim()
                self.device.shrink()
            else:
                self._allocations[int(allocation)] = allocation
                return int(allocation)
        raise BackendError(
            f"the GPU is out of memory: {size >> 20} MiB more are needed and "
            f'{driver.mem_get_info()[0] >> 20} MiB are free (backend="cpu" needs none)'
        )

    def _free(self, address: int) -> None:
        self._allocations.pop(address).free()

    def _pin(self, size: int) -> HostBlock:
        # Private pages, unlike the driver's own, so that a forked child keeps its own results.
        pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        with contextlib.suppress(OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
        start = ctypes.c_void_p(_native.address(pages))
        if self._libcuda.cuMemHostRegister_v2(start, ctypes.c_size_t(size), _PORTABLE_AND_MAPPED):
            raise BackendError(f"CUDA cannot pin {size >> 10} KiB of host memory")
        return np.frombuffer(pages, np.uint8)

    def _unpin(self, block: HostBlock) -> None:
        self._libcuda.cuMemHostUnregister(ctypes.c_void_p(_native.address(block)))


def _drain[Block](returned: Returned[Block]) -> tuple[list[tuple[int, Block]], bool]:
    """The blocks, and whether all were private."""
    blocks, are_private = [], True
    try:
        while returned:
            taken, is_private = returned.pop()
            blocks.append(taken)
            are_private &= is_private
    except IndexError:
        pass  # another thread took the last one
    return blocks, are_private
