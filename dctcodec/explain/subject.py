"""Chooses the pixels that a page is about."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from operator import index
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import dctcodec as dc
from dctcodec.codec.images import Colour, read_image
from dctcodec.errors import describe
from dctcodec.folders.pictures import Picture
from dctcodec.jpeg.frame import Jpeg
from dctcodec.jpeg.orientation import ORIENTATIONS

SAMPLE = Path(__file__).with_name("astronaut.png")  # Eileen Collins, by NASA: public domain
LONGEST_SIDE = 256  # at which even noise makes a page of under 10 MB

Box = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class Subject:
    name: str
    whole: NDArray[np.uint8]  # upright, (H, W) or (H, W, 3)
    region: Box
    pixels: NDArray[np.uint8]  # the region, shrunk if need be
    source: dc.Info | None  # if the picture came as a JPEG file

    @property
    def note(self) -> str:
        if self.pixels.shape == self.whole.shape:
            return ""
        left, top, right, bottom = self.region
        height, width = self.pixels.shape[:2]
        shrunk = (width, height) != (right - left, bottom - top)
        return (
            f"The picture is {self.whole.shape[1]}x{self.whole.shape[0]}. The page works on the "
            f"region {left},{top},{right},{bottom}{f', shrunk to {width}x{height}' * shrunk}."
        )


def choose_subject(
    image: Any, region: Sequence[int] | None, background: Colour | None, name: str | None
) -> Subject:
    image = SAMPLE if image is None else image
    is_path = isinstance(image, str | os.PathLike)
    source = _jpeg_info(image) if is_path or isinstance(image, bytes) else None
    name = name or (Path(image).name if is_path else "your picture")
    if isinstance(image, bytes):
        image = dc.decode(image)
    elif is_path and source is None:
        image = _opened(Path(image))
    whole = _upright(image, background)
    height, width = whole.shape[:2]
    if not width * height:
        raise ValueError(f"the image is empty: it has {width}x{height} pixels")
    box = _middle(width, height) if region is None else _checked(region, width, height)
    pixels = fit(whole[box[1] : box[3], box[0] : box[2]], LONGEST_SIDE)
    return Subject(name, whole, box, pixels, source)


def fit(pixels: NDArray[np.uint8], longest_side: int) -> NDArray[np.uint8]:
    scale = longest_side / max(pixels.shape[:2])
    if scale >= 1:
        return pixels
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return np.asarray(dc.ops.resize(pixels, (width, height), "antialias"))


def _jpeg_info(source: Any) -> dc.Info | None:
    try:
        return dc.info(source)
    except dc.DecodeError:
        return None  # another format; or damaged, which reading its pixels will report


def _opened(path: Path) -> Any:
    """The file as the `encode` command reads it, which refuses several frames."""
    try:
        content = Picture.open(path).content
    except Exception as error:  # Pillow's readers raise errors of every kind
        raise dc.DecodeError(f"{path}: {describe(error, path)}") from None
    return path if isinstance(content, Jpeg) else content


def _upright(image: Any, background: Colour | None) -> NDArray[np.uint8]:
    array, mode, metadata = read_image(image, None, "HWC", background)
    if mode not in ("L", "RGB"):
        array = read_image(image, "RGB", "HWC", background).array
    swap, mirror_x, mirror_y = ORIENTATIONS[metadata.orientation]
    pixels = np.asarray(array)[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1]
    pixels = pixels.swapaxes(0, 1) if swap else pixels
    return pixels[..., 0] if mode == "L" else pixels


def _middle(width: int, height: int) -> Box:
    # On the grid of 16, so that the blocks are those that the whole picture would have.
    left, top = (max(0, side - LONGEST_SIDE) // 32 * 16 for side in (width, height))
    return left, top, min(width, left + LONGEST_SIDE), min(height, top + LONGEST_SIDE)


def _checked(region: Sequence[int], width: int, height: int) -> Box:
    try:
        left, top, right, bottom = map(index, region)
    except (TypeError, ValueError):
        raise TypeError(
            f"the region must be four whole numbers, (left, top, right, bottom), not {region!r}"
        ) from None
    if not (0 <= left < right <= width and 0 <= top < bottom <= height):
        raise ValueError(
            f"the region {left},{top},{right},{bottom} (left, top, right, bottom) is empty or "
            f"reaches outside the picture, which is {width}x{height}"
        )
    return left, top, right, bottom
