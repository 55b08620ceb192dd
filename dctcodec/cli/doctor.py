import os
import platform
import sys
from io import BytesIO

import click
import numpy as np
import PIL.Image

import dctcodec as dc
from dctcodec.backends import cuda_backend, find_nvcc
from dctcodec.backends.host import threads
from dctcodec.cli.printing import print_fields, print_json

_PASSED = "gives Pillow's bytes and pixels"


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def command(as_json: bool) -> None:
    """Say which backend is in use, and what the GPU lacks.

    Each backend that can run encodes and decodes a small picture as a check.
    """
    gpu = missing = None
    try:
        cuda = cuda_backend()
        gpu = f"{cuda.device_name} ({cuda.architecture})"
    except dc.BackendError as error:
        missing = str(error)
    checks = {name: _check(name) for name in (["cpu", "cuda"] if gpu else ["cpu"])}
    setting = os.environ.get("DCTCODEC_BACKEND") or "auto"
    backend = ("cuda" if gpu else "cpu") if setting == "auto" else setting
    if backend not in checks:
        checks[backend] = "cannot run, but DCTCODEC_BACKEND asks for it"
    versions = {
        "dctcodec": dc.__version__,
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "Pillow": PIL.__version__,
    }
    if as_json:
        found = {"gpu": gpu, "missing": missing, "nvcc": find_nvcc(), "threads": threads()}
        print_json({"backend": backend, **found, "checks": checks, "versions": versions})
    else:
        note = ", and the CPU for calls where that is faster" if gpu and setting == "auto" else ""
        print_fields(
            {
                "backend": backend + note,
                "GPU": gpu or f"not usable: {missing}",
                "nvcc": find_nvcc(),
                "CPU threads": threads(),
                **{f"{name} check": result for name, result in checks.items()},
                "versions": ", ".join(f"{name} {number}" for name, number in versions.items()),
            }
        )
    sys.exit(0 if set(checks.values()) == {_PASSED} else 1)


def _check(backend: str) -> str:
    pixels = np.random.default_rng(0).integers(256, size=(45, 67, 3), dtype=np.uint8)
    PIL.Image.fromarray(pixels).save(file := BytesIO(), "JPEG")
    try:
        if dc.encode(pixels, backend=backend) != file.getvalue():
            return "failed: the bytes are not Pillow's"
        expected = np.asarray(PIL.Image.open(file))
        if not np.array_equal(dc.decode(file.getvalue(), backend=backend), expected):
            return "failed: the pixels are not Pillow's"
    except dc.Error as error:
        return f"failed: {error}"
    return _PASSED
