"""What a codec cell works on, and Pillow's results for it."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.pictures import Picture, Size, in_threads, mosaic, photos


@dataclass(frozen=True)
class Settings:
    """Keywords that `dc.encode` and Pillow's `save` share."""

    quality: int = 90
    subsampling: str = "4:2:0"
    optimize: bool = False
    progressive: bool = False
    restart_marker_rows: int = 0

    @property
    def plain(self) -> bool:
        """Whether every encoder has these settings."""
        return not (self.optimize or self.progressive or self.restart_marker_rows)


def pillow_encode(picture: Picture, settings: Settings) -> bytes:
    with tempfile.TemporaryFile() as file:  # with a real file, Pillow releases the GIL
        Image.fromarray(picture).save(file, "JPEG", **asdict(settings))
        file.seek(0)
        return file.read()


def pillow_decode(data: bytes, scale: int = 1) -> Picture:
    image = Image.open(io.BytesIO(data))
    image.draft(None, (image.width // scale, image.height // scale))
    ImageOps.exif_transpose(image, in_place=True)
    return np.asarray(image)


class Workload:
    """Pictures for `calls` different calls of `batch` each. Everything is made at first use."""

    def __init__(self, draw: Callable[[int], Picture], calls: int = 4, batch: int = 1) -> None:
        self.draw = draw
        self._seeds = range(calls * batch)
        self.batch = batch
        self.files = cache(self._files)
        self.encoded = cache(self._encoded)
        self.decoded = cache(self._decoded)

    @cached_property
    def pictures(self) -> list[Picture]:
        return in_threads(self.draw, self._seeds)

    def _encoded(self, settings: Settings) -> list[bytes]:
        return in_threads(partial(pillow_encode, settings=settings), self.pictures)

    def _files(self, settings: Settings) -> list[bytes]:
        """Files to decode. Every second one has Huffman tables of its own."""
        kinds = settings, replace(settings, optimize=True)
        pictures = self.pictures
        return in_threads(lambda n: pillow_encode(pictures[n], kinds[n % 2]), self._seeds)

    def _decoded(self, settings: Settings, scale: int) -> list[Picture]:
        return in_threads(partial(pillow_decode, scale=scale), self.files(settings))


class Files(Workload):
    """Files as they came, one to a call."""

    def __init__(self, *paths: Path) -> None:
        super().__init__(lambda n: pillow_decode(paths[n].read_bytes()), len(paths))
        self._paths = paths

    def _files(self, settings: Settings) -> list[bytes]:
        return [path.read_bytes() for path in self._paths]


def mosaics(
    corpus: Path | None, size: Size | Callable[[int], Size], calls: int = 4, batch: int = 1
) -> Workload:
    sources = photos(corpus)
    return Workload(lambda n: mosaic(sources, size(n) if callable(size) else size, n), calls, batch)


@dataclass(frozen=True)
class Cell:
    """One thing to time. `on_gpu` says where the pixels start or end; files are on the host."""

    workload: Workload
    encodes: bool
    on_gpu: bool = False
    settings: Settings = field(default_factory=Settings)
    scale: int = 1
    backend: str = "auto"

    @property
    def task(self) -> str:
        place = "GPU" if self.on_gpu else "NumPy"
        return f"encode from {place}" if self.encodes else f"decode to {place}"

    @property
    def grey(self) -> bool:
        return self.workload.pictures[0].ndim == 2
