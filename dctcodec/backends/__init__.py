"""Chooses the backend for a call. Importing this never starts CUDA."""

from __future__ import annotations

import ctypes
import os
import warnings
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

from dctcodec.backends.base import Backend, Kernel, Queue
from dctcodec.backends.cpu import CpuBackend
from dctcodec.errors import BackendError

if TYPE_CHECKING:
    from dctcodec.backends.cuda import CudaBackend

__all__ = ["Backend", "Kernel", "Queue", "choose", "cpu_backend", "cuda_backend", "release_memory"]

CUDA_START_UP = 0.6  # seconds

_cuda: CudaBackend | str | None = None  # the backend, or why there is none
_starting = Lock()
_forgone = 0.0  # seconds that the GPU would have saved so far


@cache
def cpu_backend() -> Backend:
    return CpuBackend()


def cuda_backend() -> CudaBackend:
    """Starts CUDA if need be. Raises BackendError with exactly what is missing."""
    global _cuda
    if _cuda is None:
        with _starting:
            try:
                _cuda = _cuda or _start_cuda()
            except BackendError as error:
                _cuda = str(error)
    if isinstance(_cuda, str):
        raise BackendError(_cuda)
    return _cuda


def choose(name: str, gpu_arrays: bool = False, gpu_saves: float = 0.0) -> Backend:
    """The backend for a call.

    `gpu_arrays` says that its input or output is on the GPU. Otherwise "auto" goes by
    `gpu_saves`, the seconds that a running GPU would save, and starts CUDA once the savings
    forgone would have paid for that.
    """
    global _forgone
    if name == "auto" and not gpu_arrays:
        name = os.environ.get("DCTCODEC_BACKEND") or name
        if name not in ("auto", "cpu", "cuda"):
            raise ValueError(f"DCTCODEC_BACKEND must be auto, cpu or cuda, not {name!r}")
    if name == "cuda" or (name == "auto" and gpu_arrays):
        return cuda_backend()
    if name not in ("auto", "cpu"):
        raise ValueError(f'the backend must be "auto", "cpu" or "cuda", not {name!r}')
    if gpu_arrays:
        raise ValueError('backend="cpu" cannot take or return GPU arrays; use "auto" or "cuda"')
    if name == "auto" and gpu_saves > 0:
        _forgone += gpu_saves
        if _cuda is None and _forgone > CUDA_START_UP:
            _try_cuda()
        if isinstance(_cuda, Backend):
            return _cuda
    return cpu_backend()


def release_memory() -> None:
    """Frees the memory that dctcodec keeps between calls, on the host and the GPU."""
    cpu_backend().release_memory()
    if isinstance(_cuda, Backend):
        _cuda.release_memory()


def _try_cuda() -> None:
    try:
        cuda_backend()
    except BackendError as error:
        if _has_driver() and _missing_tools():
            warnings.warn(f"dctcodec is using the CPU: {error}", RuntimeWarning, stacklevel=4)


def _start_cuda() -> CudaBackend:
    if not _has_driver():
        raise BackendError("no NVIDIA driver is installed (libcuda.so.1 was not found)")
    if missing := _missing_tools():
        raise BackendError("; ".join(missing))
    try:
        from dctcodec.backends.cuda import CudaBackend
    except ImportError as error:
        raise BackendError(f"PyCUDA cannot be imported: {error}") from None
    return CudaBackend(str(find_nvcc()))


def _has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _missing_tools() -> list[str]:
    from importlib.util import find_spec

    missing = []
    if not find_spec("pycuda"):
        missing.append('PyCUDA is not installed (in a checkout: pip install ".[cuda]")')
    if not find_nvcc():
        missing.append("nvcc was not found (install the CUDA toolkit, and set PATH or CUDA_HOME)")
    return missing


def find_nvcc() -> str | None:
    from shutil import which

    toolkit = os.environ.get("CUDA_HOME") or "/usr/local/cuda"
    return which("nvcc") or which("nvcc", path=os.path.join(toolkit, "bin"))


def _after_fork() -> None:
    global _cuda, _starting
    cpu_backend.cache_clear()  # another thread may have held its lock
    if isinstance(_cuda, Backend) or _starting.locked():
        _cuda = (
            "CUDA was started before this process was forked, and does not survive a fork: "
            'use the "spawn" start method, or backend="cpu"'
        )
    _starting = Lock()


os.register_at_fork(after_in_child=_after_fork)
