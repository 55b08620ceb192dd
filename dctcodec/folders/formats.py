"""Writes decoded pictures in lossless formats, with the metadata that each can hold."""

from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dctcodec.jpeg.metadata import Metadata

FORMATS = {
    ".png": "PNG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".webp": "WEBP",
    ".bmp": "BMP",
    ".ppm": "PPM",
    ".pgm": "PPM",
    ".pnm": "PPM",
}


def save(pixels: NDArray[Any], mode: str, suffix: str, metadata: Metadata) -> bytes:
    from PIL import Image, PngImagePlugin  # jobs from JPEG to JPEG start without Pillow

    image = Image.frombytes(mode, pixels.shape[1::-1], np.ascontiguousarray(pixels).data)
    format = FORMATS[suffix]
    if image.mode not in ("L", "RGB") and format != "TIFF":
        raise ValueError(f"{format} cannot hold {image.mode}; write a TIFF file")
    if suffix == ".pgm" and image.mode != "L":
        raise ValueError('PGM cannot hold colour: give mode="L" or write a PPM file')
    if suffix in (".webp", ".ppm"):
        image = image.convert("RGB")  # they have no grey, so a grey profile would not fit
    if format == "TIFF":  # a camera's tags would mix with the file's own
        metadata = replace(metadata.orientation_and_profile(), dpi=metadata.dpi)
    text = PngImagePlugin.PngInfo()
    if metadata.xmp:
        text.add_itxt("XML:com.adobe.xmp", metadata.xmp)
    if metadata.comments:
        text.add_itxt("Comment", b"\n".join(metadata.comments).decode(errors="backslashreplace"))
    metadata = metadata.fitted(image.mode)
    names = "exif", "icc_profile", "xmp", "dpi"
    options = {name: value for name in names if (value := getattr(metadata, name))}
    image.save(file := BytesIO(), format, lossless=True, pnginfo=text, **options)
    return file.getvalue()
