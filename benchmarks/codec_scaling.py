"""How time and memory grow with the picture, and where the GPU overtakes the CPU."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any
from unittest import mock

import numpy as np

import dctcodec as dc
from benchmarks.harness import Options, Table, Timing, has_gpu, wall_time
from benchmarks.pictures import Picture, mosaic, photos
from dctcodec.backends.pool import Pool

SIDES = 128, 192, 256, 384, 512, 1024
LARGE = {"24 MP": (6000, 4000), "240 MP": (20000, 12000)}


def run(options: Options) -> None:
    backends = ["cpu", "cuda"] if has_gpu() else ["cpu"]
    table = Table(options, "Small pictures, NumPy arrays", ["auto", *backends])
    for side, task in product(SIDES, ("decode", "encode")):
        if options.wants(cell := f"{task}, {side}x{side}"):
            call = _call(task, mosaic(photos(options.corpus), (side, side), 0))
            table.add(cell, {b: wall_time(call, [b], options.budget) for b in ["auto", *backends]})

    columns = [f"{backend}{extra}" for backend in backends for extra in ("", ", memory")]
    table = Table(options, "Large pictures; memory is in raw pictures", columns, [])
    for kind, (name, size) in product(("photo", "white"), LARGE.items()):
        if options.wants(f"{kind}, {name}"):
            white = partial(np.full, (*size[::-1], 3), 255, np.uint8)
            picture = mosaic(photos(options.corpus), size, 0) if kind == "photo" else white()
            for task in "decode", "encode":
                call = _call(task, picture)
                row: dict[str, Timing] = {}
                for backend in backends:
                    row[backend] = wall_time(call, [backend], options.budget)
                    row[f"{backend}, memory"] = f"{_memory(call, backend) / picture.nbytes:.1f}"
                table.add(f"{task}, {kind}, {name}", row)


def _call(task: str, picture: Picture) -> Callable[[str], object]:
    data = dc.encode(picture, 90)
    if task == "decode":
        return lambda backend: dc.decode(data, backend=backend)
    return lambda backend: dc.encode(picture, 90, backend=backend)


def _memory(call: Callable[[str], object], backend: str) -> int:
    """The most bytes that a call takes from any one pool: the host's, or the GPU's."""
    taken: Counter[object] = Counter()
    take = Pool[Any].take

    def counted(pool: Pool[Any], size: int) -> tuple[int, Any]:
        block = take(pool, size)
        taken[pool] += block[0]
        return block

    with mock.patch.object(Pool, "take", counted):
        call(backend)
    return max(taken.values())
