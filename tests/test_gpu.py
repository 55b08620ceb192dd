"""What only the CUDA backend has: kernels' memory, other libraries' arrays, and running out."""

import re
import subprocess
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from pictures import assert_same, picture, pillow_decode, pillow_encode

import dctcodec as dc
from dctcodec.backends import find_nvcc
from dctcodec.backends.cpu import CpuQueue
from dctcodec.structs import SOURCE_FOLDER


def test_the_dct_kernels_use_shared_and_constant_memory(monkeypatch):
    nvcc = find_nvcc() or pytest.skip("needs nvcc")
    launched, run = [], CpuQueue.run  # both backends are given the same kernels
    monkeypatch.setattr(CpuQueue, "run", lambda *a: (launched.append(a[1]), run(*a)))
    dc.decode(dc.encode(picture(), backend="cpu"), backend="cpu")
    transforms = [kernel for kernel in launched if "dct" in kernel.name]
    assert [kernel.name for kernel in transforms] == ["forward_dct_blocks", "inverse_dct_blocks"]
    for kernel in transforms:
        command = [nvcc, "-std=c++17", "-ptx", "-o", "-", f"{SOURCE_FOLDER}/{kernel.source}.cu"]
        ptx = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        body = ptx.split(f".entry {kernel.name}(")[1].split(".entry")[0]
        assert re.search(r"ld\.const\S* .*DCT_MATRIX", body)
        assert "ld.shared" in body
        assert "st.shared" in body


@pytest.fixture
def torch(cuda):
    torch = pytest.importorskip("torch")
    return torch if torch.cuda.is_available() else pytest.skip("needs torch with CUDA")


def test_torch_takes_and_gives_tensors_without_a_copy(torch):
    data = pillow_encode(picture())
    result = dc.decode(data, layout="CHW", output="cuda")
    tensor = torch.as_tensor(result, device="cuda")
    assert tensor.data_ptr() == result.address
    del result
    dc.decode(pillow_encode(picture("noise")), layout="CHW", output="cuda")
    pixels = pillow_decode(data)
    assert_same(tensor.permute(1, 2, 0).cpu(), pixels)
    assert dc.encode(tensor, layout="CHW") == pillow_encode(pixels)
    assert dc.encode(tensor.permute(1, 2, 0)[3:, ::2]) == pillow_encode(pixels[3:, ::2])


def test_cupy_takes_and_gives_arrays_without_a_copy(cuda):
    cupy = pytest.importorskip("cupy")
    data = pillow_encode(picture())
    result = dc.decode(data, output="cuda")
    array = cupy.asarray(result)
    assert array.data.ptr == result.address
    assert dc.encode(array[::-1]) == pillow_encode(pillow_decode(data)[::-1])


@pytest.mark.parametrize(
    "function",
    [dc.encode, dc.ops.decimate, lambda image: dc.ops.elementwise("add", image, image)],
    ids=["encode", "decimate", "elementwise"],
)
def test_input_that_another_stream_is_still_writing_is_waited_for(torch, function):
    pixels = picture()
    source = torch.from_numpy(pixels).cuda()
    tensor = torch.zeros_like(source)
    function(tensor)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        tensor.copy_(source)
    assert np.asarray(function(tensor)).tobytes() == np.asarray(function(pixels)).tobytes()


def test_a_dropped_result_is_not_reused_while_another_stream_reads_it(torch, to_device):
    first, second = picture(), picture("noise")
    inputs = to_device(first), to_device(second)
    tensor = torch.as_tensor(dc.ops.decimate(inputs[0]), device="cuda")
    copy = torch.zeros_like(tensor)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        copy.copy_(tensor)
    del tensor
    dc.ops.decimate(inputs[1])
    assert_same(copy.cpu(), dc.ops.decimate(first))


@pytest.mark.parametrize("function", [dc.encode, dc.ops.decimate], ids=["encode", "decimate"])
def test_a_result_that_another_library_is_writing_is_waited_for(torch, to_device, function):
    pixels = picture()
    source, result = torch.from_numpy(pixels).cuda(), to_device(np.zeros_like(pixels))
    function(result)
    tensor = torch.as_tensor(result[1:], device="cuda")
    tensor.copy_(source[1:] * 0)  # loading torch's kernels would wait for the device
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        tensor.copy_(source[1:])
    assert np.asarray(function(result[1:])).tobytes() == np.asarray(function(pixels[1:])).tobytes()


@pytest.mark.parametrize("function", [dc.dct, dc.ops.decimate], ids=["queued", "direct"])
def test_only_memory_that_was_shown_to_another_library_is_waited_for(cuda, to_device, function):
    from pycuda import driver

    def waits():
        with patch.object(driver, "Context", wraps=driver.Context) as context:
            function(image)
        return context.synchronize.called

    image = to_device(np.zeros((16, 16), np.float32))
    function(image)
    assert not waits()
    assert function(image).__cuda_array_interface__
    assert waits()
    assert not waits()
    assert image[:1].__cuda_array_interface__
    assert waits()


def test_a_dropped_numpy_result_is_not_reused_while_torch_copies_it(torch, to_device):
    first, second = to_device(picture()), to_device(picture("noise"))
    copy = torch.from_numpy(first.get()).cuda()
    result = torch.from_numpy(first.get())
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        copy.copy_(result, non_blocking=True)
    del result
    second.get()
    torch.cuda.synchronize()
    assert_same(copy.cpu(), picture())


def test_misaligned_gpu_elements_are_refused():
    interface = {"version": 3, "shape": (8, 8), "typestr": "<f4", "data": (4098, False)}
    with pytest.raises(ValueError, match="float32 elements are not aligned"):
        dc.dct(SimpleNamespace(__cuda_array_interface__=interface))


def test_running_out_of_memory_leaves_the_library_usable(torch):
    huge = torch.zeros(1, dtype=torch.uint8, device="cuda").expand(65500, 65500, 4)
    with pytest.raises(dc.BackendError, match="out of memory"):
        dc.ops.resize(huge[None].expand(64, -1, -1, -1), (65500, 65500))
    assert dc.encode(picture(), backend="cuda") == pillow_encode(picture())


def test_the_cpu_backend_refuses_gpu_arrays(to_device):
    with pytest.raises(ValueError, match="cannot take or return GPU arrays"):
        dc.encode(to_device(np.zeros((8, 8), np.uint8)), backend="cpu")
