"""The operations and `psnr` on views and batches, as a share of a copy's speed in kernel time."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import dctcodec as dc
from benchmarks.copy_share import Operands, View, reduced
from benchmarks.harness import Options, Table, attempt, has_gpu
from benchmarks.pictures import SIZES, mosaic, photos
from dctcodec import ops

# Each holds about as many samples as a 24 MP RGB image.
_LAYOUTS: dict[str, tuple[tuple[int, ...], View]] = {
    "crop": ((4000, 6000, 3), lambda x: x[:, 7:-9]),
    "CHW": ((3, 4000, 6000), lambda x: x.transpose(1, 2, 0)),
    "BGR": ((4000, 6000, 3), lambda x: x[..., ::-1]),
    "transposed": ((6000, 4000, 3), lambda x: x.transpose(1, 0, 2)),
    "NHWC 224": ((478, 224, 224, 3), lambda x: x),
    "NCHW 224": ((478, 3, 224, 224), lambda x: x.transpose(0, 2, 3, 1)),
    "NHWC 32": ((23437, 32, 32, 3), lambda x: x),
}
_antialias, _psnr = partial(ops.resize, method="antialias"), partial(dc.psnr, data_range=255)

# Each function, and how many images it takes.
_JOBS: dict[str, tuple[Callable[..., Any], int]] = {
    "bilinear by 1.5": (partial(reduced, ops.resize, 1.5), 1),
    "antialias by 2": (partial(reduced, _antialias, 2), 1),
    "antialias by 4": (partial(reduced, _antialias, 4), 1),
    "decimate x by 2": (partial(ops.decimate, y=1), 1),
    "pool by 2": (partial(reduced, ops.pool, 2), 1),
    "pool mean of all": (partial(ops.pool, size=(1, 1)), 1),
    "absdiff": (partial(ops.elementwise, "absdiff"), 2),
    "psnr": (_psnr, 2),
    "psnr by image": (partial(_psnr, by="image"), 2),
    "psnr of luma": (partial(_psnr, luma=True), 2),
}


def run(options: Options) -> None:
    if not has_gpu():
        return
    pair = [mosaic(photos(options.corpus), SIZES["24 MP"], seed).ravel() for seed in (0, 1)]
    for dtype in "uint8", "float32":
        operands = {
            name: Operands([x[: np.prod(shape)].reshape(shape).astype(dtype) for x in pair], view)
            for name, (shape, view) in _LAYOUTS.items()
        }
        table = Table(options, f"Kernel time, of copy, by layout, {dtype}", list(operands), [])
        for name, job in _JOBS.items():
            if options.wants(cell := f"{name}, {dtype}, GPU"):
                table.add(cell, {n: attempt(partial(o.share, *job)) for n, o in operands.items()})
