"""Reads whatever a test calls a picture."""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import dctcodec as dc
from dctcodec.codec.images import Colour, as_rgb, read_image
from dctcodec.codec.sources import RECOVERY_HINT, read_source
from dctcodec.errors import describe
from dctcodec.tensors import as_native_samples
from dctcodec.viewing import alike, open_image, shown


class Input(NamedTuple):
    pixels: NDArray[Any]  # HWC: grey or RGB, and perhaps alpha
    size: int | None  # in bytes, if it came encoded


def read_input(picture: Any, role: str, background: Colour | None, peak: float | None) -> Input:
    """`role` names the picture in errors."""
    __tracebackhide__ = True
    if isinstance(picture, Image.Image):
        return Input(_from_pillow(picture, background), None)
    path = isinstance(picture, str | os.PathLike)
    if not (
        path or isinstance(picture, bytes | bytearray | memoryview) or hasattr(picture, "read")
    ):
        return Input(_on_background(_from_array(picture, role), background, peak), None)
    data = _whole(picture)
    try:
        if data.startswith(b"\xff\xd8"):
            return Input(np.atleast_3d(dc.decode(data, backend="cpu")), len(data))
        image = open_image(data)
    except Exception as error:  # Pillow's readers raise errors of every kind
        source = os.fspath(picture) if path else f"{len(data):,} bytes"
        cause = describe(error).removesuffix(RECOVERY_HINT)  # a check has no such keyword
        raise dc.DecodeError(f"cannot read the {role} ({source}): {cause}") from None
    return Input(_from_pillow(image, background, data), len(data))


def comparable(a: NDArray[Any], b: NDArray[Any], peak: float | None) -> tuple[NDArray[Any], ...]:
    """Two pictures of one size with the same channels. Alpha is one if either has it."""
    (colour_a, alpha_a), (colour_b, alpha_b) = _split(a, peak), _split(b, peak)
    colours = alike(colour_a, colour_b)
    if alpha_a is None and alpha_b is None:
        return colours
    alphas = alike(
        _opaque(a, peak) if alpha_a is None else alpha_a,
        _opaque(b, peak) if alpha_b is None else alpha_b,
    )
    return tuple(np.dstack(planes) for planes in zip(colours, alphas, strict=True))


def white(pixels: NDArray[Any], data_range: float | None) -> float:
    return data_range or (np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1)


def _whole(source: Any) -> bytes:
    """A file that was just saved to stands at its end. It is left where it stood."""
    if not (hasattr(source, "seekable") and source.seekable()):
        return read_source(source)
    position = source.tell()
    source.seek(0)
    data = read_source(source)
    source.seek(position)
    return data


def _split(pixels: NDArray[Any], peak: float | None) -> tuple[NDArray[Any], NDArray[Any] | None]:
    if pixels.shape[2] % 2:
        return pixels, None
    alpha = pixels[..., -1:]
    return pixels[..., :-1], None if (alpha == white(pixels, peak)).all() else alpha


def _opaque(pixels: NDArray[Any], peak: float | None) -> NDArray[Any]:
    return np.full_like(pixels[..., :1], white(pixels, peak))


def _from_pillow(
    image: Image.Image, background: Colour | None, file: bytes | None = None
) -> NDArray[Any]:
    if image.mode == "F":
        return np.atleast_3d(np.asarray(image))
    deep = image.mode.startswith("I")  # which Pillow would clip on the way to RGBA
    alpha = background is None and image.has_transparency_data and not deep
    return shown(image, background, alpha, file)


def _from_array(picture: Any, role: str) -> NDArray[Any]:
    array = np.asarray(as_native_samples(picture))
    if array.dtype.kind not in "buif":
        kinds = "an array, a Pillow image, a path or encoded bytes"
        raise TypeError(f"the {role} must be {kinds}, not {type(picture).__name__}")
    if array.ndim not in (2, 3) or not array.size or np.atleast_3d(array).shape[2] > 4:
        raise ValueError(f"the {role} must have shape (H, W) or (H, W, 1 to 4), not {array.shape}")
    return np.atleast_3d(array)


def _on_background(
    pixels: NDArray[Any], background: Colour | None, peak: float | None
) -> NDArray[Any]:
    """Keeps the type, to which `peak` refers."""
    if background is None:
        return pixels
    if pixels.dtype == np.uint8:
        return np.asarray(read_image(pixels, None, "HWC", background).array)
    colour, alpha = _split(pixels, peak)
    if alpha is None:
        return colour
    full = white(pixels, peak)
    cover = alpha / full
    flat: NDArray[Any] = colour * cover + np.divide(as_rgb(background), 255) * full * (1 - cover)
    return (flat if pixels.dtype.kind == "f" else flat.round()).astype(pixels.dtype)
