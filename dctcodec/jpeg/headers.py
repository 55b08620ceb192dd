"""Reads the contents of frame headers, scan headers and table segments (T.81 B.2).

Most files share these with many others, so what takes time is cached by its bytes.
"""

from functools import lru_cache

import numpy as np

from dctcodec.errors import DecodeError
from dctcodec.jpeg.frame import MOST_MCU_BLOCKS, Component, Components, ScanHeader
from dctcodec.jpeg.markers import PROCESSES
from dctcodec.jpeg.tables import ZIGZAG

_FROM_ZIGZAG = np.argsort(ZIGZAG)


@lru_cache(64)
def read_components(body: bytes) -> Components:
    """The part of a frame header that follows its size (B.2.2)."""
    if len(body) < 4 or len(body) != 1 + 3 * body[0]:
        raise DecodeError("its length does not match its number of components")
    components = [
        Component(body[at], body[at + 1] >> 4, body[at + 1] & 15, body[at + 2])
        for at in range(1, len(body), 3)
    ]
    if not all(1 <= c.h <= 4 and 1 <= c.v <= 4 for c in components):
        raise DecodeError("sampling factors must be from 1 to 4")
    if len(components) == 1:
        return (components[0]._replace(h=1, v=1),)  # they mean nothing for a lone component
    return tuple(components)


@lru_cache(256)
def read_scan_header(body: bytes, listed: bytes, marker: int) -> ScanHeader:
    """B.2.3, in a frame that has this marker and lists these components."""
    process, components = PROCESSES[marker & 3], read_components(listed)
    if len(body) < 6 or len(body) != 4 + 2 * body[0] or body[0] > 4:
        raise DecodeError("its length does not match its number of components")
    places: list[int] = []
    for identifier in body[1:-3:2]:
        # Some writers give every component the same identifier.
        named = (i for i, c in enumerate(components) if c.identifier == identifier)
        if (place := next((i for i in named if i not in places), None)) is None:
            raise DecodeError(f"the frame has no component {identifier}")
        places.append(place)
    blocks = sum(components[place].h * components[place].v for place in places)
    if len(places) > 1 and blocks > MOST_MCU_BLOCKS:
        raise DecodeError(f"its MCUs have {blocks} blocks, and {MOST_MCU_BLOCKS} is the most")

    dc, ac = tuple(b >> 4 for b in body[2:-3:2]), tuple(b & 15 for b in body[2:-3:2])
    header = ScanHeader(tuple(places), dc, ac)  # sequential scans get these wrong harmlessly
    if process == "progressive":
        first, last, (high, low) = body[-3], body[-2], divmod(body[-1], 16)
        band = first <= last < 64 and len(places) == 1 if first else last == 0
        if not band or low > 13 or high not in (0, low + 1):  # G.1.1.1
            raise DecodeError(f"no scan has coefficients {first} to {last}, bits {high} to {low}")
        unused = (0,) * len(places)
        dc, ac = unused if first or high else dc, ac if first else unused
        header = ScanHeader(tuple(places), dc, ac, True, first, last, high, low)
    if process != "lossless" and max(dc + ac) > 3:
        raise DecodeError(f"there is no entropy table {max(dc + ac)}")
    return header


@lru_cache(64)
def read_steps(body: bytes) -> dict[int, bytes]:
    """Quantisation tables by their numbers, as uint16 row by row (B.2.4.1)."""
    tables, at = {}, 0
    while at < len(body):
        wide, number = divmod(body[at], 16)
        kind = np.dtype(">u2" if wide else "u1")
        end = at + 1 + 64 * kind.itemsize
        if number > 3 or end > len(body):
            raise DecodeError(f"table {number} is cut short, or is not one of 0 to 3")
        steps = np.frombuffer(body, kind, 64, at + 1)[_FROM_ZIGZAG]
        tables[number], at = steps.astype(np.uint16).tobytes(), end
    return tables
