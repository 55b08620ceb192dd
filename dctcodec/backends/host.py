"""The native library: its threads, and the threaded copies that both backends use."""

import ctypes
import operator
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain

from dctcodec import _native
from dctcodec.structs import Struct

library = ctypes.CDLL(_native.__file__)

_COPY = Struct("Copy")
_WINDOW = Struct("CopyWindow")
_THREADED_JOIN = 256 << 10
_threads = 1


def set_threads(count: int | None = None) -> None:
    """Sets how many CPU threads a call may use: by default DCTCODEC_THREADS, or every core."""
    global _threads
    if count is None:
        affinity = getattr(os, "sched_getaffinity", None)
        cores = len(affinity(0)) if affinity else os.cpu_count() or 1
        setting = os.environ.get("DCTCODEC_THREADS") or str(min(cores, 32))
        if not setting.isdecimal():
            raise ValueError(f"DCTCODEC_THREADS must be a whole number, not {setting!r}")
        count = int(setting)
    if not 1 <= (count := operator.index(count)) <= 1024:
        raise ValueError(f"the number of threads must be from 1 to 1024, not {count}")
    library.set_thread_count(count)
    _threads = count


def threads() -> int:
    return _threads


@contextmanager
def unthreaded_calls() -> Iterator[None]:
    """For a caller that keeps every core busy itself: cutting a picture up would only add work."""
    library.set_thread_count(1)
    try:
        yield
    finally:
        library.set_thread_count(_threads)


class Copies:
    """Copies between addresses, laid end to end so that they can be run a window at a time."""

    def __init__(
        self, to: Iterable[int], sources: Iterable[int], sizes: Iterable[int], places: Iterable[int]
    ) -> None:
        self._packed = b"".join(map(_COPY.pack_in_order, to, sources, sizes, places))

    def run(self, begin: int, end: int) -> None:
        count = len(self._packed) // _COPY.size
        library.copy_window(_WINDOW.pack_in_order(_native.address(self._packed), count, begin, end))


def join_each(groups: Sequence[Sequence[bytes | memoryview]]) -> list[bytes]:
    """`b"".join` of each group of flat byte buffers."""
    sizes = [sum(map(len, parts)) for parts in groups]
    if sum(sizes) < _THREADED_JOIN:
        return [b"".join(parts) for parts in groups]
    joined = [_native.empty_bytes(size) for size in sizes]
    parts = list(chain.from_iterable(groups))
    lengths = list(map(len, parts))
    to = [
        address
        for result, group in zip(joined, groups, strict=True)
        for address in accumulate(map(len, group[:-1]), initial=_native.address(result))
    ]
    Copies(to, map(_native.address, parts), lengths, accumulate(lengths, initial=0)).run(
        0, sum(sizes)
    )
    return joined


set_threads()
