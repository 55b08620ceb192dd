"""Turns whatever callers call an image into 8-bit pixels, without changing how it looks."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from dctcodec.arrays import Array, as_array
from dctcodec.codec.decode import decode
from dctcodec.codec.reconstruct import CHANNELS
from dctcodec.codec.sources import read_source
from dctcodec.errors import DecodeError, LimitError
from dctcodec.jpeg import exif
from dctcodec.jpeg.metadata import NO_METADATA, Metadata
from dctcodec.jpeg.parse import parse

if TYPE_CHECKING:
    from PIL import Image

Colour: TypeAlias = str | int | tuple[int, int, int]

_BYTE = np.dtype(np.uint8)
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_CHANNELS = {**CHANNELS, "LA": 2, "RGBA": 4}
# A TIFF's low tags say how it is stored, apart from title, camera, orientation, date and author.
_CAPTIONS = 270, 271, 272, 274, 305, 306, 315
_PROFILE = 0x8773


class Pixels(NamedTuple):
    array: Array  # uint8, HWC
    mode: str
    metadata: Metadata = NO_METADATA


def read_image(
    image: Any, mode: str | None, layout: str, background: Colour | None, backend: str = "auto"
) -> Pixels:
    if isinstance(image, str | os.PathLike):
        return _from_path(image, mode, background, backend)
    pillow = sys.modules.get("PIL.Image")  # no one has a Pillow image without having imported it
    if pillow and isinstance(image, pillow.Image):
        return _from_pillow(image, mode, background)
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
        hint = ' (layout="CHW" reads channels first)' * (array.ndim == 3 and len(array) in _MODES)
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
        raise TypeError(f'an image is uint8 or uint16, not {array.dtype}: use .astype("uint8")')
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

    colour, top = _rgb(background), Image.fromarray(np.asarray(array))
    flat = Image.new("RGB", top.size, colour)
    flat.paste(top.convert("RGB"), mask=top.getchannel("A"))
    if mode == "L" and len(set(colour)) == 1:
        return Pixels(np.asarray(flat)[:, :, :1], "L")
    return Pixels(np.asarray(flat), "RGB")


def _rgb(colour: Colour) -> tuple[int, ...]:
    from PIL import ImageColor

    values = np.asarray(ImageColor.getrgb(colour) if isinstance(colour, str) else colour)
    if values.shape not in ((), (3,)) or values.dtype.kind not in "iu" or (values >> 8).any():
        raise ValueError(f"background is a name, a grey level or (R, G, B) to 255, not {colour!r}")
    return tuple(np.broadcast_to(values, 3).tolist())


def _from_path(
    path: str | os.PathLike[str], mode: str | None, background: Colour | None, backend: str
) -> Pixels:
    data = read_source(path)
    if data.startswith(b"\xff\xd8"):
        jpeg = parse(data)
        mode = mode or {"YCbCr": "RGB", "YCCK": "CMYK"}.get(jpeg.mode, jpeg.mode)
        mode = mode.removesuffix("A") if mode.removesuffix("A") in CHANNELS else "RGB"
        pixels = np.atleast_3d(decode(data, mode, orient=False, backend=backend))
        return Pixels(pixels, mode, Metadata.read(jpeg.segments))
    from io import BytesIO

    from PIL import Image, UnidentifiedImageError

    try:
        image = Image.open(BytesIO(data))
        image.load()
    except Image.DecompressionBombError as error:
        raise LimitError(f"{os.fspath(path)}: {error}") from None
    except UnidentifiedImageError:
        raise DecodeError(f"{os.fspath(path)} is in no image format that Pillow knows") from None
    except (OSError, SyntaxError, EOFError) as error:
        raise DecodeError(f"{os.fspath(path)} is damaged: {error}") from None
    return _from_pillow(image, mode, background)


def _from_pillow(image: Image.Image, mode: str | None, background: Colour | None) -> Pixels:
    image.load()  # which turns a TIFF upright, and so comes before its orientation is read
    array, own_mode = _pillow_array(image)
    pixels = _from_array(array, own_mode, background)
    if mode and (mode := mode.removesuffix("A")) != pixels.mode:
        from PIL import Image

        whole = Image.frombytes(pixels.mode, image.size, np.asarray(pixels.array).tobytes())
        pixels = _from_array(np.asarray(whole.convert(mode)), mode, None)
    return pixels._replace(metadata=_pillow_metadata(image))


def _pillow_array(image: Image.Image) -> tuple[Array, str | None]:
    if image.mode.startswith("I"):
        values = np.asarray(image)
        least = 256 if image.mode == "I" and image.format not in ("PNG", "PPM") else 0
        if values.size and (values.min() < 0 or not least <= values.max() <= 65535):
            raise ValueError("the range of this 32-bit image is unclear: make it uint8 or uint16")
        if (hidden := image.info.get("transparency")) is not None:
            values = np.dstack([values, (values != hidden) * 65535])
        return values.astype(np.uint16), None
    if image.mode in ("F", "YCbCr", "CMYK"):
        return np.asarray(image), None if image.mode == "F" else image.mode
    wanted = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    wanted += "A" * image.has_transparency_data
    return np.asarray(image if image.mode == wanted else image.convert(wanted)), None


def _pillow_metadata(image: Image.Image) -> Metadata:
    def as_bytes(key: str) -> bytes | None:
        value = image.info.get(key)
        value = value.encode() if isinstance(value, str) else value
        return value if isinstance(value, bytes) else None

    comment = as_bytes("comment")
    dpi = image.info.get("jfif_unit") != 0 and image.info.get("dpi")  # else Pillow makes one up
    metadata = Metadata(
        exif=as_bytes("exif"),
        icc_profile=as_bytes("icc_profile"),
        xmp=as_bytes("xmp"),
        dpi=dpi if dpi and all(1 <= dots <= 65535 for dots in dpi) else None,
        comments=(comment,) if comment else (),
    )
    # Formats keep the orientation in many places, and Pillow's verdict takes in later edits.
    try:
        fields = image.getexif()
        orientation = int(tag) if (tag := fields.get(exif.ORIENTATION, 1)) in range(1, 9) else 1
        if orientation == metadata.orientation and (metadata.exif or not fields):
            return metadata
        block = fields.tobytes()
    except Exception:  # Pillow raises errors of every kind for damaged fields
        return metadata
    if not metadata.exif:
        block = exif.rewrite_exif(
            block, None, lambda tag, _: tag in _CAPTIONS or (tag > 0x8000 and tag != _PROFILE)
        )
    return replace(
        metadata, exif=block, xmp=metadata.xmp and exif.edit_xmp(metadata.xmp, orientation)
    )
