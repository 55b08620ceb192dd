"""Encoding to a PSNR or a size: how small the files are, and how long the search takes."""

from __future__ import annotations

import csv
import io
import math
import statistics
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import dctcodec as dc
from benchmarks.harness import (
    Options,
    Table,
    Timing,
    attempt,
    has_gpu,
    kernel_times,
    milliseconds,
    to_gpu,
    wall_time,
)
from benchmarks.pictures import IMAGES, SIZES, Picture, mosaic, photos, scanned_text, screenshot

DECIBELS = 30, 34, 38, 42


def run(options: Options) -> None:
    _times(options)
    if options.corpus and options.wants("sizes against the peers"):
        _against_peers(options, options.corpus / "photos")
    if options.wants("sizes of other pictures"):
        _against_pillow(options)


def checked(picture: Picture, **target: Any) -> bytes:
    """The file, once Pillow has confirmed that it meets its target."""
    file = dc.encode(picture, **target)
    decoded = np.asarray(Image.open(io.BytesIO(file)))
    assert dc.psnr(picture, decoded) >= target.get("target_psnr", 0), "the PSNR is too low"
    assert len(file) <= target.get("target_bytes", math.inf), "the file is too large"
    return file


def _times(options: Options) -> None:
    columns = ["GPU", "GPU, from GPU memory"] * has_gpu() + ["CPU, 2 threads", "one Pillow save"]
    table = Table(options, "The whole search", columns, columns[-1:])
    for name, kind in product(
        ("512x512", "1080p", "4K"), ("34 dB", "38 dB", "45 dB", "1 bit a pixel")
    ):
        if not options.wants(cell := f"search, {name}, {kind}"):
            continue
        pictures = [mosaic(photos(options.corpus), SIZES[name], seed) for seed in range(2)]
        target = {"target_bytes": math.prod(SIZES[name]) // 8}
        if kind.endswith("dB"):
            target = {"target_psnr": int(kind[:2])}
        table.add(cell, _race(pictures, target, options.budget))
        if options.kernels and has_gpu():
            times = kernel_times(partial(dc.encode, pictures[0], backend="cuda", **target))
            print(", ".join(f"{kernel} {milliseconds(time)}" for kernel, time in times.items()))


def _race(pictures: list[Picture], target: dict[str, Any], budget: float) -> dict[str, Timing]:
    expected = checked(pictures[0], backend="cpu", **target)

    def ours(inputs: list[Any], backend: str) -> float:
        encode = partial(dc.encode, backend=backend, **target)
        assert encode(inputs[0]) == expected, "the backends differ"
        return wall_time(encode, inputs, budget)

    times: dict[str, Timing] = {}
    if has_gpu():
        times["GPU"] = attempt(partial(ours, pictures, "cuda"))
        times["GPU, from GPU memory"] = attempt(partial(ours, list(map(to_gpu, pictures)), "cuda"))
    dc.set_threads(2)
    times["CPU, 2 threads"] = attempt(partial(ours, pictures, "cpu"))
    dc.set_threads()
    images = list(map(Image.fromarray, pictures))
    times["one Pillow save"] = wall_time(lambda im: im.save(io.BytesIO(), "JPEG"), images, budget)
    return times


def _against_peers(options: Options, folder: Path) -> None:
    with open(folder / "peer-sizes.tsv") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    ratios: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        picture, decibels = np.asarray(Image.open(folder / row.pop("photo"))), row.pop("psnr_db")
        size = len(checked(picture, target_psnr=float(decibels)))
        for peer, column in product(row, ("all", f"{decibels} dB")):
            ratios[peer][column].append(size / int(row[peer]))
    means = {
        peer: {column: statistics.geometric_mean(each) for column, each in columns.items()}
        for peer, columns in ratios.items()
    }
    _report(options, "Our bytes over each peer's", means)


def _against_pillow(options: Options) -> None:
    ratios = {}
    for name, picture in _other_pictures():
        curve = list(_standard_curve(picture))
        ratios[name] = {
            f"{target} dB": len(checked(picture, target_psnr=target))
            / min(size for size, psnr in curve if psnr >= target)
            for target in DECIBELS
        }
    _report(options, "Our bytes over those of Pillow's smallest file", ratios)


def _other_pictures() -> Iterator[tuple[str, Picture]]:
    for path in sorted(IMAGES.glob("*.png")):
        yield path.stem, np.asarray(Image.open(path))
    coffee = np.asarray(Image.open(IMAGES / "coffee.png"))
    yield "coffee, decoded from quality 75", dc.decode(dc.encode(coffee))
    yield "screenshot", screenshot((960, 540), 0)
    yield "scanned text", scanned_text((620, 877), 0)
    if find_spec("skimage"):
        from skimage import data

        for name in "moon", "page", "immunohistochemistry", "colorwheel":
            yield f"scikit-image's {name}", getattr(data, name)()


def _standard_curve(picture: Picture) -> Iterator[tuple[int, float]]:
    """Every quality and subsampling, optimised or progressive. These are Pillow's very bytes."""
    for quality, subsampling in product(range(1, 101), range(3 if picture.ndim == 3 else 1)):
        files = [dc.encode(picture, quality, subsampling, True, each) for each in (False, True)]
        yield min(map(len, files)), dc.psnr(picture, dc.decode(files[0]))


def _report(options: Options, title: str, rows: dict[str, dict[str, float]]) -> None:
    columns = list(next(iter(rows.values())))
    print(f"\n### {title}\n\n| | {' | '.join(columns)} |\n| --- |{' ---: |' * len(columns)}")
    for name, ratios in rows.items():
        print(f"| {name} | {' | '.join(f'{ratios[column]:.3f}' for column in columns)} |")
        options.results.append({"table": title, "cell": name, "sizes": ratios})
