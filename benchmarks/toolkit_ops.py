"""The image operations beside NumPy, Pillow, torch and CuPy.

The targets on a GPU are 70% of a copy's speed for large images, and the speed of torch and CuPy.
The copy moves every byte of the inputs and the result, so no case here skips source rows.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.array_race import Case, Function, race
from benchmarks.harness import Options
from benchmarks.pictures import SIZES, Picture, Size, mosaic, photos
from dctcodec import ops

# Integers may round a half the other way. Floats, which here reach 255, differ in their last bits.
_TOLERANCES = {"uint8": 1, "float32": 0.02}


def run(options: Options) -> None:
    race(options, "Resizing", partial(_resizing, options.corpus), "NumPy", "Pillow")
    race(options, "Decimating and pooling", partial(_shrinking, options.corpus), "NumPy", "Pillow")
    race(options, "Elementwise", partial(_arithmetic, options.corpus), "NumPy")


@cache
def _picture(corpus: Path | None, size: Size, seed: int) -> Picture:
    return mosaic(photos(corpus), size, seed)


def _images(corpus: Path | None, size: Size, dtype: str, count: int = 1) -> list[Any]:
    return [_picture(corpus, size, seed).astype(dtype) for seed in range(count)]


def _field(corpus: Path | None, size: Size) -> list[Any]:
    return [_picture(corpus, size, 0)[..., :2].astype(np.float32)]


def _masked_pair(corpus: Path | None, size: Size, dtype: str) -> list[Any]:
    return [*_images(corpus, size, dtype, 2), _picture(corpus, size, 2)[..., 1] > 100]


def _kinds() -> Iterator[tuple[str, Size, str]]:
    for size, dtype in itertools.product(("512x512", "24 MP"), _TOLERANCES):
        yield f"{dtype} RGB, {size}", SIZES[size], dtype


def _divided(size: Size, divisor: float) -> Size:
    return int(size[0] / divisor), int(size[1] / divisor)


def _resizing(corpus: Path | None) -> Iterator[Case]:
    for kind, full, dtype in _kinds():
        for name, method, source, size in (
            ("bilinear to 2/3", "bilinear", full, _divided(full, 1.5)),
            ("bilinear from 1/2", "bilinear", _divided(full, 2), full),
            ("supersample to 2/5", "supersample", full, _divided(full, 2.5)),
            ("supersample to 2/3", "supersample", full, _divided(full, 1.5)),
            ("antialias to 1/2", "antialias", full, _divided(full, 2)),
            ("antialias to 1/4", "antialias", full, _divided(full, 4)),
            ("antialias to 1/25", "antialias", full, _divided(full, 25)),
        ):
            peers = _resizers(method, size, enlarging=source != full)
            images = partial(_images, corpus, source, dtype)
            ours = partial(ops.resize, size=size, method=method)
            yield Case(
                f"{name}, {kind}", images, ours, next(iter(peers)), peers, _TOLERANCES[dtype]
            )
        if dtype == "float32":
            peers = {n: _doubled(f) for n, f in _resizers("bilinear", full).items()}
            field = partial(_field, corpus, _divided(full, 2))
            ours = partial(ops.upscale_field, size=full, scale=2)
            name = f"upscale_field from 1/2, {kind.replace('RGB', 'xy')}"
            yield Case(name, field, ours, "NumPy", peers, _TOLERANCES[dtype])


def _resizers(method: str, size: Size, enlarging: bool = False) -> dict[str, Function]:
    """The peers that have a method. The first is the reference."""
    pillow = {"Pillow": partial(_pillow, lambda image: image.resize(size, Image.BILINEAR))}
    options = {"size": size[::-1], "mode": "bilinear", "antialias": method == "antialias"}
    torch = {"torch": partial(_torch, "interpolate", **options)}
    if method == "antialias":
        return pillow | torch
    numpy = partial(_interpolate, size=size, supersample=method == "supersample")
    if method == "supersample":
        return {"NumPy": numpy, "CuPy": numpy}
    return {"NumPy": numpy, "CuPy": partial(_cupy_zoom, size), **torch} | (
        pillow if enlarging else {}
    )


def _doubled(function: Function) -> Function:
    return lambda field: function(field) * 2


def _shrinking(corpus: Path | None) -> Iterator[Case]:
    for kind, size, dtype in _kinds():
        images = partial(_images, corpus, size, dtype)
        peers: dict[str, Function] = dict.fromkeys(("NumPy", "CuPy"), lambda x: x[:, ::2].copy())
        peers["torch"] = lambda x: x[:, ::2].contiguous()
        yield Case(f"decimate x by 2, {kind}", images, partial(ops.decimate, y=1), "NumPy", peers)
        for cell, reduce in ((2, 2), "mean"), ((2, 2), "max"), ((8, 8), "mean"), (size, "mean"):
            grid = size[0] // cell[0], size[1] // cell[1]
            peers = dict.fromkeys(("NumPy", "CuPy"), partial(_reduce_cells, cell, reduce))
            pooling = "avg_pool2d" if reduce == "mean" else "max_pool2d"
            peers["torch"] = partial(_torch, pooling, kernel_size=cell)
            if cell == size:
                peers["torch"] = partial(_torch, "adaptive_avg_pool2d", output_size=1)
            elif reduce == "mean":
                peers["Pillow"] = partial(_pillow, partial(Image.Image.reduce, factor=cell))
            name = f"pool {reduce} of {'all' if cell == size else f'{cell[0]}x{cell[1]}'}, {kind}"
            ours = partial(ops.pool, size=grid, reduce=reduce)
            yield Case(name, images, ours, "NumPy", peers, _TOLERANCES[dtype])


def _arithmetic(corpus: Path | None) -> Iterator[Case]:
    for kind, size, dtype in _kinds():
        pair, masked = (
            partial(_images, corpus, size, dtype, 2),
            partial(_masked_pair, corpus, size, dtype),
        )
        for name, op, inputs, function in (
            ("max", "max", pair, _maximum),
            ("absdiff", "absdiff", pair, _absdiff),
            ("absdiff under a mask", "absdiff", masked, _masked_absdiff),
        ):
            peers = dict.fromkeys(("NumPy", "torch", "CuPy"), function)
            yield Case(f"{name}, {kind}", inputs, partial(ops.elementwise, op), "NumPy", peers)
        if dtype == "uint8":
            peers = dict.fromkeys(("NumPy", "CuPy"), lambda x: x * np.float32(1 / 255))
            peers["torch"] = lambda x: x * (1 / 255)
            ours = partial(ops.elementwise, "convert", scale=1 / 255, dtype=np.float32)
            images = partial(_images, corpus, size, dtype)
            yield Case(f"convert to float32, {kind}", images, ours, "NumPy", peers, 1e-6)


def _maximum(a: Any, b: Any) -> Any:
    return a.maximum(b) if hasattr(a, "maximum") else np.maximum(a, b)


def _absdiff(a: Any, b: Any) -> Any:
    if a.itemsize > 1:
        return abs(a - b)
    return _maximum(a, b) - (a.minimum(b) if hasattr(a, "minimum") else np.minimum(a, b))


def _masked_absdiff(a: Any, b: Any, mask: Any) -> Any:
    return _absdiff(a, b) * mask[..., None]


def _like(result: Any, image: Any) -> Any:
    return (result.round() if image.itemsize == 1 else result).astype(image.dtype, copy=False)


def _interpolate(image: Any, size: Size, supersample: bool) -> Any:
    """Bilinear samples, an axis at a time, of a NumPy or CuPy array."""
    result = image
    for axis, length in enumerate(size[::-1]):
        last, step = image.shape[axis] - 1, image.shape[axis] / length
        weight = min(max((step - 1) / 2, 0), 1)
        shifts = [sign * weight / (0.5 + weight) for sign in (-1, 1)] if supersample else [0]
        total = 0
        for shift in shifts:
            positions = ((np.arange(length, like=image) + 0.5) * step - 0.5 + shift).clip(0, last)
            first = positions.astype(int)
            fraction = (positions - first).astype(np.float32).reshape(-1, *[1] * (2 - axis))
            total += result.take(first, axis) * ((1 - fraction) / len(shifts))
            total += result.take((first + 1).clip(0, last), axis) * (fraction / len(shifts))
        result = total
    return _like(result, image)


def _reduce_cells(cell: Size, reduce: str, image: Any) -> Any:
    height, width, channels = image.shape
    cells = image.reshape(height // cell[1], cell[1], width // cell[0], cell[0], channels)
    if reduce == "max":
        return cells.max(1).max(2)
    return _like(cells.mean(1, np.float32).mean(2), image)


def _pillow(function: Function, image: Any) -> Any:
    if image.dtype == np.uint8:
        return np.asarray(function(Image.fromarray(image)))
    return np.dstack([function(Image.fromarray(plane)) for plane in image.transpose(2, 0, 1)])


def _torch(function: str, image: Any, **options: Any) -> Any:
    """A function of NCHW floats: on a GPU, torch has none of these for bytes."""
    from torch.nn import functional

    result = getattr(functional, function)(image.permute(2, 0, 1)[None].float(), **options)
    result = result[0].permute(1, 2, 0)
    return result if image.is_floating_point() else result.round_().byte()


def _cupy_zoom(size: Size, image: Any) -> Any:
    from cupyx.scipy.ndimage import zoom

    factors = size[1] / image.shape[0], size[0] / image.shape[1], 1
    return zoom(image, factors, order=1, mode="nearest", grid_mode=True)
