"""Compiles the kernels in cu/ with PyCUDA, and caches them on disk."""

import contextlib
import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_path
from pycuda import compiler, driver

from dctcodec.errors import BackendError
from dctcodec.files import write_whole
from dctcodec.structs import SOURCE_FOLDER, sources

FLAGS = ["-std=c++17"]


def cubin(source: str, architecture: str, nvcc: str) -> bytes:
    """The machine code of cu/`source`.cu.

    PyCUDA's own cache runs nvcc even on a hit, and does not write atomically.
    """
    key = "\0".join([sources(".h", ".cuh", ".cu"), *FLAGS])
    folder = Path(os.environ.get("DCTCODEC_CACHE_DIR") or user_cache_path("dctcodec"))
    path = folder / f"{source}-{architecture}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.cubin"
    with contextlib.suppress(OSError):
        return path.read_bytes()
    try:
        code: bytes = compiler.compile(
            f'#include "{source}.cu"\n',
            nvcc=nvcc,
            options=FLAGS,
            no_extern_c=True,
            arch=architecture,
            cache_dir=False,
            include_dirs=[SOURCE_FOLDER],
        )
    except (driver.CompileError, OSError) as error:
        raise BackendError(f"nvcc cannot compile {source}.cu for {architecture}: {error}") from None
    with contextlib.suppress(OSError):  # a read-only home costs time, not results
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(path, code, replace=True)
    return code
