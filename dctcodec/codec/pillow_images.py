"""A Pillow image's errors, samples and metadata, in this package's terms."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dctcodec.errors import DecodeError, LimitError, describe
from dctcodec.jpeg import exif
from dctcodec.jpeg.metadata import PER_CENTIMETRE, Metadata

if TYPE_CHECKING:
    from PIL import Image

# A TIFF's low tags say how it is stored, apart from title, camera, orientation, date and author.
_CAPTIONS = 270, 271, 272, 274, 305, 306, 315
_GPS_TAGS = range(32)
_PROFILE = 0x8773
_BITS_PER_SAMPLE, _PHOTOMETRIC, _WHITE_IS_ZERO = 258, 262, 0


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Around Pillow's `open` and `load`, whose plugins raise errors of every kind."""
    from PIL import Image, UnidentifiedImageError

    try:
        yield
    except MemoryError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise LimitError(f"{name}: {error}") from None
    except UnidentifiedImageError:
        raise DecodeError(f"{name} is in no image format that Pillow knows") from None
    except Exception as error:
        raise DecodeError(f"Pillow cannot read {name}: {describe(error)}") from None


def samples_of(image: Image.Image) -> tuple[NDArray[Any], str | None]:
    """The pixels, and their mode if the number of channels does not tell it."""
    if image.mode.startswith("I"):
        return deep_samples(image), None
    if image.mode in ("F", "YCbCr", "CMYK"):
        return np.asarray(image), None if image.mode == "F" else image.mode
    wanted = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    wanted += "A" * image.has_transparency_data
    return np.asarray(image if image.mode == wanted else image.convert(wanted)), None


def deep_samples(image: Image.Image) -> NDArray[np.uint16]:
    """An image in one of the "I" modes, from 0 for black to 65535 for white."""
    values = np.asarray(image)
    least = 256 if image.mode == "I" and image.format not in ("PNG", "PPM") else 0
    if values.size and (values.min() < 0 or not least <= values.max() <= 65535):
        raise ValueError(
            "the range of this signed or 32-bit image is unclear: make it uint8 or uint16"
        )
    # Past 8 bits, Pillow gives a TIFF's samples as they are stored.
    tags = getattr(image, "tag_v2", {})
    if tags.get(_BITS_PER_SAMPLE) == (12,):
        values = (values.clip(0, 4095) * np.uint32(65535) + 2047) // 4095
    if tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO:
        values = 65535 - values
    if (hidden := image.info.get("transparency")) is not None:
        values = np.dstack([values, (values != hidden) * 65535])
    return values.astype(np.uint16)


def metadata_of(image: Image.Image) -> Metadata:
    metadata = _with_current_exif(_stated_metadata(image), image)
    # `crop`, `filter` and the like give an image with no format, but with the original's previews.
    if image.format is None and (metadata.exif or metadata.xmp):
        return metadata.edited(metadata.orientation, image.size, transposed=False, cropped=True)
    return metadata


def _stated_metadata(image: Image.Image) -> Metadata:
    def as_bytes(key: str) -> bytes | None:
        value = image.info.get(key)
        value = value.encode() if isinstance(value, str) else value
        return value if isinstance(value, bytes) else None

    block, comment = as_bytes("exif"), as_bytes("comment") or as_bytes("Comment")
    return Metadata(
        exif=block,
        icc_profile=as_bytes("icc_profile"),
        xmp=as_bytes("xmp"),
        dpi=_stated_dpi(image, block),
        comments=(comment,) if comment else (),
        per_centimetre=image.info.get("jfif_unit") == PER_CENTIMETRE,
    ).alone()


def _stated_dpi(image: Image.Image, block: bytes | None) -> tuple[float, float] | None:
    """Where a file states none, Pillow makes up 72 for a JPEG with EXIF, and 1 for a TIFF."""
    dpi, unit = image.info.get("dpi"), image.info.get("jfif_unit")
    if unit is None and block and dpi == (72, 72):
        dpi = exif.density(block)
    return dpi if dpi and unit != 0 and all(1 < dots <= 65535 for dots in dpi) else None


def _with_current_exif(metadata: Metadata, image: Image.Image) -> Metadata:
    """Formats keep the orientation in many places, and Pillow's verdict takes in later edits."""
    try:
        fields = image.getexif()
        orientation = int(tag) if (tag := fields.get(exif.ORIENTATION, 1)) in range(1, 9) else 1
        if orientation == metadata.orientation and (metadata.exif or not fields):
            return metadata
        block = fields.tobytes()
    except Exception:  # Pillow raises errors of every kind for damaged fields
        return metadata
    if not metadata.exif:
        block = exif.rewrite_exif(block, None, _describes_picture)
    return replace(
        metadata, exif=block, xmp=metadata.xmp and exif.edit_xmp(metadata.xmp, orientation)
    )


def _describes_picture(tag: int, field: exif.Field) -> bool:
    """A TIFF's other fields say how it is stored, or hold layers that it does not show."""
    is_about_picture = tag in _CAPTIONS or tag in _GPS_TAGS or (tag > 0x8000 and tag != _PROFILE)
    return is_about_picture and exif.shows_nothing(tag, field)
