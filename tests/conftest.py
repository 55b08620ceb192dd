import os
from pathlib import Path

import emulator
import pytest

import dctcodec as dc
from dctcodec.backends import cuda_backend

pytest_plugins = ["placement", "plugin_project", "pytest_dctcodec", "pytester"]


def pytest_addoption(parser):
    parser.addoption("--corpus", type=Path, help="a folder of public test files: jpeg/ and photos/")
    parser.addoption("--require-cuda", action="store_true", help="fail where there is no GPU")
    parser.addoption("--emulate-cuda", action="store_true", help="run the kernels on the CPU")


def pytest_configure(config):
    if config.getoption("--emulate-cuda"):
        emulator.install()


@pytest.fixture
def cuda(request):
    """The CUDA backend, for tests that need a GPU."""
    try:
        return cuda_backend()
    except dc.BackendError as error:
        (pytest.fail if request.config.getoption("--require-cuda") else pytest.skip)(str(error))


@pytest.fixture(params=["cpu", "cuda"])
def backend(request):
    """The name of each backend that is present."""
    if request.param == "cuda":
        request.getfixturevalue("cuda")
    return request.param


@pytest.fixture
def to_device(cuda):
    """A function that copies a NumPy array to the GPU."""
    from pycuda import driver

    def copy(array):
        with cuda.queue() as queue:
            result = queue.empty(array.shape, array.dtype)
            driver.memcpy_htod_async(result.address, array.tobytes(), None)
            driver.Context.synchronize()
        return result

    return copy


@pytest.fixture
def to_backend(backend, request):
    """A function that puts a NumPy array where the backend's own arrays live."""
    return request.getfixturevalue("to_device") if backend == "cuda" else lambda array: array


@pytest.fixture(scope="session")
def corpus(request):
    return request.config.getoption("--corpus") or pytest.skip("needs --corpus DIR")


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch, request):
    """Runs a test as a user's script: elsewhere, and leaving no setting behind."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath), prepend=os.pathsep)
    yield
    dc.set_threads()


@pytest.fixture
def tall_tiles(monkeypatch):
    """Only large inputs get tall tiles, so a few thread blocks are made to count as many."""
    ops = dc.ops
    for module in ops.separable, ops.strips:
        monkeypatch.setattr(module, "ENOUGH_BLOCKS", 1)
    monkeypatch.setattr(ops.flat_windows, "_ENOUGH_THREADS", 1)
    monkeypatch.setattr(ops.streams, "MULTIPROCESSORS", 1)
    plans = ops.separable._plan_tiles, ops.plans.plan_for
    for plan in plans:
        plan.cache_clear()
    yield
    for plan in plans:
        plan.cache_clear()


@pytest.fixture
def launched(cuda, monkeypatch):
    """The names of the GPU's kernels, as they are launched."""
    names, launcher = [], cuda.launcher
    monkeypatch.setattr(cuda, "launcher", lambda k: names.append(k.name) or launcher(k))
    return names
