"""Scan scripts: the ones that we write, and whether a file's gives every coefficient."""

from enum import Enum, auto
from functools import lru_cache

from dctcodec.jpeg.frame import MOST_MCU_BLOCKS, Components, ScanHeader

_DC = -1  # in place of a component: all of them

# libjpeg's scripts, as (component, first, last, high bit, low bit).
_YCBCR_SCRIPT = [
    (_DC, 0, 0, 0, 1),
    (0, 1, 5, 0, 2),
    (2, 1, 63, 0, 1),
    (1, 1, 63, 0, 1),
    (0, 6, 63, 0, 2),
    (0, 1, 63, 2, 1),
    (_DC, 0, 0, 1, 0),
    (2, 1, 63, 1, 0),
    (1, 1, 63, 1, 0),
    (0, 1, 63, 1, 0),
]


@lru_cache(64)
def script(components: Components, mode: str, progressive: bool) -> tuple[ScanHeader, ...]:
    """The scans that libjpeg writes by default. Chroma has Huffman tables of its own."""
    everyone = range(len(components))
    fits = sum(c.h * c.v for c in components) <= MOST_MCU_BLOCKS
    together = [tuple(everyone)] if fits else [(place,) for place in everyone]

    def tables(group: tuple[int, ...], used: bool = True) -> tuple[int, ...]:
        return tuple(int(used and mode in ("YCbCr", "YCCK") and p in (1, 2)) for p in group)

    if not progressive:
        return tuple(ScanHeader(group, tables(group), tables(group)) for group in together)
    headers = []
    for place, first, last, high, low in _YCBCR_SCRIPT:
        if place == _DC:
            groups = together
        elif mode == "YCbCr":
            groups = [(place,)]
        else:
            groups = [(other,) for other in everyone if place == 0]  # all are treated as luma
        for group in groups:
            dc, ac = tables(group, first == high == 0), tables(group, first > 0)
            headers.append(ScanHeader(group, dc, ac, True, first, last, high, low))
    return tuple(headers)


class Coverage(Enum):
    COMPLETE = auto()  # the scans give each bit of each coefficient once
    UNFINISHED = auto()  # they are in order, but stop early
    BROKEN = auto()  # one repeats another, or builds on one that is missing (G.1.1.1)


def coverage(headers: tuple[ScanHeader, ...], count: int) -> Coverage:
    """What the scans give of `count` components."""
    known: list[list[int | None]] = [[None] * 64 for _ in range(count)]  # the lowest bit so far
    for header in headers:
        band = slice(header.first, header.last + 1)
        for place in header.components:
            if set(known[place][band]) != {header.high_bit or None}:
                return Coverage.BROKEN
            known[place][band] = [header.low_bit] * (band.stop - band.start)
    if any(bits[0] is None and set(bits) != {None} for bits in known):
        return Coverage.BROKEN
    return Coverage.COMPLETE if all(bits == [0] * 64 for bits in known) else Coverage.UNFINISHED
