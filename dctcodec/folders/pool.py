"""Keeps a bounded amount of work in flight, so that memory is flat for any number of files."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from threading import Event

from dctcodec.backends.host import threads


def ahead[Item](items: Iterable[Item], count: int) -> Iterator[Item]:
    """The same items, each drawn `count` turns before it is yielded."""
    drawn: deque[Item] = deque()
    for item in items:
        drawn.append(item)
        if len(drawn) > count:
            yield drawn.popleft()
    while drawn:
        yield drawn.popleft()


def in_threads[Item, Result](
    work: Callable[[Item], Iterable[Result]], items: Iterable[Item], count: int | None = None
) -> Generator[Result]:
    """Chains the results of `work` on each item. Closing this stops the threads."""
    stopping = Event()

    def results(item: Item) -> list[Result]:
        return list(takewhile(lambda _: not stopping.is_set(), work(item)))

    pool = ThreadPoolExecutor(count := count or threads())
    try:
        for future in ahead((pool.submit(results, item) for item in items), 4 * count):
            yield from future.result()
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)
