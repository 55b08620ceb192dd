"""Reading and writing coefficients beside jpeglib, and `roundtrip` beside Pillow, on the host."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import dctcodec as dc
from benchmarks.harness import Options, Table, attempt, wall_time
from benchmarks.pictures import SIZES, Picture, mosaic, photos
from benchmarks.workloads import Settings, pillow_decode, pillow_encode

type Timer = Callable[[list[Picture], float], float]  # takes the pictures and a budget

_SETTINGS = Settings()
_PEERS = {"jpeglib": "jpeglib", "Pillow": "PIL"}


def run(options: Options) -> None:
    jobs: dict[str, dict[str, Timer]] = {
        "read_coefficients": {"dctcodec": _read, "jpeglib": partial(_jpeglib, writes=False)},
        "write_coefficients": {"dctcodec": _write, "jpeglib": partial(_jpeglib, writes=True)},
        "roundtrip": {"dctcodec": _roundtrip, "Pillow": partial(wall_time, _pillow_roundtrip)},
    }
    peers = [name for name, module in _PEERS.items() if options.peers and find_spec(module)]
    columns = ["dctcodec", *peers]
    table = Table(options, "Coefficients", columns)
    for size in "512x512", "4K":
        pictures = [mosaic(photos(options.corpus), SIZES[size], seed) for seed in range(2)]
        for job, timers in jobs.items():
            if options.wants(cell := f"{job}, {size}"):
                names = filter(timers.__contains__, columns)
                times = {n: attempt(partial(timers[n], pictures, options.budget)) for n in names}
                table.add(cell, times)


def _files(pictures: list[Picture]) -> list[bytes]:
    return [pillow_encode(picture, _SETTINGS) for picture in pictures]


def _checked_files(pictures: list[Picture]) -> list[bytes]:
    files = _files(pictures)
    if [dc.write_coefficients(dc.read_coefficients(file)) for file in files] != files:
        raise AssertionError("a file was not written back as it was")
    return files


def _read(pictures: list[Picture], budget: float) -> float:
    return wall_time(dc.read_coefficients, _checked_files(pictures), budget)


def _write(pictures: list[Picture], budget: float) -> float:
    coefficients = list(map(dc.read_coefficients, _checked_files(pictures)))
    return wall_time(dc.write_coefficients, coefficients, budget)


def _jpeglib(pictures: list[Picture], budget: float, writes: bool) -> float:
    def read(path: Path) -> Any:
        jpeg = import_module("jpeglib").read_dct(str(path))
        jpeg.load()
        return jpeg

    with tempfile.TemporaryDirectory() as folder:  # it takes only paths
        paths = [Path(folder, f"{number}.jpg") for number in range(len(pictures))]
        for path, file in zip(paths, _files(pictures), strict=True):
            path.write_bytes(file)
        if not writes:
            return wall_time(read, paths, budget)
        copy = str(Path(folder, "copy.jpg"))
        return wall_time(lambda jpeg: jpeg.write_dct(copy), list(map(read, paths)), budget)


def _roundtrip(pictures: list[Picture], budget: float) -> float:
    roundtrip = partial(dc.roundtrip, quality=_SETTINGS.quality)
    for picture in pictures:
        np.testing.assert_array_equal(roundtrip(picture).image, _pillow_roundtrip(picture))
    return wall_time(roundtrip, pictures, budget)


def _pillow_roundtrip(picture: Picture) -> Picture:
    """Only the pixels: it keeps no stage, and measures nothing."""
    return pillow_decode(pillow_encode(picture, _SETTINGS))
