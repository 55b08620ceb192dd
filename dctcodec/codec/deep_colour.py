"""Reads all the bits of 16-bit colour files, of which Pillow keeps the top eight."""

from __future__ import annotations

import re
import sys
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from PIL import Image, ImageFile

# Pillow's names for rows of 16-bit samples end with their byte order: big, little or native.
_DEEP_ROWS = re.compile(r"(?:RGB[AX]?|[RGBA]);16[BLN]")
_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_PLANAR_CONFIGURATION, _PLANES = 284, 2


def deep_colours(data: bytes, loaded: Image.Image) -> NDArray[np.uint16] | None:
    """The RGB of the file that gave `loaded`, if it has more than 8 bits that can be read."""
    from PIL import Image

    if loaded.format not in ("PNG", "TIFF", "PPM") or loaded.mode not in ("RGB", "RGBA"):
        return None
    image = Image.open(BytesIO(data))
    decoder, _, start, arguments = image.tile[0]
    if decoder == "ppm" and (white := _as_tuple(arguments)[-1]) > 255:
        stored = np.frombuffer(data, ">u2", 3 * image.width * image.height, start).clip(0, white)
        scaled = (stored * np.uint32(65535) + white // 2) // white
        return np.asarray(scaled, np.uint16).reshape(image.height, image.width, 3)
    if (low := _low_bytes(image)) is None:
        return None
    return (np.asarray(loaded, np.uint16) << 8 | low)[..., :3]


def _low_bytes(image: ImageFile.ImageFile) -> NDArray[np.uint8] | None:
    """Told that the byte order is the other one, Pillow keeps each sample's other byte."""
    tags = getattr(image, "tag_v2", {})
    if image.tile[0].codec_name == "libtiff" and tags.get(_PLANAR_CONFIGURATION) == _PLANES:
        return None  # that decoder ignores the order
    for index, tile in enumerate(image.tile):
        rows, *rest = _as_tuple(tile.args)
        if not _DEEP_ROWS.fullmatch(rows):
            return None
        image.tile[index] = tile._replace(args=(rows[:-1] + _OTHER_ORDER[rows[-1]], *rest))
    return np.asarray(image)


def _as_tuple(arguments: Any) -> tuple[Any, ...]:
    return arguments if isinstance(arguments, tuple) else (arguments,)
