"""Other settings, pictures and jobs than the headline's. Pictures are 1080p unless marked."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import dctcodec as dc
from benchmarks.contenders import installed_peers, pillow
from benchmarks.harness import Options, Table, attempt, wall_time
from benchmarks.pictures import SIZES, Picture, noise, scanned_text, screenshot
from benchmarks.race import check_similar_pixels, race
from benchmarks.workloads import Cell, Files, Settings, Workload, mosaics, pillow_decode

HD = SIZES["1080p"]
A4 = 2480, 3508  # at 300 dpi

# Our keywords, jpegtran's flags, and the same edit on pixels.
TRANSFORMS: dict[str, tuple[dict[str, Any], str, Callable[[Picture], Picture]]] = {
    "rotate": ({"rotate": 270}, "-rotate 270", np.rot90),
    "flip": ({"flip": "horizontal"}, "-flip horizontal", np.fliplr),
    "crop": ({"crop": (64, 32, 1344, 752)}, "-crop 1280x720+64+32", lambda p: p[32:752, 64:1344]),
}


def variants(corpus: Path | None) -> dict[str, tuple[Workload, Settings]]:
    photos, usual = mosaics(corpus, HD), Settings()
    full_chroma = Settings(subsampling="4:4:4")
    grey = Workload(lambda seed: np.array(Image.fromarray(photos.draw(seed)).convert("L")))
    return {
        **{f"quality {q}": (photos, Settings(quality=q)) for q in (50, 75, 100)},
        "4:4:4": (photos, full_chroma),
        "grey": (grey, full_chroma),
        "optimised": (photos, Settings(optimize=True)),
        "progressive": (photos, Settings(progressive=True)),
        "restart markers": (photos, Settings(restart_marker_rows=1)),
        "1917x1083": (mosaics(corpus, (1917, 1083)), usual),
        "screenshot": (Workload(partial(screenshot, HD)), usual),
        "scanned A4 text": (Workload(partial(scanned_text, A4)), usual),
        "noise": (Workload(partial(noise, HD)), usual),
    }


def run(options: Options) -> None:
    peers = {**installed_peers(), "Pillow": pillow}
    race(options, "Beyond the headline", partial(_cells, options.corpus), peers)
    _lossless(options, mosaics(options.corpus, HD).files(Settings()))


@cache
def _cells(corpus: Path | None) -> dict[str, Cell]:
    kinds, photos = variants(corpus), mosaics(corpus, HD)
    cells = {}
    for encodes, on_gpu in product((False, True), (True, False)):
        for name, (workload, settings) in kinds.items():
            cell = Cell(workload, encodes, on_gpu, settings)
            cells[f"{cell.task}, {name}"] = cell
    for on_gpu, path in product((True, False), _camera_files(corpus)):
        cell = Cell(Files(path), encodes=False, on_gpu=on_gpu)
        cells[f"{cell.task}, camera file {path.name}"] = cell
    for scale in 2, 4, 8:
        cells[f"decode to NumPy, scale 1/{scale}"] = Cell(photos, encodes=False, scale=scale)
    return cells


def _camera_files(corpus: Path | None) -> list[Path]:
    """The corpus's originals, without those that were shrunk to thumbnails."""
    paths = sorted(corpus.glob("jpeg/exif-samples/**/*.jpg")) if corpus else []
    return [path for path in paths if path.stat().st_size > 100_000]


def _lossless(options: Options, files: list[bytes]) -> None:
    """No GPU codec has these transforms, so the peer is libjpeg's."""
    table = Table(options, "Transforms", ["dctcodec", "jpegtran"])
    for name, (_, flags, _) in TRANSFORMS.items():
        if options.wants(name):
            times = {"dctcodec": attempt(partial(_transform, files, name, options.budget))}
            if options.peers and shutil.which("jpegtran"):
                jpegtran = partial(_jpegtran, flags.split())
                times["jpegtran"] = attempt(partial(wall_time, jpegtran, files, options.budget))
            table.add(name, times)


def _transform(files: list[bytes], name: str, budget: float) -> float:
    keywords, _, edit = TRANSFORMS[name]
    transform = partial(dc.transform, **keywords)
    for file in files:
        result = pillow_decode(transform(file))
        check_similar_pixels(result, edit(pillow_decode(file)))
    return wall_time(transform, files, budget)


def _jpegtran(flags: list[str], file: bytes) -> bytes:
    return subprocess.run(["jpegtran", *flags], input=file, capture_output=True, check=True).stdout
