"""The benchmarks' pictures. Each is a function of its size and a seed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from dctcodec.backends.host import threads

type Picture = NDArray[np.uint8]
type Size = tuple[int, int]

IMAGES = Path(__file__).parent.parent / "images"
SIZES = {"512x512": (512, 512), "1080p": (1920, 1080), "4K": (3840, 2160), "24 MP": (6000, 4000)}

_TILE = 283  # not a multiple of 8, so no two tiles share a block grid
_pool = ThreadPoolExecutor(threads())


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    return list(_pool.map(function, items))


@cache
def photos(corpus: Path | None) -> list[Picture]:
    folder = corpus / "photos" if corpus else IMAGES
    images = map(Image.open, sorted(folder.glob("*.png")))
    found = in_threads(np.asarray, (image for image in images if image.mode == "RGB"))
    if not found:
        raise FileNotFoundError(f"{folder} has no colour PNG files")
    return found


def mosaic(sources: list[Picture], size: Size, seed: int) -> Picture:
    """Flipped crops of the photos side by side, so that detail stays native at any size."""
    random = np.random.default_rng(seed)
    width, height = size
    picture = np.empty((height, width, 3), np.uint8)
    for top in range(0, height, _TILE):
        for left in range(0, width, _TILE):
            tile = picture[top : top + _TILE, left : left + _TILE]
            photo = sources[random.integers(len(sources))]
            y, x = (random.integers(side - _TILE - 1) | 1 for side in photo.shape[:2])
            crop = photo[y : y + tile.shape[0], x : x + tile.shape[1]]
            tile[:] = crop[:: random.choice([1, -1]), :: random.choice([1, -1])]
    return picture


def web_size(seed: int) -> Size:
    width, height = np.random.default_rng(seed).integers((400, 300), (600, 450))
    return int(width), int(height)


def noise(size: Size, seed: int) -> Picture:
    return np.random.default_rng(seed).integers(256, size=(size[1], size[0], 3), dtype=np.uint8)


def screenshot(size: Size, seed: int) -> Picture:
    """Flat windows with title bars and small text."""
    random = np.random.default_rng(seed)
    width, height = size
    image = Image.new("RGB", size, (32, 72, 110))
    for _ in range(4):
        window = _page((width // 2, height // 2), 14, random).convert("RGB")
        window.paste(tuple(random.integers(256, size=3).tolist()), (0, 0, window.width, 28))
        image.paste(window, (int(random.integers(width // 2)), int(random.integers(height // 2))))
    return np.array(image)


def scanned_text(size: Size, seed: int) -> Picture:
    """A slightly skewed page of black text on paper that the scanner saw as pure white."""
    page = _page(size, size[1] // 80, np.random.default_rng(seed))
    return np.array(page.rotate(0.4, Image.Resampling.BILINEAR, fillcolor=255).convert("RGB"))


def _page(size: Size, font_size: int, random: np.random.Generator) -> Image.Image:
    page = Image.new("L", size, 255)
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(font_size)
    letters = list("eeettaaooiinnsshrdlcumwfgypb      ")
    for top in range(size[1] // 10, size[1] * 9 // 10, font_size * 3 // 2):
        line = "".join(random.choice(letters, int(1.7 * size[0] / font_size)))
        draw.text((size[0] // 10, top), line, fill=0, font=font)
    return page
