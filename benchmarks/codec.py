"""The headline cells: photos at quality 90 and 4:2:0 unless marked, with no restart markers."""

from functools import cache, partial
from pathlib import Path

from benchmarks.contenders import installed_peers
from benchmarks.harness import Options
from benchmarks.pictures import SIZES, web_size
from benchmarks.race import race
from benchmarks.workloads import Cell, Settings, mosaics


def run(options: Options) -> None:
    race(options, "Codec", partial(_cells, options.corpus), installed_peers())


@cache
def _cells(corpus: Path | None) -> dict[str, Cell]:
    workloads = {name: mosaics(corpus, size) for name, size in SIZES.items()}
    workloads["256 web"] = mosaics(corpus, web_size, calls=3, batch=256)
    workloads["64 x 1080p"] = mosaics(corpus, SIZES["1080p"], calls=2, batch=64)
    rows = {
        "decode to GPU": (False, True, Settings()),
        "decode to NumPy": (False, False, Settings()),
        "encode from GPU": (True, True, Settings()),
        "encode from GPU at 4:4:4": (True, True, Settings(subsampling="4:4:4")),
        "encode from NumPy": (True, False, Settings()),
    }
    cells = {
        f"{row}, {name}": Cell(workload, encodes, on_gpu, settings)
        for row, (encodes, on_gpu, settings) in rows.items()
        for name, workload in workloads.items()
    }
    for name in "4K", "256 web":
        cells[f"progressive decode to GPU, {name}"] = Cell(
            workloads[name], encodes=False, on_gpu=True, settings=Settings(progressive=True)
        )
    return cells
