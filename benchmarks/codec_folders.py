"""Thumbnails of a folder of camera files, start-up included, beside Pillow on every core."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import Options, Table, attempt
from benchmarks.race import check_similar_pixels
from benchmarks.workloads import Settings, mosaics
from dctcodec.backends.host import threads

FILES = 1000
DISTINCT = 8  # the rest are links to these
CAMERA = 4032, 3024

_PILLOW = """
import multiprocessing, pathlib, sys, PIL.Image
source, target = map(pathlib.Path, sys.argv[1:3])
def thumbnail(path):
    image = PIL.Image.open(path)
    image.draft(None, (256, 256))
    image.thumbnail((256, 256), PIL.Image.Resampling.BILINEAR)
    image.save(target / path.name)
target.mkdir()
multiprocessing.get_context("fork").Pool(int(sys.argv[3])).map(thumbnail, list(source.iterdir()))
"""


def run(options: Options) -> None:
    if not options.wants(cell := f"thumbnails of {FILES:,} files of 12 MP"):
        return
    with tempfile.TemporaryDirectory() as folder:
        source, ours, theirs = (Path(folder, name) for name in ("source", "ours", "theirs"))
        source.mkdir()
        for number, file in enumerate(mosaics(options.corpus, CAMERA, DISTINCT).files(Settings())):
            (source / f"{number}.jpg").write_bytes(file)
        for number in range(DISTINCT, FILES):
            os.link(source / f"{number % DISTINCT}.jpg", source / f"{number}.jpg")
        command = ["-m", "dctcodec", "encode", source, "-o", ours, "--fit", "256x256"]
        times = {"dctcodec": attempt(partial(_time, command, source, ours))}
        if options.peers:
            script = ["-c", _PILLOW, source, theirs, threads()]
            times["Pillow"] = attempt(partial(_time, script, source, theirs))
    Table(options, "Folders", ["dctcodec", "Pillow"]).add(cell, times)


def _time(arguments: list[object], source: Path, target: Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    seconds = time.perf_counter() - start
    if len(os.listdir(target)) != FILES:
        raise AssertionError("some thumbnails are missing")
    expected = Image.open(source / "0.jpg").resize((256, 192), Image.Resampling.BILINEAR)
    check_similar_pixels(np.asarray(Image.open(target / "0.jpg")), np.asarray(expected))
    return seconds
