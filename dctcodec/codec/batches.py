"""Works through a batch in slices, so that memory is bounded and Python overlaps with the GPU."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

from dctcodec.checks import whole_number
from dctcodec.errors import Error

SLICE_PIXELS = 1 << 24
_SLICE_ITEMS = 1024
_SLICES_IN_FLIGHT = 3
_BAD_INPUT = (Error, OSError, TypeError, ValueError)


class Sized(Protocol):
    @property
    def pixels(self) -> int: ...


# It yields a result for each item of a slice. If it must wait for a GPU, it first yields None.
type Work[Result] = Generator[list[Result | Exception] | None]
type _Failures = list[tuple[int, Exception]]  # by their places in a slice


@dataclass(slots=True)
class Pipeline[Item: Sized, Result]:
    """`prepare` checks one input, given its index. `work` takes a slice of what that returns."""

    prepare: Callable[[Any, int], Item]
    work: Callable[[list[Item]], Work[Result]]

    def one(self, source: Any) -> Result:
        ((result,),) = filter(None, self.work([self.prepare(source, 0)]))
        if isinstance(result, Exception):
            raise result
        return result

    def batch(self, sources: Iterable[Any], on_error: str) -> list[Any]:
        _check(sources, on_error)
        results: list[Any] = []
        running: deque[tuple[_Failures, Work[Result], Any]] = deque()

        def finish_oldest() -> None:
            failures, work, ready = running.popleft()
            done: Any = next(work) if ready is None else ready
            for place, error in failures:
                done.insert(place, error)
            for place, result in enumerate(done) if on_error == "raise" else ():
                if isinstance(result, Exception):
                    raise _with_index(result, len(results) + place)
            results.extend(done)

        try:
            for failures, items in self._slices(sources):
                if len(running) == _SLICES_IN_FLIGHT:
                    finish_oldest()
                work = self.work(items) if items else _nothing()
                running.append((failures, work, next(work)))
            while running:
                finish_oldest()
        finally:
            for _, work, _ in running:
                work.close()
        return results

    def stream(self, sources: Iterable[Any], on_error: str, batch_size: int) -> Iterator[Any]:
        _check(sources, on_error)
        whole_number("batch_size", batch_size, 1, sys.maxsize)
        remaining = iter(sources)
        broken: list[Exception] = []  # the iterator's own error waits behind the items it gave

        def take() -> Iterator[Any]:
            try:
                yield from islice(remaining, batch_size)
            except Exception as error:
                broken.append(error)

        def results(index: int = 0) -> Iterator[Any]:
            while not broken and (done := self.batch(take(), "return")):
                for result in done:
                    if on_error == "raise" and isinstance(result, Exception):
                        raise _with_index(result, index)
                    yield result
                    index += 1
            if broken:
                raise broken.pop()

        return results()

    def _slices(self, sources: Iterable[Any]) -> Iterator[tuple[_Failures, list[Item]]]:
        failures: _Failures = []
        items: list[Item] = []
        pixels = first = 0
        for index, source in enumerate(sources):
            try:
                items.append(item := self.prepare(source, index))
                pixels += item.pixels
            except _BAD_INPUT as error:
                failures.append((index - first, without_frames(error)))
            if pixels >= SLICE_PIXELS or index - first >= _SLICE_ITEMS:
                yield failures, items
                failures, items, pixels, first = [], [], 0, index + 1
        if failures or items:
            yield failures, items


def without_frames(error: Exception) -> Exception:
    """For an error that is kept as a result: its traceback would keep the item's pixels too."""
    error.__cause__ = error.__context__ = None
    return error.with_traceback(None)


def _nothing() -> Work[Any]:
    yield []


def _check(sources: Iterable[Any], on_error: str) -> None:
    if on_error not in ("raise", "return"):
        raise ValueError(f'on_error must be "raise" or "return", not {on_error!r}')
    if isinstance(sources, str | bytes | bytearray | memoryview) or hasattr(sources, "read"):
        raise TypeError(f"a batch is a list of inputs, not one {type(sources).__name__}")


def _with_index(error: Exception, index: int) -> Exception:
    if isinstance(error, OSError) and error.strerror:
        error.strerror = f"item {index}: {error.strerror}"
    else:
        error.args = (f"item {index}: {error}",)
    return error
