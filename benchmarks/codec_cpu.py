"""The CPU backend beside libjpeg-turbo, which has one thread for an image, and start-up time."""

import sys
import tempfile
from functools import cache, partial
from itertools import product
from pathlib import Path

import dctcodec as dc
from benchmarks.contenders import installed_peers
from benchmarks.harness import Options, Table, attempt, process_time
from benchmarks.pictures import SIZES
from benchmarks.race import race
from benchmarks.workloads import Cell, Settings, mosaics
from dctcodec.backends.host import threads

_SIZES = {"200x150": (200, 150), **SIZES}


def run(options: Options) -> None:
    tables = {"one thread": (1, ("200x150", "1080p")), "all cores": (threads(), tuple(_SIZES))}
    for label, (count, sizes) in tables.items():
        dc.set_threads(count)
        cells = partial(_cells, options.corpus, sizes, label)
        race(options, f"CPU backend, {label}", cells, installed_peers(gpu=False))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "photo.jpg")
        path.write_bytes(mosaics(options.corpus, SIZES["512x512"]).files(Settings())[0])
        _start_up(options, path)


@cache
def _cells(corpus: Path | None, sizes: tuple[str, ...], label: str) -> dict[str, Cell]:
    workloads = {size: mosaics(corpus, _SIZES[size]) for size in sizes}
    cells = {}
    for encodes, size in product((False, True), sizes):
        cell = Cell(workloads[size], encodes, backend="cpu")
        cells[f"{cell.task}, {size}, {label}"] = cell
    return cells


def _start_up(options: Options, path: Path) -> None:
    imports = "import numpy, PIL.Image"
    rows = {
        "import dctcodec": (["-c", "import dctcodec"], imports),
        "dctcodec info": (
            ["-m", "dctcodec", "info", str(path)],
            f"{imports}; print(PIL.Image.open({str(path)!r}))",
        ),
    }
    columns = ["dctcodec", "Pillow and NumPy"]
    table = Table(options, "Start-up", columns)
    for name, (ours, theirs) in rows.items():
        if options.wants(name):
            commands = [sys.executable, *ours], [sys.executable, "-c", theirs]
            times = [attempt(partial(process_time, command)) for command in commands]
            table.add(name, dict(zip(columns, times, strict=True)))
