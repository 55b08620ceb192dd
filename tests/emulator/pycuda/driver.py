"""The part of pycuda.driver that the CUDA backend uses. Everything happens at once, on the host."""

import ctypes
import tempfile
import threading
from types import SimpleNamespace

import numpy as np

TOTAL_MEMORY = 4 << 30

function_attribute = SimpleNamespace(MAX_THREADS_PER_BLOCK=0)
_stack = threading.local()


class Error(Exception):
    pass


class MemoryError(Error):
    pass


class CompileError(Error):
    pass


def _need_context():
    if not getattr(_stack, "depth", 0):
        raise Error("no context is current")


class Context:
    def push(self):
        _stack.depth = getattr(_stack, "depth", 0) + 1

    @staticmethod
    def pop():
        _need_context()
        _stack.depth -= 1

    synchronize = staticmethod(_need_context)


class Device:
    def __init__(self, ordinal):
        self.retain_primary_context = Context
        self.name = lambda: "emulated GPU"
        self.compute_capability = lambda: (0, 0)

    @staticmethod
    def count():
        return 1


class Stream:
    def __init__(self, flags):
        self.synchronize = _need_context


class mem_alloc:
    used = 0

    def __init__(self, size):
        _need_context()
        if size > mem_get_info()[0]:
            raise MemoryError("out of memory")
        mem_alloc.used += size
        self.size = size
        self.memory = np.full(size + 255, 0xA5, np.uint8)

    def __int__(self):
        return self.memory.ctypes.data + -self.memory.ctypes.data % 256

    def free(self):
        _need_context()
        mem_alloc.used -= self.size


class Function:
    def __init__(self, library, name):
        self.launch = getattr(library, f"launch_{name}")
        self.get_attribute = lambda _: ctypes.c_int.in_dll(library, f"threads_{name}").value

    def _launch_kernel(self, grid, block, parameters, shared_size, stream):
        _need_context()
        self.launch(grid[0], parameters, len(parameters))


def module_from_buffer(code):
    with tempfile.NamedTemporaryFile() as file:
        file.write(code)
        file.flush()
        library = ctypes.CDLL(file.name)
    return SimpleNamespace(get_function=lambda name: Function(library, name))


def init():
    pass


def mem_get_info():
    return TOTAL_MEMORY - mem_alloc.used, TOTAL_MEMORY


def memset_d8_async(address, value, size, stream):
    ctypes.memset(address, value, size)


def memcpy_htod_async(address, source, stream):
    source = np.frombuffer(source, np.uint8)
    ctypes.memmove(address, source.ctypes.data, source.nbytes)


def memcpy_dtoh_async(target, address, stream):
    ctypes.memmove(target.ctypes.data, address, target.nbytes)
