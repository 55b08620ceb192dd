"""Threads, forks, exits and long runs."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from pictures import assert_same, picture, pillow_decode, pillow_encode, random_case

import dctcodec as dc
from dctcodec.backends.host import threads


def test_calls_from_many_threads(backend):
    cases = list(map(random_case, range(60))) + [(picture("photo", 900, 700), {})] * 4
    files = [pillow_encode(pixels, **options) for pixels, options in cases]

    def there_and_back(case):
        data = dc.encode(case[0], backend=backend, **case[1])
        return data, dc.decode(data, backend=backend)

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(there_and_back, cases * 3))
    for (data, pixels), expected in zip(results, files * 3, strict=True):
        assert data == expected
        assert_same(pixels, pillow_decode(expected))


def run_script(script, **environment):
    folder = Path(dc.__file__).parent.parent
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.fixture
def real_backend(backend, request):
    if backend == "cuda" and request.config.getoption("--emulate-cuda"):
        pytest.skip("needs a real GPU")
    return backend


def test_a_forked_child_works_and_both_exit_cleanly(real_backend):
    script = f"""
import os, sys, numpy as np, dctcodec as dc
pixels = np.random.default_rng(0).integers(0, 256, (900, 900, 3), np.uint8)
data = dc.encode(pixels, backend="{real_backend}")
kept = dc.decode(data, backend="{real_backend}")
on_gpu = "{real_backend}" == "cuda" and dc.decode(data, output="cuda")
if not os.fork():
    print(dc.encode(pixels) == data and (dc.decode(data) == kept).all())
    sys.exit()
print(os.wait()[1] == 0 and (dc.decode(data, backend="{real_backend}") == kept).all())
"""
    assert run_script(script) == ["True", "True"]


def test_memory_stays_flat_over_ten_thousand_calls(real_backend):
    script = f"""
import resource, numpy as np, dctcodec as dc
rng, backend = np.random.default_rng(0), "{real_backend}"
pixels = rng.integers(0, 50, (300, 300, 3), np.uint8)
def used():
    if backend == "cuda":
        print(len(dc.backends.cuda_backend().memory._allocations))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
for call in range(5001):
    height, width = rng.integers(1, 300, 2)
    data = dc.encode(pixels[:height, :width], backend=backend)
    output = "cuda" if backend == "cuda" and call % 2 else "numpy"
    data = data[:-50] if call % 7 == 0 and len(data) > 700 else data
    dc.decode(data, partial=True, output=output, backend=backend)
    if call in (1500, 5000):
        used()
"""
    early, late = np.array(run_script(script), int).reshape(2, -1)
    assert (late - early <= 8).all()


def test_an_array_encodes_while_another_thread_imports_pillow(monkeypatch):
    pixels = picture("photo", 16, 16)
    expected = pillow_encode(pixels)
    monkeypatch.setitem(sys.modules, "PIL.Image", ModuleType("PIL.Image"))  # as yet empty
    assert dc.encode(pixels) == expected


def test_importing_starts_nothing_heavy():
    script = """
import sys
from dctcodec import *
print(*{'pycuda', 'PIL', 'click'} & set(sys.modules))
"""
    assert run_script(script) == []


@pytest.mark.parametrize("first", ["dctcodec", "dctcodec.explain.symbols"])
def test_threads_can_make_the_first_use_of_every_name(first):
    script = f"""
import {first}, dctcodec as dc
from concurrent.futures import ThreadPoolExecutor
assert set(dc.__all__) < set(dir(dc)) and dc.errors and not hasattr(dc, "missing")
with ThreadPoolExecutor(16) as pool:
    print(*pool.map(lambda name: "" if callable(getattr(dc, name)) else name, dc.__all__))
"""
    assert run_script(script) == ["ops"]


@pytest.mark.parametrize("backend", ["cuda"], indirect=True)
def test_a_second_process_does_not_compile(real_backend, tmp_path):
    script = """
import numpy as np, dctcodec as dc
from pycuda import compiler
compile = compiler.compile
compiler.compile = lambda *a, **k: print("compiled") or compile(*a, **k)
dc.mse(np.zeros((8, 8), np.uint8), np.ones((8, 8), np.uint8), backend="cuda")
"""
    assert run_script(script, DCTCODEC_CACHE_DIR=str(tmp_path)) == ["compiled"]
    assert run_script(script, DCTCODEC_CACHE_DIR=str(tmp_path)) == []


def test_lowering_the_thread_count_idles_the_spare_threads():
    script = """
import glob, numpy as np, dctcodec as dc
def nanoseconds():
    files = glob.glob("/proc/self/task/*/schedstat")
    return np.array([int(open(file).read().split()[0]) for file in files])
pixels = np.random.default_rng(0).integers(0, 256, (3000, 3000, 3), np.uint8)
for count in 8, 2, 2:
    dc.set_threads(count)
    before = nanoseconds()
    dc.encode(pixels, backend="cpu")
work = nanoseconds() - before
print((work > work.sum() / 20).sum())
"""
    if not Path("/proc/self/schedstat").exists():
        pytest.skip("needs the kernel's scheduler statistics")
    assert int(*run_script(script, OPENBLAS_NUM_THREADS="1")) <= 2


def test_the_thread_count_may_be_a_numpy_integer():
    try:
        dc.set_threads(np.int64(3))
        assert threads() == 3
    finally:
        dc.set_threads()


def test_a_wrong_backend_variable_is_named(monkeypatch):
    monkeypatch.setenv("DCTCODEC_BACKEND", "GPU")
    with pytest.raises(ValueError, match="DCTCODEC_BACKEND must be"):
        dc.encode(picture())
