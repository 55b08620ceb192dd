"""Writes the simplest kind of ICC profile (version 2): three primaries and one curve."""

import struct
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

_D50 = 0.9642, 1, 0.8249  # the white of every profile's XYZ
_TO_CONES = np.array(  # Bradford's, in which one white is scaled to another
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
_NAME = b"The source's colour space\0"
_HEADER = struct.Struct(">I4xI4s4s4s6H4s28x12s48x")


def is_profile(data: bytes) -> bool:
    return data[36:40] == b"acsp"  # ICC.1, 7.2.9


def make_profile(light: ArrayLike, chromaticities: Sequence[float] | None) -> bytes:
    """`light` is from 0 to 1, at evenly spaced levels.

    `chromaticities` are x and y of white, red, green and blue. Without them, the profile is grey.
    """
    levels = np.rint(np.clip(light, 0, 1) * 65535).astype(">u2")
    curve = struct.pack(">4s4xI", b"curv", len(levels)) + levels.tobytes()
    tags = {
        b"desc": struct.pack(">4s4xI", b"desc", len(_NAME)) + _NAME + bytes(78),
        b"cprt": struct.pack(">4s4x", b"text") + b"None\0",
        b"wtpt": _xyz(_D50),
    }
    if chromaticities is None:
        return _pack(b"GRAY", tags | {b"kTRC": curve})
    for name, colour in zip((b"r", b"g", b"b"), _primaries(chromaticities).T, strict=True):
        tags |= {name + b"XYZ": _xyz(colour), name + b"TRC": curve}
    return _pack(b"RGB ", tags)


def _primaries(chromaticities: Sequence[float]) -> NDArray[np.float64]:
    """Their XYZ as columns, which add up to D50."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    colours = np.array([x, y, 1 - x - y])
    white, primaries = colours[:, 0], colours[:, 1:]
    cones = _TO_CONES @ primaries * np.linalg.solve(primaries, white)
    scales = (_TO_CONES @ _D50) / (_TO_CONES @ white)
    return np.asarray(np.linalg.solve(_TO_CONES, scales[:, None] * cones), np.float64)


def _xyz(colour: Iterable[float]) -> bytes:
    return struct.pack(">4s4x3i", b"XYZ ", *(round(value * 65536) for value in colour))


def _pack(space: bytes, tags: dict[bytes, bytes]) -> bytes:
    """Tags that are alike share their data."""
    start, data, places = _HEADER.size + 4 + 12 * len(tags), b"", {}
    for content in dict.fromkeys(tags.values()):
        places[content] = start + len(data)
        data += content + bytes(-len(content) % 4)
    table = b"".join(struct.pack(">4sII", name, places[c], len(c)) for name, c in tags.items())
    kind, date = (0x02100000, b"mntr", space, b"XYZ "), (2000, 1, 1, 0, 0, 0)
    header = _HEADER.pack(start + len(data), *kind, *date, b"acsp", _xyz(_D50)[8:])
    return header + len(tags).to_bytes(4) + table + data
