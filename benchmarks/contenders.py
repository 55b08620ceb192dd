"""How dctcodec and each peer do a cell.

A contender yields its ways of doing the cell, or none if it cannot, and its fastest way counts.
Every way starts from `bytes` or ends in them, and returns results in fresh memory.
"""

from __future__ import annotations

import ctypes
import warnings
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import cache, partial
from importlib.util import find_spec
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

import dctcodec as dc
from benchmarks.harness import has_gpu, to_gpu
from benchmarks.pictures import Picture, in_threads
from benchmarks.workloads import Cell


def _unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Way:
    call: Callable[[list[Any]], list[Any]]  # from a batch of inputs to their results
    prepare: Callable[[Any], Any] = _unchanged  # puts an input where the cell starts; not timed
    pixels: Callable[[Any], Picture] = np.asarray  # a decoded result on the host; not timed
    synchronise: Callable[[], object] = lambda: None


type Contender = Callable[[Cell], Iterator[Way]]


def dctcodec(cell: Cell) -> Way:
    one: Callable[..., Any]
    many: Callable[..., Any]
    if cell.encodes:
        one, many, options = dc.encode, dc.encode_batch, asdict(cell.settings)
    else:
        one, many = dc.decode, dc.decode_batch
        options = {"output": "cuda" if cell.on_gpu else "numpy", "scale": cell.scale}
    options["backend"] = cell.backend
    prepare = to_gpu if cell.encodes and cell.on_gpu else _unchanged
    if cell.workload.batch > 1:
        return Way(partial(many, **options), prepare)
    return Way(lambda inputs: [one(inputs[0], **options)], prepare)


def nvimagecodec(cell: Cell) -> Iterator[Way]:
    from nvidia import nvimgcodec as nv

    settings, synchronise = cell.settings, _device_synchroniser()
    if cell.encodes and not settings.restart_marker_rows:
        sampling = "GRAY" if cell.grey else settings.subsampling.replace(":", "")
        parameters = nv.EncodeParams(
            quality_type=nv.QualityType.QUALITY,
            quality_value=settings.quality,
            chroma_subsampling=getattr(nv.ChromaSubsampling, f"CSS_{sampling}"),
            jpeg_encode_params=nv.JpegEncodeParams(
                settings.progressive, optimized_huffman=settings.optimize or settings.progressive
            ),
        )
        encode = partial(_nv_encoder().encode, codec="jpeg", params=parameters)

        def wrap(picture: Picture) -> Any:
            image = nv.as_image(np.atleast_3d(picture))
            return image.cuda() if cell.on_gpu else image

        yield Way(lambda images: list(map(bytes, encode(images))), wrap, synchronise=synchronise)
    if not cell.encodes and cell.scale == 1:
        parameters = nv.DecodeParams(color_spec=nv.GRAY if cell.grey else nv.SRGB)

        def pixels(image: Any) -> Picture:
            return np.asarray(image.cpu())

        def decode(decoder: Any, files: list[bytes]) -> list[Any]:
            images: list[Any] = decoder.decode(files, params=parameters)
            return images if cell.on_gpu else list(map(pixels, images))

        # Its own choice, CUDA cores only, and the hardware, which takes no progressive files.
        choices = [(), (nv.GPU_ONLY, nv.HYBRID_CPU_GPU), (nv.HW_GPU_ONLY,)]
        for kinds in choices[:1] if settings.progressive else choices:
            yield Way(
                partial(decode, _nv_decoder(kinds)),
                pixels=pixels if cell.on_gpu else _unchanged,
                synchronise=synchronise,
            )


@cache
def _nv_encoder() -> Any:
    from nvidia import nvimgcodec as nv

    return nv.Encoder()


@cache
def _nv_decoder(kinds: tuple[Any, ...]) -> Any:
    from nvidia import nvimgcodec as nv

    return nv.Decoder(backends=list(map(nv.Backend, kinds)) or None)


