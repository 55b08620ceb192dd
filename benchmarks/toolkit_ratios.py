"""Resizing and pooling by many ratios, as a share of a copy's speed in kernel time.

A GPU's kernels are quicker at some ratios and widths than at others, which a few cases would hide.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from benchmarks.copy_share import Operands, Ratio, reduced
from benchmarks.harness import Options, Table, attempt, has_gpu
from benchmarks.pictures import mosaic, photos
from dctcodec import ops

_UNEVEN = (2, 0.9), (0.9, 2), (100, 1)
_RATIOS: dict[str, tuple[Callable[..., Any], Sequence[Ratio]]] = {
    "bilinear": (ops.resize, (0.7, 1.1, 1.5, 2, 3, 4)),
    "supersample": (partial(ops.resize, method="supersample"), (1.1, 1.5, 2, 3)),
    "antialias": (
        partial(ops.resize, method="antialias"),
        (1.1, 1.5, 2, 3, 5, 8, 10, 25, 100, 750, *_UNEVEN),
    ),
    "pool": (ops.pool, (2, 2.4, 3, 5, 8, 26.7, 100, (60, 1))),
}


def run(options: Options) -> None:
    if not has_gpu():
        return
    odd = mosaic(photos(options.corpus), (6001, 4001), 0)
    even = odd[:-1, :-1].copy()
    images = {
        "uint8": even,
        "uint8, 6001x4001": odd,
        "uint8 grey, 9000x8000": even.reshape(8000, 9000),
        "uint16": even * np.uint16(257),
        "float32": even.astype(np.float32),
    }
    operands = {name: Operands([image]) for name, image in images.items()}
    table = Table(options, "Kernel time, of copy, by ratio", list(images), [])
    for name, (function, ratios) in _RATIOS.items():
        for ratio in ratios:
            if options.wants(cell := f"{name} by {ratio}, GPU"):
                job = partial(reduced, function, ratio)
                table.add(cell, {n: attempt(partial(operands[n].share, job)) for n in images})
