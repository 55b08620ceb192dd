"""Keeps freed memory for the next call: allocating, pinning and first touching it are all slow."""

from collections.abc import Callable
from functools import lru_cache
from threading import Lock


@lru_cache(1024)
def size_class(size: int) -> int:
    """The size rounded up to one of four steps in each doubling, and to 4 KiB."""
    step = max(4096, 1 << size.bit_length() >> 3)
    return (size + step - 1) // step * step or step


class Pool[Block]:
    """Idle blocks by size. Past `limit` bytes, the sizes unused for longest are freed."""

    def __init__(
        self, allocate: Callable[[int], Block], free: Callable[[Block], None], limit: int
    ) -> None:
        self._allocate = allocate
        self._free = free
        self._limit = limit
        self._idle: dict[int, list[Block]] = {}
        self._lock = Lock()
        self.idle_bytes = 0

    def take(self, size: int) -> tuple[int, Block]:
        """A block of at least `size` bytes, and its true size."""
        size = size_class(size)
        with self._lock:
            if blocks := self._idle.get(size):
                self.idle_bytes -= size
                return size, blocks.pop()
        return size, self._allocate(size)

    def give(self, taken: list[tuple[int, Block]]) -> None:
        """Takes back the blocks, and empties the list."""
        if not taken:
            return
        with self._lock:
            while taken:
                size, block = taken.pop()
                self._idle[size] = blocks = self._idle.pop(size, [])
                blocks.append(block)
                self.idle_bytes += size
        if self.idle_bytes > self._limit:
            self.shrink(self._limit)

    def shrink(self, limit: int = 0) -> None:
        with self._lock:
            while self.idle_bytes > limit:
                size, blocks = next(iter(self._idle.items()))
                if blocks:
                    self.idle_bytes -= size
                    self._free(blocks.pop())
                else:
                    del self._idle[size]
