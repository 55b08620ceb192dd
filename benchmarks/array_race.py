"""Checks and times a function on arrays: on the GPU beside a plain copy, and on the CPU."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import import_module
from importlib.util import find_spec
from itertools import cycle
from typing import Any

import numpy as np

import dctcodec as dc
from benchmarks.harness import (
    BUDGET,
    INPUT_SETS,
    Options,
    Table,
    Timing,
    attempt,
    device_copy_time,
    has_gpu,
    kernel_time,
    to_gpu,
    wall_time,
)
from dctcodec.backends.host import threads

type Function = Callable[..., Any]
type Timer = Callable[[float], float]  # from a budget to the seconds of a call

_GPU_PEERS = {"torch": "torch", "CuPy": "cupy"}
_SHARES = {"kernel, of copy": "kernel", "call, of copy": "dctcodec"}
_ROUNDS = 9
_PEER_SLACK = 10  # peers need not be as accurate, but must do the same job


@dataclass(frozen=True)
class Case:
    """A job. A peer is a function of its own library's arrays; `reference` names one of them."""

    name: str
    make_inputs: Callable[[], Sequence[Any]]
    ours: Function
    reference: str
    peers: Mapping[str, Function] = field(default_factory=dict)
    tolerance: float = 0.0

    @cached_property
    def inputs(self) -> Sequence[Any]:
        return self.make_inputs()

    @cached_property
    def expected(self) -> Any:
        return np.asarray(self.peers[self.reference](*self.inputs))

    def check(self, result: Any, slack: float = 1) -> None:
        result = np.asarray(result)
        if result.shape != self.expected.shape:
            raise AssertionError(f"the shape is {result.shape}, not {self.expected.shape}")
        differs = result != self.expected  # so that equal infinities pass
        errors = np.subtract(result[differs], self.expected[differs], dtype=np.float32)
        error = np.abs(errors).max(initial=0)
        if not error <= slack * self.tolerance:  # NaN fails
            raise AssertionError(f"the result is off by {error:.2g}")


def race(options: Options, title: str, cases: Callable[[], Iterable[Case]], *host: str) -> None:
    """Prints a table for the GPU, for one CPU thread and for all. `host` names the CPU's peers."""
    if has_gpu():
        peers = [n for n, module in _GPU_PEERS.items() if options.peers and find_spec(module)]
        columns = ["dctcodec", "kernel", "copy", *_SHARES, *peers]
        table = Table(options, f"{title}, GPU arrays", columns, peers)
        for case in cases():
            if options.wants(cell := f"{case.name}, GPU"):
                table.add(cell, _on_gpu(case, peers, options.budget))
    peers = list(host) if options.peers else []
    for label, count in {"one thread": 1, "all cores": threads()}.items():
        dc.set_threads(count)
        table = Table(options, f"{title}, CPU backend, {label}", ["dctcodec", *peers])
        for case in cases():
            if options.wants(cell := f"{case.name}, {label}"):
                table.add(cell, _on_cpu(case, peers, options.budget))


def _on_cpu(case: Case, peers: list[str], budget: float) -> dict[str, Timing]:
    def measure(function: Function, slack: float) -> float:
        case.check(function(*case.inputs), slack)
        return wall_time(lambda arrays: function(*arrays), [case.inputs], budget)

    times = {"dctcodec": attempt(partial(measure, partial(case.ours, backend="cpu"), 1))}
    for peer in filter(case.peers.__contains__, peers):
        times[peer] = attempt(partial(measure, case.peers[peer], _PEER_SLACK))
    return times


def _on_gpu(case: Case, peers: list[str], budget: float) -> dict[str, Timing]:
    times: dict[str, Timing] = {}
    timers: dict[str, Timer] = {}

    def prepare() -> float:
        sets = [list(map(to_gpu, case.inputs)) for _ in range(INPUT_SETS)]
        arrays, rotation = sets[0], cycle(sets)
        case.check(result := case.ours(*arrays))
        timers["dctcodec"] = partial(wall_time, lambda arrays: case.ours(*arrays), sets)
        seconds = timers["dctcodec"](BUDGET)  # wakes the GPU
        # The copy moves as many bytes as the job must. An `out` is both an input and the result.
        touched = {id(a): a.nbytes for a in [*arrays, result] if isinstance(a, dc.DeviceArray)}
        times["copy"] = device_copy_time(sum(touched.values()) // 2)
        times["kernel"] = kernel_time(lambda: case.ours(*next(rotation)))
        return seconds

    def prepare_peer(peer: str) -> float:
        timers[peer] = _peer_timer(case, peer)
        return 0.0

    times["dctcodec"] = attempt(prepare)
    for peer in filter(case.peers.__contains__, peers):
        times[peer] = attempt(partial(prepare_peer, peer))
    # Contenders take turns, since a host's speed drifts by more than some of them differ.
    rounds = [[timer(budget / _ROUNDS) for timer in timers.values()] for _ in range(_ROUNDS)]
    times |= zip(timers, map(statistics.median, zip(*rounds, strict=True)), strict=True)
    for share, column in _SHARES.items():
        if isinstance(copy := times.get("copy"), float) and isinstance(
            t := times.get(column), float
        ):
            times[share] = f"{copy / t:.0%}"
    return times


def _peer_timer(case: Case, peer: str) -> Timer:
    library, function = import_module(_GPU_PEERS[peer]), case.peers[peer]
    if peer == "torch":
        upload, synchronise = partial(library.tensor, device="cuda"), library.cuda.synchronize
    else:
        upload, synchronise = library.asarray, library.cuda.runtime.deviceSynchronize
    sets = [list(map(upload, case.inputs)) for _ in range(INPUT_SETS)]
    result = function(*sets[0])
    if not isinstance(result, float | np.ndarray):
        result = result.cpu() if peer == "torch" else result.get()
    case.check(result, _PEER_SLACK)
    return partial(wall_time, lambda arrays: function(*arrays), sets, synchronise=synchronise)
