"""Pictures of any format as a viewer shows them, without colour management, for comparing."""

from __future__ import annotations

from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dctcodec.codec.canvas import as_stored
from dctcodec.codec.colour_spaces import note_colour_space
from dctcodec.codec.deep_colour import deep_colours
from dctcodec.codec.images import Colour, read_image
from dctcodec.codec.pillow_images import check_first_picture, deep_samples, is_preview
from dctcodec.jpeg.orientation import inverse

if TYPE_CHECKING:
    from PIL import Image


def open_image(data: bytes) -> Image.Image:
    """The one picture in a file, loaded by Pillow."""
    from PIL import Image, UnidentifiedImageError  # JPEG files are read without Pillow

    try:
        image = Image.open(BytesIO(data))
    except UnidentifiedImageError:
        raise ValueError("this is not an image in a format that Pillow reads") from None
    check_first_picture(image, data)
    note_colour_space(image, data)
    if (frames := _count_pictures(image)) > 1:
        if image.format == "PSD":  # whose merged picture may have been saved blank
            raise ValueError("this Photoshop file has layers: flatten it, or export it as PNG")
        raise ValueError(f"this has {frames} frames or pages, not one; extract the one to use")
    image.load()
    return image


def _count_pictures(image: Image.Image) -> int:
    """Pillow's frames take in a TIFF's previews."""
    frames: int = getattr(image, "n_frames", 1)
    if frames == 1 or image.format != "TIFF":
        return frames
    previews = 0
    for frame in range(1, frames):
        image.seek(frame)
        previews += is_preview(image)
    image.seek(0)
    return frames - previews


def shown(
    image: Image.Image, background: Colour | None, alpha: bool = False, file: bytes | None = None
) -> NDArray[Any]:
    """The upright grey or RGB pixels, as HWC, or RGBA with `alpha`.

    16 bits stay 16 if the picture is opaque. For colour, that takes the `file` that it came from.
    """
    array, mode, metadata = read_image(image, None, "HWC", "black" if alpha else background)
    deep = deep_colours(file, image) if file and _is_opaque(image) else None
    if deep is not None:
        array = deep
    elif alpha:
        array = np.asarray(image.convert("RGBA"))
    elif image.mode.startswith("I") and not image.has_transparency_data:
        array = np.atleast_3d(deep_samples(image))
    elif mode not in ("L", "RGB"):
        array = np.asarray(image.convert("RGB"))
    # Showing a picture is storing it with the inverse orientation.
    return np.asarray(as_stored(array, inverse(metadata.orientation)))


def _is_opaque(image: Image.Image) -> bool:
    if image.mode == "RGBA":
        return image.getchannel("A").getextrema()[0] == 255
    return not image.has_transparency_data


def alike(a: NDArray[Any], b: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    """Two HWC pictures of one size: 8 bits beside 16 become 16, and grey beside colour, colour."""
    if {a.dtype.name, b.dtype.name} == {"uint8", "uint16"}:
        a, b = (image * np.uint16(257) if image.dtype == np.uint8 else image for image in (a, b))
    return np.broadcast_arrays(a, b)
