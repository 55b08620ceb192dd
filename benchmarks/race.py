"""Checks each contender's results in a codec cell against Pillow's, and then times it.

Each peer has a process of its own, so that its crash, hang or CUDA error costs only that cell.
"""

from __future__ import annotations

import faulthandler
import statistics
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from io import BytesIO
from multiprocessing import get_context
from typing import Any

import numpy as np
from PIL import Image

from benchmarks import contenders
from benchmarks.contenders import Contender, Way
from benchmarks.harness import Options, Table, Timing, attempt, has_gpu, kernel_times, wall_time
from benchmarks.pictures import in_threads
from benchmarks.workloads import Cell, pillow_decode, pillow_encode

KERNELS = "kernels, µs"
_HUNG = 40  # seconds for a peer in one cell, its start-up included

# A peer's process calls this too, so it must be picklable, and should cache its result.
type Cells = Callable[[], Mapping[str, Cell]]

_processes: dict[Contender, ProcessPoolExecutor] = {}


def race(options: Options, title: str, cells: Cells, peers: Mapping[str, Contender]) -> None:
    """Prints a table with a row for each cell that is wanted and can run here."""
    peers = peers if options.peers else {}
    profile = options.kernels and has_gpu()
    table = Table(options, title, ["dctcodec", *peers, *[KERNELS] * profile], list(peers))
    for name, cell in cells().items():
        if not options.wants(name) or (cell.on_gpu and not has_gpu()):
            continue
        times = {"dctcodec": attempt(partial(_time_ours, cell, options.budget))}
        if profile:
            times[KERNELS] = attempt(partial(_profile, cell))
        for peer, ways in peers.items():
            times[peer] = attempt(partial(_time_apart, ways, cells, name, options.budget))
        table.add(name, times)
    if len(table.ratios) > 1:
        mean, worst = statistics.geometric_mean(table.ratios), min(table.ratios)
        print(f"\nOf {len(table.ratios)} ratios: geometric mean {mean:.2f}x, least {worst:.2f}x")


def _batches(cell: Cell, way: Way) -> list[list[Any]]:
    work = cell.workload
    inputs = list(map(way.prepare, work.pictures if cell.encodes else work.files(cell.settings)))
    way.synchronise()
    return [inputs[start : start + work.batch] for start in range(0, len(inputs), work.batch)]


def _time_ours(cell: Cell, budget: float) -> float:
    way, work, settings = contenders.dctcodec(cell), cell.workload, cell.settings
    batches = _batches(cell, way)
    expected = iter(work.encoded(settings) if cell.encodes else work.decoded(settings, cell.scale))
    for batch in batches:
        pairs = zip(way.call(batch), [next(expected) for _ in batch], strict=True)
        if not all(in_threads(lambda pair: _identical(cell, *pair), pairs)):
            raise AssertionError("the results are not Pillow's")
    return wall_time(way.call, batches, budget)


def _identical(cell: Cell, result: Any, expected: Any) -> bool:
    if cell.encodes and cell.settings.progressive:  # the promise is the pixels, not the bytes
        return np.array_equal(pillow_decode(result), pillow_decode(expected))
    return bool(result == expected) if cell.encodes else np.array_equal(result, expected)


def _profile(cell: Cell) -> str:
    way = contenders.dctcodec(cell)
    times = kernel_times(partial(way.call, _batches(cell, way)[0]))
    return ", ".join(f"{name} {seconds * 1e6:.0f}" for name, seconds in times.items())


def _time_apart(ways: Contender, cells: Cells, name: str, budget: float) -> Timing:
    process = _processes.pop(ways, None) or ProcessPoolExecutor(1, get_context("spawn"))
    timing = process.submit(_time_peer, ways, cells, name, budget).result()
    _processes[ways] = process  # not reached after a crash, so the next cell starts afresh
    return timing


def _time_peer(ways: Contender, cells: Cells, name: str, budget: float) -> Timing:
    """The time of the fastest way, or else the first failure."""
    cell = cells()[name]
    faulthandler.dump_traceback_later(_HUNG, exit=True)
    try:
        timings = [attempt(partial(_time_way, way, cell, budget)) for way in ways(cell)]
    finally:
        faulthandler.cancel_dump_traceback_later()
    return min((t for t in timings if isinstance(t, float)), default=timings[0] if timings else "")


def _time_way(way: Way, cell: Cell, budget: float) -> float:
    batches = _batches(cell, way)
    results = way.call(batches[0])
    way.synchronise()
    if any(result is None for result in results):
        raise AssertionError("it refused an input")
    if cell.encodes:
        _check_similar_file(results[0], pillow_encode(cell.workload.pictures[0], cell.settings))
    else:
        check_similar_pixels(way.pixels(results[0]), pillow_decode(batches[0][0], cell.scale))
    del results
    return wall_time(way.call, batches, budget, way.synchronise)


def _check_similar_file(result: bytes, expected: bytes) -> None:
    """Peers need not be exact, but they must do the same job."""

    def kind(data: bytes) -> object:
        image: Any = Image.open(BytesIO(data))
        return image.size, [layer[1:3] for layer in image.layer], "progressive" in image.info

    if kind(result) != kind(expected) or not 0.8 < len(result) / len(expected) < 1.25:
        raise AssertionError(f"another kind of file: {kind(result)}, {len(result)} bytes")


def check_similar_pixels(result: Any, expected: Any) -> None:
    result, expected = np.atleast_3d(result, expected)
    if result.shape != expected.shape:
        raise AssertionError(f"the shape is {result.shape}, not {expected.shape}")
    # Loose enough for plain chroma upsampling of noise.
    if (error := np.abs(result[::16].astype(np.int16) - expected[::16]).mean()) > 16:
        raise AssertionError(f"the pixels are off by {error:.0f} levels on average")
