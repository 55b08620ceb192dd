"""Runs the CUDA backend, kernels included, on a machine without a GPU.

A stand-in for PyCUDA compiles each .cu file with g++ against cuda.h. This finds logic errors,
misaligned accesses and barriers that not all threads reach. It finds few races, so it does not
replace a run on a GPU.
"""

import ctypes
import os
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace


def install():
    """Call this before anything starts CUDA."""
    sys.path.insert(0, str(Path(__file__).parent))
    os.environ["DCTCODEC_CACHE_DIR"] = f"{tempfile.gettempdir()}/dctcodec-emulator-{os.getuid()}"
    libcuda = SimpleNamespace(cuMemHostRegister_v2=lambda *_: 0, cuMemHostUnregister=lambda _: 0)
    load = ctypes.CDLL
    ctypes.CDLL = lambda name, *a, **k: libcuda if name == "libcuda.so.1" else load(name, *a, **k)
