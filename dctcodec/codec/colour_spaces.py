"""Colour spaces that Pillow skips, and profiles for those that a file states by numbers."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dctcodec.jpeg.icc import is_profile, make_profile

if TYPE_CHECKING:
    from PIL import Image

type Curve = Callable[[NDArray[Any]], NDArray[Any]]  # from levels to light, where white is 1

_CODES = "dctcodec code points"  # in an image's `info`
_UNSTATED = b"\2", b"\2"
# What the pixels follow, and the primaries and the curve before that.
_CODES_IN = {
    "PNG": (b"IDAT", re.compile(rb"\0\0\0\x04cICP(.)(.)", re.DOTALL)),
    "AVIF": (b"mdat", re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL)),
}
_JP2_PROFILE = re.compile(rb"colr[\x02\x03]..", re.DOTALL)

_D65 = 0.3127, 0.329
_SRGB = *_D65, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06
_P3 = 0.68, 0.32, 0.265, 0.69, 0.15, 0.06
_WHITE_NITS = 203  # in an HDR picture (BT.2408)


def _srgb(level: NDArray[Any]) -> NDArray[Any]:
    bright = ((level + 0.055) / 1.055) ** 2.4
    return np.asarray(np.where(level <= 0.04045, level / 12.92, bright))


def _power(exponent: float) -> Curve:
    return lambda level: np.asarray(level**exponent)


def _pq(level: NDArray[Any]) -> NDArray[Any]:
    root = level ** (32 / 2523)
    share = np.maximum(root - 107 / 128, 0) / ((2413 - 2392 * root) / 128)
    return np.asarray(share ** (8192 / 1305) * 10_000 / _WHITE_NITS)


def _hlg(level: NDArray[Any]) -> NDArray[Any]:
    """On a screen of 1,000 nits, whose gamma a profile can only give to each channel alone."""
    bright = (np.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.asarray(np.where(level <= 0.5, level**2 / 3, bright) ** 1.2 * 1000 / _WHITE_NITS)


# By their code points in H.273. The rest are rare, or close to sRGB.
_PRIMARIES = {
    9: (*_D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
}
_CURVES = {5: _power(2.8), 8: _power(1), 16: _pq, 17: _power(2.6), 18: _hlg}


def note_colour_space(image: Image.Image, file: bytes) -> None:
    """Adds what Pillow skips. An AVIF that states several, as with a gain map, is taken as sRGB."""
    if profile := _skipped_profile(image.format, file):
        image.info["icc_profile"] = profile
    if image.format in _CODES_IN:
        pixels, pattern = _CODES_IN[image.format]
        stated = set(pattern.findall(file, 0, file.find(pixels))) - {_UNSTATED}
        if len(stated) == 1:
            image.info[_CODES] = tuple(map(ord, *stated))


def _skipped_profile(format: str | None, file: bytes) -> bytes | None:
    if format == "JPEG2000" and (box := _JP2_PROFILE.search(file, 0, max(file.find(b"jp2c"), 0))):
        start = box.end()
    elif format == "BMP" and file[70:74] == b"DEBM":  # a version 5 header's PROFILE_EMBEDDED
        start = 14 + int.from_bytes(file[126:130], "little")
    else:
        return None
    size = int.from_bytes(file[start : start + 4])
    profile = file[start : start + size]
    return profile if len(profile) == size and is_profile(profile) else None


def implied_profile(image: Image.Image, mode: str) -> bytes | None:
    """For a JPEG in that mode. None for sRGB, and for what is close to it."""
    primaries, curve = _stated_space(image.info)
    is_grey = mode == "L"
    if curve is _srgb and (is_grey or primaries is _SRGB):
        return None
    return make_profile(curve(np.linspace(0, 1, 256)), None if is_grey else primaries)


def _stated_space(info: dict[Any, Any]) -> tuple[tuple[float, ...], Curve]:
    """A PNG's text can have any name, so each value's type is checked."""
    if isinstance(codes := info.get(_CODES), tuple):
        return _PRIMARIES.get(codes[0], _SRGB), _CURVES.get(codes[1], _srgb)
    if "srgb" in info:
        return _SRGB, _srgb
    points, gamma = info.get("chromaticity"), info.get("gamma")
    primaries = points if isinstance(points, tuple) and _is_other_gamut(points) else _SRGB
    if (
        isinstance(gamma, float)
        and gamma > 0
        and (primaries is not _SRGB or abs(2.2 * gamma - 1) > 0.05)
    ):
        return primaries, _power(1 / gamma)
    return primaries, _srgb


def _is_other_gamut(points: tuple[float, ...]) -> bool:
    """Damaged files have primaries that do not surround their white."""
    x, y = (np.reshape(points[2:], (3, 2)) - points[:2]).T
    is_sound = max(points) <= 1 and bool((x * np.roll(y, -1) > y * np.roll(x, -1)).all())
    return is_sound and not np.allclose(points, _SRGB, rtol=0, atol=0.01)
