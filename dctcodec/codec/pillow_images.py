"""A Pillow image's errors and samples, in this package's terms."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dctcodec.errors import DecodeError, LimitError, describe

if TYPE_CHECKING:
    from PIL import Image

_BITS_PER_SAMPLE, _PHOTOMETRIC, _WHITE_IS_ZERO = 258, 262, 0
_SUBFILES, _SUBFILE_TYPE, _REDUCED = 330, 254, 1
_CODESTREAM = b"\xff\x4f\xff\x51"  # JPEG 2000's SOC and SIZ markers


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


def check_first_picture(image: Image.Image, file: bytes) -> None:
    """Refuses files in which what Pillow would give is not the picture."""
    if is_preview(image) and (_SUBFILES in image.getexif() or getattr(image, "n_frames", 1) > 1):
        raise ValueError("this starts with a preview, as raw files do: export the full picture")
    # Pillow scrambles such a file, or takes a saved selection for transparency.
    if image.format == "PSD" and int.from_bytes(file[12:14]) > len(image.mode.removesuffix("A")):
        raise ValueError("this Photoshop file has alpha or spot channels: export it as PNG or TIFF")
    # Pillow rounds deeper samples to 8 bits, and the brightest wrap round to 0.
    if image.format == "JPEG2000" and image.mode != "I;16" and _jpeg_2000_bits(file) > 8:
        raise ValueError(
            "Pillow reads white as black in a JPEG 2000 file of this depth: "
            "export it as PNG or TIFF"
        )


def _jpeg_2000_bits(file: bytes) -> int:
    """Of the first component (T.800, A.5.1)."""
    ssiz = file.partition(_CODESTREAM)[2][38:39]
    return int.from_bytes(ssiz) % 128 + 1


def is_preview(image: Image.Image) -> bool:
    """Whether the current frame is a TIFF's small copy of another."""
    return getattr(image, "tag_v2", {}).get(_SUBFILE_TYPE) == _REDUCED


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
    is_signed = image.format == "FITS"  # which Pillow reads as unsigned
    if is_signed or (values.size and (values.min() < 0 or not least <= values.max() <= 65535)):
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
