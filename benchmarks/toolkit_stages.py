"""The block-DCT stages beside SciPy, NumPy, torch and CuPy, and the ladder of DCT kernels.

The targets for `dct` and `idct` of the large plane are 90% of a copy's speed in the kernel, 80% in
the whole call, and twice SciPy's speed on the CPU.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy import fft

import dctcodec as dc
from benchmarks.array_race import Case, Function, race
from benchmarks.harness import Options
from benchmarks.pictures import Picture, mosaic, photos
from dctcodec.backends.host import threads
from dctcodec.jpeg.tables import ZIGZAG
from dctcodec.stages.transform import KERNELS

SIDES = (512, 8192)

_COSINES = fft.dct(np.eye(8, dtype=np.float32), norm="ortho")
_TABLE = dc.quant_table(90)
_RANKS = np.argsort(ZIGZAG)
_YCBCR = np.float32([[0.299, 0.587, 0.114], [-0.16874, -0.33126, 0.5], [0.5, -0.41869, -0.08131]])
_CENTRE = np.float32([0, 128, 128])


def run(options: Options) -> None:
    race(options, "DCT", partial(_transforms, options.corpus), "SciPy")
    race(options, "The ladder", partial(_ladder, options.corpus), "SciPy")
    race(options, "Other stages", partial(_other_stages, options.corpus), "NumPy")


@cache
def _picture(corpus: Path | None, side: int) -> Picture:
    return mosaic(photos(corpus), (side, side), seed=0)


def _plane(corpus: Path | None, side: int, dtype: type = np.float32) -> list[Any]:
    return [_picture(corpus, side)[..., 1].astype(dtype)]


def _blocks(corpus: Path | None, side: int, dtype: type = np.float32) -> list[Any]:
    return [dc.tile(*_plane(corpus, side, dtype), backend="cpu")]


def _plane_and_out(corpus: Path | None, side: int) -> list[Any]:
    return [*_plane(corpus, side), np.zeros((side, side), np.float32)]


def _transforms(corpus: Path | None) -> Iterator[Case]:
    for side in SIDES:
        plane, integers = partial(_plane, corpus, side), partial(_plane, corpus, side, np.int32)
        for name, ours in {"dct": dc.dct, "idct": dc.idct}.items():
            peers, size = _transform_peers(name), f"{side}x{side}"
            yield Case(f"{name}, {size}", plane, ours, "SciPy", peers, 0.002)
            # Only the float transform has peers. The forward one is 8 times as large as SciPy's.
            model = {"model": partial(_scaled, peers["SciPy"], 8 if ours is dc.dct else 1)}
            exact = partial(ours, exact=True)
            yield Case(f"{name} exact, {size}", integers, exact, "model", model, 2)
        peers = _transform_peers("dct")
        yield Case(
            f"dct of blocks, {size}", partial(_blocks, corpus, side), dc.dct, "SciPy", peers, 0.002
        )
        model = {"model": lambda x, out, scipy=peers["SciPy"]: scipy(x)}
        pair = partial(_plane_and_out, corpus, side)
        yield Case(f"dct into out, {size}", pair, _dct_into, "model", model, 0.002)


def _ladder(corpus: Path | None) -> Iterator[Case]:
    peers = {"SciPy": _transform_peers("dct")["SciPy"]}
    for side in SIDES:
        for kernel in KERNELS:
            plane, ours = partial(_plane, corpus, side), partial(dc.dct, kernel=kernel)
            yield Case(f"kernel={kernel}, {side}x{side}", plane, ours, "SciPy", peers, 0.002)


def _dct_into(x: Any, out: Any, **options: Any) -> Any:
    return dc.dct(x, out=out, **options)


def _scaled(function: Function, factor: int, x: Any) -> Any:
    return factor * function(x)


def _tiles(x: Any) -> Any:
    """A view whose last and third-last axes run across and down a tile."""
    return x.reshape(-1, 8, x.shape[-1] // 8, 8)


def _transform_peers(name: str) -> dict[str, Function]:
    def scipy(x: Any) -> Any:
        transform = getattr(fft, f"{name}n")
        return transform(_tiles(x), axes=(1, 3), norm="ortho", workers=threads()).reshape(x.shape)

    def cupy(x: Any) -> Any:
        transform = getattr(import_module("cupyx.scipy.fft"), f"{name}n")
        return transform(_tiles(x), axes=(1, 3), norm="ortho").reshape(x.shape)

    @cache
    def matrix(device: Any) -> Any:
        cosines = _COSINES if name == "dct" else _COSINES.T
        return import_module("torch").tensor(cosines, device=device)

    def torch(x: Any) -> Any:
        c = matrix(x.device)
        return import_module("torch").einsum("yv,rycx,xu->rvcu", c, _tiles(x), c).reshape(x.shape)

    return {"SciPy": scipy, "torch": torch, "CuPy": cupy}


def _other_stages(corpus: Path | None) -> Iterator[Case]:
    for side in SIDES:
        plane, blocks = partial(_plane, corpus, side), partial(_blocks, corpus, side)
        levels, grey = partial(blocks, np.int16), partial(plane, np.uint8)
        colour = partial(lambda side: [_picture(corpus, side)], side)
        # Each with the NumPy expression that it replaces, which rounds in its own way.
        stages = {
            "tile": (plane, dc.tile, _tile, 0),
            "untile": (blocks, dc.untile, _untile, 0),
            "quantize": (blocks, partial(dc.quantize, table=_TABLE), _quantize, 1),
            "dequantize": (levels, partial(dc.dequantize, table=_TABLE), _dequantize, 0),
            "zigzag": (levels, dc.zigzag, _zigzag, 0),
            "unzigzag": (partial(_sequences, levels), dc.unzigzag, _unzigzag, 0),
            "rgb_to_ycbcr": (colour, dc.rgb_to_ycbcr, _rgb_to_ycbcr, 1),
            "ycbcr_to_rgb": (colour, dc.ycbcr_to_rgb, _ycbcr_to_rgb, 1),
            "downsample": (grey, dc.downsample, _downsample, 1),
            "upsample": (grey, dc.upsample, _upsample, 1),
        }
        for name, (inputs, ours, plain, tolerance) in stages.items():
            peers = {
                "NumPy": partial(plain, np),
                "CuPy": lambda x, plain=plain: plain(import_module("cupy"), x),
            }
            yield Case(f"{name}, {side}x{side}", inputs, ours, "NumPy", peers, tolerance)


def _tile(xp: Any, plane: Any) -> Any:
    return xp.ascontiguousarray(_tiles(plane).swapaxes(1, 2))


def _untile(xp: Any, blocks: Any) -> Any:
    return blocks.swapaxes(1, 2).reshape(8 * len(blocks), -1)


def _quantize(xp: Any, blocks: Any) -> Any:
    return xp.rint(blocks / xp.asarray(_TABLE)).astype(np.int16)


def _dequantize(xp: Any, levels: Any) -> Any:
    return levels * xp.asarray(_TABLE)


def _zigzag(xp: Any, blocks: Any) -> Any:
    return blocks.reshape(*blocks.shape[:-2], 64).take(xp.asarray(ZIGZAG), axis=-1)


def _sequences(blocks: Function) -> list[Any]:
    return [_zigzag(np, *blocks())]


def _unzigzag(xp: Any, sequences: Any) -> Any:
    ranks = xp.asarray(_RANKS)
    return sequences.take(ranks, axis=-1).reshape(*sequences.shape[:-1], 8, 8)


def _to_bytes(x: Any) -> Any:
    return (x + 0.5).clip(0, 255).astype(np.uint8)


def _rgb_to_ycbcr(xp: Any, image: Any) -> Any:
    return _to_bytes(image @ xp.asarray(_YCBCR.T) + xp.asarray(_CENTRE))


def _ycbcr_to_rgb(xp: Any, image: Any) -> Any:
    return _to_bytes((image - xp.asarray(_CENTRE)) @ xp.asarray(np.linalg.inv(_YCBCR).T))


def _downsample(xp: Any, plane: Any) -> Any:
    rows = plane[::2].astype(np.uint16) + plane[1::2]
    return ((rows[:, ::2] + rows[:, 1::2] + 2) >> 2).astype(np.uint8)


def _upsample(xp: Any, plane: Any) -> Any:
    x = xp.pad(plane, 1, "edge").astype(np.uint16)
    near = 3 * x[1:-1]
    x = xp.stack([near + x[:-2], near + x[2:]], 1).reshape(2 * len(plane), -1)
    near = 3 * x[:, 1:-1] + 8
    x = xp.stack([near + x[:, :-2], near + x[:, 2:]], 2).reshape(len(x), -1)
    return (x >> 4).astype(np.uint8)
