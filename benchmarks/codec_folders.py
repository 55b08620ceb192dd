"""Thumbnails of a folder of camera files, start-up included, beside Pillow on every core."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import Options, Table, Timing, attempt, wall_time
from benchmarks.race import check_similar_pixels
from benchmarks.workloads import Settings, mosaics
from dctcodec.backends.host import threads

FILES = 1000
DISTINCT = 8  # the rest are links to these
CAMERA = 4032, 3024
THUMBNAIL = 256, 192

_PILLOW = """
import multiprocessing, os, pathlib, sys, PIL.Image
source, _, target = map(pathlib.Path, sys.argv[1:])
def thumbnail(path):
    image = PIL.Image.open(path)
    image.draft(None, (256, 256))
    image.thumbnail((256, 256), PIL.Image.Resampling.BILINEAR)
    image.save(target / path.name)
pool = multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0)))
pool.map(thumbnail, list(source.iterdir()), chunksize=4)
"""
_COMMAND = "-m", "dctcodec", "encode", "--fit=256x256"


def run(options: Options) -> None:
    title = f"Thumbnails of {FILES:,} files of 12 MP"
    table = Table(options, title, ["dctcodec", "Pillow"])
    with tempfile.TemporaryDirectory() as name:
        folder = _Folder(Path(name), options.corpus)
        pillow = cache(partial(attempt, partial(folder.time, ["-c", _PILLOW])))
        for cell, measure in {
            "one machine": partial(folder.time, _COMMAND),
            "CPU backend": partial(folder.time, [*_COMMAND, "--backend=cpu"]),
            "Dask, 1 worker": partial(_with_dask, folder, 1),
            "Dask, 2 workers": partial(_with_dask, folder, 2),
        }.items():
            if options.wants(cell):
                table.add(
                    cell,
                    {"dctcodec": attempt(measure), "Pillow": pillow() if options.peers else ""},
                )


class _Folder:
    def __init__(self, root: Path, corpus: Path | None) -> None:
        self._root, self._source = root, root / "source"
        self._source.mkdir()
        workload = mosaics(corpus, CAMERA, DISTINCT)
        for number, file in enumerate(workload.files(Settings())):
            (self._source / f"{number}.jpg").write_bytes(file)
        for number in range(DISTINCT, FILES):
            os.link(self._source / f"{number % DISTINCT}.jpg", self._source / f"{number}.jpg")
        self._expected = [
            np.asarray(Image.fromarray(picture).resize(THUMBNAIL, Image.Resampling.BILINEAR))
            for picture in workload.pictures
        ]

    def time(self, arguments: Sequence[str]) -> float:
        """The median seconds of Python with these arguments, each time into an empty folder."""
        targets = []

        def convert(_: None) -> None:
            targets.append(tempfile.mkdtemp(dir=self._root))
            command = [sys.executable, *arguments, str(self._source), "-o", targets[-1]]
            subprocess.run(command, check=True, capture_output=True)

        seconds = wall_time(convert, [None])
        for number in range(FILES):
            thumbnail = np.asarray(Image.open(Path(targets[-1], f"{number}.jpg")))
            check_similar_pixels(thumbnail, self._expected[number % DISTINCT])
        return seconds


def _with_dask(folder: _Folder, workers: int) -> Timing:
    """On a cluster that is running already, whose workers share this machine's cores and GPU."""
    if not find_spec("distributed"):
        return "Dask is not installed"
    from distributed import LocalCluster

    share = max(threads() // workers, 1)
    with LocalCluster(
        n_workers=workers,
        threads_per_worker=share,
        env={"DCTCODEC_THREADS": "1"},
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        return folder.time([*_COMMAND, f"--scheduler={cluster.scheduler_address}"])
