"""Turns whatever callers call an image into 8-bit pixels, without changing how it looks."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dctcodec.arrays import Array, as_array
from dctcodec.codec.colour_spaces import note_colour_space
from dctcodec.codec.decode import decode
from dctcodec.codec.pillow_images import check_first_picture, reading, samples_of
from dctcodec.codec.pillow_metadata import metadata_of
from dctcodec.codec.reconstruct import CHANNELS
from dctcodec.codec.sources import read_source
from dctcodec.jpeg.frame import Jpeg
from dctcodec.jpeg.metadata import NO_METADATA, Metadata
from dctcodec.jpeg.parse import parse

if TYPE_CHECKING:
    from PIL import Image

type Colour = str | int | tuple[int, int, int]

_BYTE = np.dtype(np.uint8)
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_CHANNELS = {**CHANNELS, "LA": 2, "RGBA": 4}


class Pixels(NamedTuple):
    array: Array  # uint8, HWC
    mode: str
    metadata: Metadata = NO_METADATA


def read_image(
    image: Any,
    mode: str | None,
    layout: str,
    background: Colour | None,
    backend: str = "auto",
    all_edits: bool = False,
) -> Pixels:
    if type(image) is Pixels:
        return image
    if isinstance(image, str | os.PathLike):
        return _from_path(image, mode, background, backend)
    # No one has a Pillow image before its module is whole. Another thread may be importing it.
    pillow = sys.modules.get("PIL.Image")
    if pillow and hasattr(pillow, "Image") and isinstance(image, pillow.Image):
        return _from_pillow(image, mode, background, all_edits)
    if isinstance(image, bytes | bytearray) or hasattr(image, "read"):
        raise TypeError("an image is an array, a Pillow image or a path: decode the file first")
    array = as_array(image)
    if array.ndim == 3 and layout == "CHW":
        array = array.transpose(1, 2, 0)
    return _from_array(array, mode, background)


def _from_array(array: Array, mode: str | None, background: Colour | None) -> Pixels:
    if array.dtype != _BYTE:
        array = _to_bytes(array)
    if array.ndim == 2:
        array = array[:, :, None]
    if array.ndim != 3 or array.shape[2] not in _MODES:
        is_chw = array.ndim == 3 and len(array) in _MODES
        hint = ': move the channels last, or give encode layout="CHW"' * is_chw
        raise ValueError(f"an image has shape (H, W) or (H, W, 1 to 4), not {array.shape}{hint}")
    channels = array.shape[2]
    mode = mode or _MODES[channels]
    if mode in ("L", "RGB") and channels == _CHANNELS[mode] + 1:
        mode += "A"
    if channels != _CHANNELS[mode]:
        raise ValueError(f'mode="{mode}" means {_CHANNELS[mode]} channels, not {channels}')
    return _flatten(array, background) if mode in ("LA", "RGBA") else Pixels(array, mode)


def _to_bytes(array: Array) -> Array:
    kind = array.dtype.kind
    if kind == "b":
        return np.asarray(np.asarray(array) * 255, np.uint8)
    if kind == "u" and array.dtype.itemsize == 2:
        return np.asarray((np.asarray(array, np.uint32) + 128) // 257, np.uint8)
    if kind == "f":
        raise TypeError(
            f"a {array.dtype} image has no agreed range: convert values from 0 to 1 with "
            '(image * 255).round().clip(0, 255).astype("uint8")'
        )
    if kind in "iu":
        raise TypeError(
            f'an image is uint8 or uint16, not {array.dtype}: use .astype("uint8") if white is '
            '255, or .astype("uint16") if it is 65535'
        )
    raise TypeError("an image is an array of uint8 or uint16, a Pillow image or a path")


def _flatten(array: Array, background: Colour | None) -> Pixels:
    """Drops alpha if it hides nothing, and otherwise shows the background through it."""
    mode = _MODES[array.shape[2] - 1]
    if np.asarray(array[:, :, -1]).min(initial=255) == 255:
        return Pixels(array[:, :, :-1], mode)
    if background is None:
        raise ValueError(
            'the image has transparent pixels, and JPEG has none: give background="white" or '
            "another colour"
        )
    from PIL import Image

    colour, top = as_rgb(background), Image.fromarray(np.asarray(array))
    flat = Image.new("RGB", top.size, colour)
    flat.paste(top.convert("RGB"), mask=top.getchannel("A"))
    if mode == "L" and len(set(colour)) == 1:
        return Pixels(np.asarray(flat)[:, :, :1], "L")
    return Pixels(np.asarray(flat), "RGB")


def as_rgb(colour: Colour) -> tuple[int, ...]:
    from PIL import ImageColor

    values = np.asarray(ImageColor.getrgb(colour) if isinstance(colour, str) else colour)
    if values.shape not in ((), (3,)) or values.dtype.kind not in "iu" or (values >> 8).any():
        raise ValueError(f"background is a name, a grey level or (R, G, B) to 255, not {colour!r}")
    return tuple(np.broadcast_to(values, 3).tolist())


def decoded_mode(jpeg: Jpeg, asked: str | None) -> str:
    """What a file is decoded to, on its way to being encoded again."""
    mode = (asked or {"YCbCr": "RGB", "YCCK": "CMYK"}.get(jpeg.mode, jpeg.mode)).removesuffix("A")
    return mode if mode in CHANNELS else "RGB"


def _from_path(
    path: str | os.PathLike[str], mode: str | None, background: Colour | None, backend: str
) -> Pixels:
    data = read_source(path)
    if data.startswith(b"\xff\xd8"):
        jpeg = parse(data, to_end=True)
        mode = decoded_mode(jpeg, mode)
        pixels = np.atleast_3d(decode(data, mode, orient=False, backend=backend))
        return Pixels(pixels, mode, Metadata.read(jpeg.segments))
    from io import BytesIO

    from PIL import Image

    with reading(os.fspath(path)):
        image = Image.open(BytesIO(data))
        check_first_picture(image, data)
        note_colour_space(image, data)
        image.load()
    return _from_pillow(image, mode, background)


def _from_pillow(
    image: Image.Image, mode: str | None, background: Colour | None, all_edits: bool = False
) -> Pixels:
    with reading(getattr(image, "filename", "") or "the image"):
        # Pillow would fail an assertion that has no message.
        if getattr(image, "tile", None) and getattr(image, "fp", True) is None:
            raise ValueError("its file is closed: call load() inside the with block")
        image.load()  # which turns a TIFF upright, and so comes before its orientation is read
    pixels = _from_array(*samples_of(image), background)
    if mode and (mode := mode.removesuffix("A")) != pixels.mode:
        from PIL import Image

        whole = Image.frombytes(pixels.mode, image.size, np.asarray(pixels.array).tobytes())
        pixels = _from_array(np.asarray(whole.convert(mode)), mode, None)
    return pixels._replace(metadata=metadata_of(image, pixels.mode, all_edits))
