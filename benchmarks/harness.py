"""What every suite shares: the clocks, the table and the line on the machine."""

from __future__ import annotations

import itertools
import os
import platform
import re
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import dctcodec as dc
from dctcodec.arrays import address
from dctcodec.backends import Kernel, cuda_backend
from dctcodec.backends.host import threads

type Timing = float | str  # seconds, or why there is no time

BUDGET = 0.05
LEAST_RUNS = 5
INPUT_SETS = 3  # copies that GPU calls take in turn, so that none is still in the cache
_DEVICE_RUNS = 21
_PATIENCE = 0.4  # seconds; calls that use this up get a shorter warm-up, and only three runs
_PACKAGES = re.compile(
    r"numpy|pillow|scipy|scikit-image|simplejpeg|pycuda|torch(vision)?|cupy.*|opencv.*"
    r"|nvidia-(nvimgcodec|nvjpeg).*"
)


@dataclass(frozen=True)
class Options:
    """The command line, and the results so far."""

    corpus: Path | None = None
    only: str = ""
    peers: bool = True
    kernels: bool = False
    budget: float = BUDGET
    results: list[dict[str, Any]] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)  # the cells where dctcodec went wrong

    def wants(self, cell: str) -> bool:
        return bool(re.search(self.only, cell, re.IGNORECASE))


@cache
def has_gpu() -> bool:
    try:
        cuda_backend()
    except dc.BackendError:
        return False
    return True


def to_gpu(array: np.ndarray[Any, Any]) -> dc.DeviceArray:
    from pycuda import driver

    with cuda_backend().queue() as queue:
        result = queue.empty(array.shape, array.dtype)
        driver.memcpy_htod_async(address(result), np.ascontiguousarray(array), None)
        driver.Context.synchronize()
    assert isinstance(result, dc.DeviceArray)
    return result


def wall_time[Input](
    call: Callable[[Input], object],
    inputs: Sequence[Input],
    budget: float = BUDGET,
    synchronise: Callable[[], object] = lambda: None,
) -> float:
    """The median seconds of warm calls, which take the inputs in turn for `budget` seconds.

    dctcodec finishes its work before it returns. A peer that does not needs `synchronise`.
    """

    def once(value: Input) -> float:
        start = time.perf_counter()
        result = call(value)
        synchronise()
        seconds = time.perf_counter() - start
        del result  # freed off the clock
        return seconds

    rotation, spent = itertools.cycle(inputs), 0.0
    for value in itertools.islice(rotation, len(inputs)):
        if (spent := spent + once(value)) > _PATIENCE:
            break
    times: list[float] = []
    start = time.perf_counter()
    while True:
        times.append(once(next(rotation)))
        spent = time.perf_counter() - start
        if spent >= budget and len(times) >= (LEAST_RUNS if spent < _PATIENCE else 3):
            return statistics.median(times)


def process_time(command: Sequence[str]) -> float:
    """The median seconds from a command's start to its exit."""
    return wall_time(lambda c: subprocess.run(c, check=True, capture_output=True), [command], 1.0)


def kernel_times(call: Callable[[], object], runs: int = LEAST_RUNS) -> dict[str, float]:
    """The median seconds that a dctcodec call spends in each of its GPU kernels, by name."""
    launches: list[tuple[str, _Stopwatch]] = []

    @contextmanager
    def timed(kernel: Kernel, stream: Any) -> Iterator[None]:
        launches.append((kernel.name, watch := _Stopwatch(stream)))
        yield
        watch.stop()

    call()
    times: dict[str, list[float]] = defaultdict(lambda: [0.0] * runs)
    with _around_launches(timed):
        for run in range(runs):
            call()
            for name, watch in launches:
                times[name][run] += watch.seconds()
            launches.clear()
    return {name: statistics.median(each) for name, each in times.items()}


def kernel_time(call: Callable[[], object]) -> float:
    """The median seconds from the start of a dctcodec call's first kernel to the end of its last.

    The call must not wait for the GPU between them.
    """
    counter = mock.Mock(return_value=nullcontext())
    with _around_launches(counter):
        call()
    places = itertools.cycle(range(counter.call_count))
    watches: list[_Stopwatch] = []

    @contextmanager
    def timed(_: Kernel, stream: Any) -> Iterator[None]:
        if (place := next(places)) == 0:
            watches.append(_Stopwatch(stream))
        yield
        if place == counter.call_count - 1:  # an event between two kernels would hold up the second
            watches[-1].stop()

    with _around_launches(timed):
        for _ in range(_DEVICE_RUNS):
            call()
    return statistics.median(watch.seconds() for watch in watches)


