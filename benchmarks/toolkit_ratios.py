"""Resizing and pooling by many ratios, as a share of a copy's speed in kernel time.

A GPU's kernels are quicker at some ratios and widths than at others, which a few cases would hide.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from benchmarks.harness import (
    INPUT_SETS,
    Options,
    Table,
    attempt,
    device_copy_time,
    has_gpu,
    kernel_time,
    to_gpu,
)
from benchmarks.pictures import mosaic, photos
from dctcodec import DeviceArray, ops

_RATIOS: dict[str, tuple[Callable[..., Any], Sequence[float]]] = {
    "bilinear": (ops.resize, (0.7, 1.1, 1.5, 2, 3, 4)),
    "supersample": (partial(ops.resize, method="supersample"), (1.1, 1.5, 2, 3)),
    "antialias": (partial(ops.resize, method="antialias"), (1.1, 1.5, 2, 3, 5, 8, 10, 25, 100)),
    "pool": (ops.pool, (2, 3, 5, 8, 26.7, 100)),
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
    copies = {name: [to_gpu(image) for _ in range(INPUT_SETS)] for name, image in images.items()}
    table = Table(options, "Kernel time, of copy, by ratio", list(images), [])
    for name, (function, ratios) in _RATIOS.items():
        for ratio in ratios:
            if options.wants(cell := f"{name} by {ratio}, GPU"):
                share = partial(_share_of_copy, function, ratio)
                table.add(cell, {n: attempt(partial(share, images[n], copies[n])) for n in images})


def _share_of_copy(
    function: Callable[..., Any], ratio: float, image: Any, copies: Sequence[DeviceArray]
) -> str:
    size = int(image.shape[1] / ratio), int(image.shape[0] / ratio)
    result = function(copies[0], size).get()
    if not np.array_equal(result, function(image, size, backend="cpu")):
        raise AssertionError("the backends differ")
    rotation = cycle(copies)
    seconds = kernel_time(lambda: function(next(rotation), size))
    return f"{device_copy_time((image.nbytes + result.nbytes) // 2) / seconds:.0%}"
