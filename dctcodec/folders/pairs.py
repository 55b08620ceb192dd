"""Matches the images of two folders by name, and measures how far apart two images are."""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import merge
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import dctcodec as dc
from dctcodec.codec.images import Colour
from dctcodec.errors import describe
from dctcodec.folders.pictures import Picture
from dctcodec.jpeg.frame import Jpeg
from dctcodec.structs import constant
from dctcodec.viewing import alike, shown
from dctcodec.walk import IMAGE_SUFFIXES, Found, Name, walk

_SSIM_WINDOW = constant("SSIM_WINDOW")


@dataclass(frozen=True)
class Comparison:
    """Two files and, once measured, their distance. A file with no partner has only an error."""

    a: Path | None
    b: Path | None
    error: str | None = None
    psnr: float | None = None
    mse: float | None = None
    ssim: float | None = None


def pairs(first: Path, second: Path) -> Iterator[Comparison]:
    """Images at the same place in two trees. Suffixes count only where a name has several."""

    def side(number: int, root: Path, other: Path) -> Iterator[tuple[Name, int, Found]]:
        return ((f.name, number, f) for f in walk([root], IMAGE_SUFFIXES, other) if f.wanted)

    both = merge(side(0, first, second), side(1, second, first), key=lambda entry: entry[0])
    for _, group in groupby(both, lambda entry: entry[0]):
        sides: tuple[dict[str, Path], ...] = {}, {}
        for _, number, found in group:
            if found.error:
                yield Comparison(None, None, describe(found.error))
            else:
                sides[number][found.path.name] = found.path
        a, b = sides
        if len(a) == len(b) == 1:
            yield Comparison(a.popitem()[1], b.popitem()[1])
            continue
        for name in sorted(a | b):
            lone = f"{(a | b)[name]}: it has no partner in {second if name in a else first}"
            yield Comparison(a.get(name), b.get(name), None if name in a and name in b else lone)


def measure(a: Path, b: Path, background: Colour | None, backend: str) -> Comparison:
    """Compares two files as a viewer shows them, but without colour management."""
    images = []
    for path in a, b:
        try:
            images.append(_shown(Picture.open(path), background, backend))
        except Exception as error:  # Pillow's readers raise errors of every kind
            return Comparison(a, b, f"{path}: {describe(error, path)}")
    x, y = images
    if x.shape[:2] != y.shape[:2]:
        sizes = " and ".join(f"{image.shape[1]}x{image.shape[0]}" for image in images)
        return Comparison(a, b, f"{a} and {b}: the sizes differ: {sizes}")
    x, y = alike(x, y)
    ssim = dc.ssim(x, y, backend=backend) if min(x.shape[:2]) >= _SSIM_WINDOW else None
    return Comparison(
        a, b, None, dc.psnr(x, y, backend=backend), dc.mse(x, y, backend=backend), ssim
    )


def _shown(picture: Picture, background: Colour | None, backend: str) -> NDArray[Any]:
    """The upright grey or RGB pixels, as HWC. A 16-bit image keeps its bits."""
    if isinstance(picture.content, Jpeg):
        return np.atleast_3d(np.asarray(dc.decode(picture.data, backend=backend)))
    return shown(picture.content, background, file=picture.data)