@cache
def _device_synchroniser() -> Callable[[], object]:
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    driver.cuInit(0)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxSetCurrent(context)
    return driver.cuCtxSynchronize


def torchvision(cell: Cell) -> Iterator[Way]:
    """nvJPEG. It works on planar images, and is not charged for that on the GPU."""
    import torch
    from torchvision import io

    warnings.filterwarnings("ignore", "The given (buffer|NumPy array) is not writable")
    settings, synchronise = cell.settings, torch.cuda.synchronize

    def download(tensors: list[Any]) -> list[Any]:
        pinned = [tensor.to("cpu", non_blocking=True) for tensor in tensors]  # from torch's pool
        synchronise()
        return [tensor.numpy() for tensor in pinned]

    def upload(picture: Picture) -> Any:
        return torch.from_numpy(picture).cuda().permute(2, 0, 1).contiguous()

    def encode(images: list[Any]) -> list[bytes]:
        if not cell.on_gpu:
            images = list(map(upload, images))
            synchronise()  # the encoder has a stream of its own
        return [file.tobytes() for file in download(io.encode_jpeg(images, settings.quality))]

    def decode(files: list[bytes]) -> list[Any]:
        tensors = [torch.frombuffer(file, dtype=torch.uint8) for file in files]
        images: list[Any] = io.decode_jpeg(tensors, device="cuda")
        return images if cell.on_gpu else download(images)

    def pixels(planes: Any) -> Picture:
        return np.moveaxis(planes.cpu().numpy() if cell.on_gpu else planes, 0, -1)

    if cell.encodes and settings.plain and settings.subsampling == "4:4:4" and not cell.grey:
        yield Way(encode, upload if cell.on_gpu else _unchanged, synchronise=synchronise)
    if not cell.encodes and cell.scale == 1:
        yield Way(decode, pixels=pixels, synchronise=synchronise)


def simplejpeg(cell: Cell) -> Iterator[Way]:
    """libjpeg-turbo with its exact arithmetic. A batch takes a thread for each core."""
    import simplejpeg

    if cell.on_gpu or (cell.encodes and not cell.settings.plain):
        return
    colours = "GRAY" if cell.grey else "RGB"
    if cell.encodes:
        sampling = "Gray" if cell.grey else cell.settings.subsampling.replace(":", "")
        options = {"quality": cell.settings.quality, "colorsubsampling": sampling}
        one = partial(simplejpeg.encode_jpeg, colorspace=colours, fastdct=False, **options)
    else:
        # It takes the smallest scale that leaves at least this height.
        height = 0 if cell.scale == 1 else len(cell.workload.pictures[0]) // cell.scale
        one = partial(simplejpeg.decode_jpeg, colorspace=colours, min_height=height)
    call = partial(in_threads, one) if cell.workload.batch > 1 else lambda inputs: [one(inputs[0])]
    yield Way(call, np.atleast_3d if cell.encodes else _unchanged)


def pillow(cell: Cell) -> Iterator[Way]:
    """libjpeg-turbo again, for the settings that simplejpeg does not offer."""
    if cell.encodes and not cell.on_gpu and not cell.settings.plain:

        def encode(image: Image.Image) -> bytes:
            image.save(file := BytesIO(), "JPEG", **asdict(cell.settings))
            return file.getvalue()

        yield Way(lambda images: list(map(encode, images)), Image.fromarray)


def installed_peers(gpu: bool = True) -> dict[str, Contender]:
    peers: dict[str, Contender] = {}
    if gpu and has_gpu():
        if find_spec("nvidia") and find_spec("nvidia.nvimgcodec"):
            peers["nvImageCodec"] = nvimagecodec
        if find_spec("torchvision"):
            peers["torchvision"] = torchvision
    if find_spec("simplejpeg"):
        peers["simplejpeg"] = simplejpeg
    return peers
