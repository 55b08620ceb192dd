"""The CPU backend: the headers in cu/ under the threaded loops in cu/cpu/."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dctcodec import _native
from dctcodec.arrays import Array, Shape
from dctcodec.backends.base import Backend, Kernel, Queue
from dctcodec.backends.host import library
from dctcodec.backends.pool import Pool

IDLE_LIMIT = 512 << 20

Block = tuple[NDArray[np.uint8], int]  # the memory and its address


def _allocate(size: int) -> Block:
    memory = np.empty(size + 63, np.uint8)
    memory = memory[-_native.address(memory) % 64 :]
    return memory, _native.address(memory)


class CpuBackend(Backend):
    name = "cpu"

    def __init__(self) -> None:
        self._pool = Pool(_allocate, lambda block: None, IDLE_LIMIT)

    def queue(self) -> Queue:
        return CpuQueue(self._pool)

    def release_memory(self) -> None:
        self._pool.shrink()


class CpuQueue(Queue):
    def __init__(self, pool: Pool[Block]) -> None:
        self._pool = pool
        self._taken: list[tuple[int, Block]] = []
        self._held: list[object] = []

    def __exit__(self, *exception: object) -> None:
        self._pool.give(self._taken)
        self._held.clear()

    def _take(self, size: int) -> Block:
        self._taken.append(taken := self._pool.take(size))
        return taken[1]

    def scratch(self, size: int) -> int:
        return self._take(size)[1]

    def clear(self, start: int, size: int) -> int:
        ctypes.memset(start, 0, size)
        return start

    def mailbox(self, size: int) -> NDArray[np.uint8]:
        return self._take(size)[0][:size]

    def empty(self, shape: Shape, dtype: np.dtype[Any]) -> Array:
        self._held.append(array := np.empty(shape, dtype))
        return array

    def upload(self, data: bytes) -> int:
        self._held.append(data)
        return _native.address(data)

    def upload_all(self, starts: Sequence[int], sizes: Sequence[int]) -> Sequence[int]:
        return starts

    def read_all(self, arrays: Sequence[Array]) -> list[Array]:
        hosted = map(np.asarray, arrays)
        aligned: list[Array] = [a if a.flags.aligned else a.copy() for a in hosted]
        self._held.extend(aligned)
        return aligned

    def run(self, kernel: Kernel, blocks: int, parameters: bytes) -> None:
        getattr(library, kernel.cpu)(parameters)

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def wait(self) -> None:
        pass
