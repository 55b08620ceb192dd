"""Rate-distortion curves of the standard and the optimised encoder."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Sequence, Set, ValuesView
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dctcodec.checks import one_of, whole_number
from dctcodec.codec.decode import decode
from dctcodec.codec.encode import MODES, encode
from dctcodec.codec.images import Colour, Pixels, read_image
from dctcodec.codec.sources import read_source
from dctcodec.errors import Error, TargetError, describe
from dctcodec.measures import mse, ssim
from dctcodec.structs import constant
from dctcodec.targets.goals import psnr_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

QUALITIES = 20, 35, 50, 65, 75, 85, 90, 95

_SSIM_WINDOW = constant("SSIM_WINDOW")


class Point(NamedTuple):
    """For several pictures, `psnr` is of all their samples together, and `ssim` is their mean."""

    quality: int
    bytes: int
    bits_per_pixel: float
    psnr: float
    ssim: float | None  # None if a picture is smaller than its window


type Curve = tuple[Point, ...]


@dataclass(frozen=True)
class Sweep:
    """The standard encoder at each quality, and the optimised one at the same PSNRs."""

    standard: Curve
    optimized: Curve

    @property
    def bd_rate(self) -> float | None:
        """`bd_rate` of the optimised curve against the standard one, if they have one."""
        try:
            return bd_rate(self.standard, self.optimized)
        except ValueError:
            return None

    def plot(self) -> Figure:
        from dctcodec.plot import rate_distortion

        curves = {"standard": self.standard, "optimised": self.optimized}
        return rate_distortion(
            {
                name: ([point.bits_per_pixel for point in curve], [point.psnr for point in curve])
                for name, curve in curves.items()
            }
        )

    def __str__(self) -> str:
        def cells(point: Point) -> str:
            similarity = "" if point.ssim is None else f"{point.ssim:.4f}"
            return f"{point.bytes:13,}{point.bits_per_pixel:8.3f}{point.psnr:7.2f}{similarity:>8}"

        lines = [
            f"{'':7}{'standard':>13}{'optimised':>36}",
            "quality" + f"{'bytes':>13}{'bpp':>8}{'PSNR':>7}{'SSIM':>8}" * 2,
        ]
        for standard, optimized in zip(self.standard, self.optimized, strict=True):
            lines.append(f"{standard.quality:7}{cells(standard)}{cells(optimized)}")
        if (rate := self.bd_rate) is not None:
            lines.append(f"BD-rate: {rate:+.1f}%")
        return "\n".join(lines)


def sweep(
    images: Any,
    qualities: Iterable[int] = QUALITIES,
    *,
    subsampling: str | int | None = None,
    optimize: bool = False,
    progressive: bool | None = None,
    mode: str | None = None,
    background: Colour | None = None,
    layout: str = "HWC",
    backend: str = "auto",
) -> Sweep:
    """The rate-distortion curves of an image, a folder, or a list or set of either.

    Each picture is encoded at each quality, and then with the PSNR that this gave as its target.
    The keywords are those of `encode`, and go to both. Metadata is left out.
    """
    one_of("mode", mode, MODES)
    one_of("layout", layout, ("HWC", "CHW"))
    if not np.iterable(qualities) or isinstance(qualities, str):
        raise TypeError(f"qualities must be a list, such as [50, 75, 90], not {qualities!r}")
    levels = sorted({whole_number("each quality", quality, 1, 100) for quality in qualities})
    if not levels:
        raise ValueError("a sweep needs at least one quality")
    options = {"subsampling": subsampling, "optimize": optimize, "progressive": progressive}
    rows = [
        [_both(picture, quality, backend, options) for quality in levels]
        for picture in _pictures(images, mode, layout, background)
    ]
    if not rows:
        raise ValueError("found no image to sweep")
    by_quality = list(zip(levels, zip(*rows, strict=True), strict=True))
    return Sweep(
        *(
            tuple(_point(quality, [pair[side] for pair in pairs]) for quality, pairs in by_quality)
            for side in (0, 1)
        )
    )


def bd_rate(reference: Sequence[Point], other: Sequence[Point]) -> float:
    """Bjøntegaard's delta rate: how many percent more bytes `other` takes at the same PSNR.

    It is the mean over the PSNRs that both curves cover, with the logarithm of the size
    interpolated linearly. Negative is better.
    """
    if not all(hasattr(p, "bytes") and hasattr(p, "psnr") for p in (*reference, *other)):
        raise TypeError("each point of a curve needs .bytes and .psnr, as a sweep's points have")
    curves = [
        np.array(sorted((p.psnr, math.log(p.bytes)) for p in curve if p.psnr < math.inf)).T
        for curve in (reference, other)
    ]
    low = max(curve[0, 0] if curve.size else math.inf for curve in curves)
    high = min(curve[0, -1] if curve.size else -math.inf for curve in curves)
    if low >= high:
        raise ValueError("the curves have no range of PSNR in common")
    knots = np.union1d(curves[0][0], curves[1][0]).clip(low, high)
    gaps = np.interp(knots, *curves[1]) - np.interp(knots, *curves[0])
    return 100 * math.expm1(np.trapezoid(gaps, knots) / (high - low))


class _Trial(NamedTuple):
    bytes: int
    pixels: int
    samples: int
    mse: float
    ssim: float | None


def _pictures(
    images: Any, mode: str | None, layout: str, background: Colour | None
) -> Iterator[Pixels]:
    are_several = isinstance(images, list | tuple | Set | ValuesView | Iterator)
    for image in images if are_several else [images]:
        if isinstance(image, str | os.PathLike):
            yield from (_read_file(path, mode, background) for path in _files(image))
        else:
            yield read_image(image, mode, layout, background)


def _files(path: str | os.PathLike[str]) -> Iterator[str]:
    from pathlib import Path

    from dctcodec.walk import IMAGE_SUFFIXES, walk

    if not os.path.isdir(path):
        yield os.fspath(path)
        return
    for found in walk([Path(path)], IMAGE_SUFFIXES):
        if found.error:
            raise found.error
        if found.wanted:
            yield os.fspath(found.path)


def _read_file(path: str, mode: str | None, background: Colour | None) -> Pixels:
    """Its errors name the file."""
    from dctcodec.viewing import open_image

    try:
        picture = read_image(path, mode, "HWC", background)
        if os.path.isfile(path) and not (data := read_source(path)).startswith(b"\xff\xd8"):
            open_image(data)  # which refuses several frames, where `read_image` takes the first
    except (Error, TypeError, ValueError) as error:
        if not str(error).startswith((f"{path}:", f"{path} is ")):
            error.args = (f"{path}: {describe(error)}",)
        raise
    return picture


def _both(picture: Pixels, quality: int, backend: str, options: dict[str, Any]) -> list[_Trial]:
    array, mode, _ = picture
    height, width, _ = array.shape

    def attempt(**setting: Any) -> _Trial:
        file = encode(array, mode=mode, backend=backend, **options, **setting)
        decoded = decode(file, mode, max_pixels=height * width, backend=backend)
        pair = array, decoded[:, :, None] if mode == "L" else decoded
        similarity = ssim(*pair, backend=backend) if min(height, width) >= _SSIM_WINDOW else None
        return _Trial(
            len(file), height * width, array.size, mse(*pair, backend=backend), similarity
        )

    standard = attempt(quality=quality)
    # Half a unit of error is as good as none, and has a PSNR that can be asked for.
    target = psnr_of(standard.mse * array.size + 0.5, array.size)
    try:
        return [standard, attempt(target_psnr=target)]
    except TargetError:  # a flat picture can be exact by luck
        return [standard, standard]


def _point(quality: int, trials: list[_Trial]) -> Point:
    sizes, pixels, samples, _, similarities = zip(*trials, strict=True)
    psnr = psnr_of(sum(trial.mse * trial.samples for trial in trials), sum(samples))
    similarity = None if None in similarities else sum(similarities) / len(trials)
    return Point(quality, sum(sizes), 8 * sum(sizes) / sum(pixels), psnr, similarity)
