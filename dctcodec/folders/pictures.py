"""Image files of any format. dctcodec reads the JPEGs, and Pillow the rest."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from dctcodec.jpeg.frame import Jpeg
from dctcodec.jpeg.parse import parse
from dctcodec.ops.images import Size
from dctcodec.viewing import open_image

if TYPE_CHECKING:
    from PIL import Image


@dataclass(slots=True)
class Picture:
    """A file's bytes, with the headers of a JPEG or the loaded image of anything else."""

    path: Path
    data: bytes
    content: Jpeg | Image.Image
    size: Size  # as stored, before any orientation

    @classmethod
    def open(cls, path: Path, only_jpeg: bool = False) -> Self:
        with open(path, "rb", buffering=0) as file:
            data = file.read()
        if only_jpeg or data.startswith(b"\xff\xd8"):
            jpeg = parse(data, to_end=True)
            return cls(path, data, jpeg, (jpeg.frame.width, jpeg.frame.height))
        image = open_image(data)
        return cls(path, data, image, image.size)

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]