def _around_launches(
    context: Callable[[Kernel, Any], AbstractContextManager[None]],
) -> AbstractContextManager[object]:
    """Meanwhile, each launch happens within the context for its kernel and stream."""
    launcher = cuda_backend().launcher

    def wrapped_launcher(kernel: Kernel) -> tuple[Callable[..., None], object]:
        launch, threads = launcher(kernel)

        def wrapped_launch(*arguments: Any) -> None:
            with context(kernel, arguments[-1]):
                launch(*arguments)

        return wrapped_launch, threads

    return mock.patch.object(cuda_backend(), "launcher", wrapped_launcher)


def device_copy_time(size: int) -> float:
    """The seconds that the GPU takes to read `size` bytes and write as many: a kernel's floor."""
    from pycuda import driver

    with cuda_backend().queue() as queue:
        pairs = [(queue.scratch(size), queue.scratch(size)) for _ in range(INPUT_SETS)]
        watches = []
        for target, source in itertools.islice(itertools.cycle(pairs), _DEVICE_RUNS):
            watches.append(_Stopwatch(None))
            driver.memcpy_dtod_async(target, source, size, None)
            watches[-1].stop()
        driver.Context.synchronize()
    return statistics.median(watch.seconds() for watch in watches)


class _Stopwatch:
    """Times a stream's work on the GPU, from now to `stop`."""

    def __init__(self, stream: Any) -> None:
        from pycuda import driver

        self._start, self._end, self._stream = driver.Event(), driver.Event(), stream
        # The stream must be busy while Python enqueues, or that would be timed too.
        _pause()(block=(1, 1, 1), stream=stream)
        self._start.record(stream)

    def stop(self) -> None:
        self._end.record(self._stream)

    def seconds(self) -> float:
        with cuda_backend().queue():
            return float(self._end.time_since(self._start)) / 1e3


@cache
def _pause() -> Any:
    """A kernel that idles for some 200 microseconds. Waiting for a copy would blur the start."""
    from pycuda.compiler import SourceModule

    code = "__global__ void idle() { for (auto t = clock64(); clock64() < t + 400000;); }"
    return SourceModule(code).get_function("idle")


class Failure(str):
    """Why a measurement went wrong."""


def attempt(measure: Callable[[], Timing]) -> Timing:
    """A time, or the reason why there is none: one contender's failure must not end the run."""
    try:
        return measure()
    except Exception as error:
        return Failure(f"{type(error).__name__}: {' '.join(str(error).split())[:100]}")


class Table:
    """A Markdown table in ms, printed row by row, so that a run cut short still reports.

    The first column is ours. The ratio is the least time in the `peers` columns (by default, all
    the others) over ours, so above 1 we are faster.
    """

    def __init__(
        self,
        options: Options,
        title: str,
        columns: Sequence[str],
        peers: Sequence[str] | None = None,
    ) -> None:
        self._options = options
        self._title = title
        self._columns = columns
        self._peers = columns[1:] if peers is None else peers
        self._started = False
        self.ratios: list[float] = []

    def add(self, cell: str, times: Mapping[str, Timing]) -> None:
        """Prints a row. Columns that `times` lacks stay empty."""
        if not self._started:
            self._started = True
            print(f"\n### {self._title}\n")
            _print_row(["ms", *self._columns, "ratio"])
            _print_row(["---", *["---:"] * (len(self._columns) + 1)])
        ours = times.get(self._columns[0])
        rivals = [t for t in map(times.get, self._peers) if isinstance(t, float)]
        ratio = min(rivals) / ours if rivals and isinstance(ours, float) else None
        if isinstance(ours, Failure):
            self._options.failed.append(cell)
        if ratio:
            self.ratios.append(ratio)
        shown = [milliseconds(times.get(column, "")) for column in self._columns]
        _print_row([cell, *shown, f"{ratio:.2f}x" if ratio else ""])
        self._options.results.append(
            {"table": self._title, "cell": cell, "seconds": dict(times), "ratio": ratio}
        )


def milliseconds(timing: Timing) -> str:
    if isinstance(timing, str):
        return timing
    return f"{timing * 1e3:.3g}" if timing < 0.1 else f"{timing * 1e3:.0f}"


def _print_row(cells: Sequence[str]) -> None:
    print("|", " | ".join(cell.replace("|", "/") for cell in cells), "|", flush=True)


def machine() -> str:
    """One line on the hardware and the versions."""
    cpuinfo = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    model = re.search(r"model name\s*: (.*)", cpuinfo)
    cpu = f"{model[1] if model else platform.machine()} ({threads()} of {os.cpu_count()} threads)"
    gpu = cuda_backend().device_name if has_gpu() else "no GPU"
    names = {package.name.lower() for package in metadata.distributions()}
    versions = [f"{n} {metadata.version(n)}" for n in sorted(filter(_PACKAGES.fullmatch, names))]
    ours = f"dctcodec {dc.__version__}, Python {platform.python_version()}"
    return f"{gpu}; {cpu}; {ours}, {', '.join(versions)}"
