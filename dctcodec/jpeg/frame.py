"""A file's frame and scans, in the vocabulary of T.81.

What serves as a cache key is a named tuple. What each file has anew is a plain dataclass, which is
the quickest to make: a batch makes thousands.
"""

from dataclasses import dataclass
from typing import NamedTuple

from dctcodec.jpeg.markers import ARITHMETIC, PROCESSES

MOST_MCU_BLOCKS = 10  # B.2.3
LONGEST_SIDE = 65500  # libjpeg's limit; the format's is 65535

SUBSAMPLINGS = {
    (1, 1): "4:4:4",
    (2, 1): "4:2:2",
    (2, 2): "4:2:0",
    (1, 2): "4:4:0",
    (4, 1): "4:1:1",
    (4, 2): "4:1:0",
}


class Component(NamedTuple):
    identifier: int
    h: int  # blocks across an MCU
    v: int
    table: int  # of quantisation steps


type Components = tuple[Component, ...]


@dataclass(slots=True)
class Frame:
    marker: int
    precision: int
    height: int
    width: int
    components: Components

    @property
    def process(self) -> str:
        return PROCESSES[self.marker & 3]

    @property
    def arithmetic(self) -> bool:
        return bool(self.marker & ARITHMETIC)

    @property
    def sampling(self) -> tuple[tuple[int, int], ...]:
        return tuple((component.h, component.v) for component in self.components)


class ScanHeader(NamedTuple):
    components: tuple[int, ...]  # by their places in the frame
    dc_tables: tuple[int, ...]
    ac_tables: tuple[int, ...]
    progressive: bool = False
    first: int = 0  # the band, in zig-zag order
    last: int = 63
    high_bit: int = 0  # 0 in a band's first scan
    low_bit: int = 0

    @property
    def band(self) -> tuple[int, int, int, int]:
        return self.first, self.last, self.high_bit, self.low_bit

    @property
    def slots(self) -> list[int]:
        """The Huffman tables that it uses, in the order of use. AC tables are 4 to 7."""
        slots = []
        for dc, ac in zip(self.dc_tables, self.ac_tables, strict=True):
            slots += [dc] * (self.first == self.high_bit == 0) + [4 + ac] * (self.last > 0)
        return list(dict.fromkeys(slots))


@dataclass(slots=True)
class Scan:
    header: ScanHeader
    tables: bytes  # for each of the eight Huffman slots, an offset and a size as int32, or zeros
    restart_interval: int
    offset: int  # of its entropy-coded data
    size: int  # a sequential file's last scan may be given the rest of the file


type Segment = tuple[int, bytes]  # a marker, and what follows its length


@dataclass(slots=True)
class Jpeg:
    data: bytes
    frame: Frame
    scans: list[Scan]
    steps: list[bytes]  # for each component, 64 uint16 row by row; zeros if it has no scan
    segments: list[Segment]  # APPn and COM
    mode: str  # "L", "YCbCr", "RGB", "CMYK" or "YCCK"
    cut_short: str  # why the scans stop, if not at an end marker
    end: int  # after the end marker, if that was reached; or else the file's size


def mcu_factors(sampling: tuple[tuple[int, int], ...]) -> tuple[int, int]:
    return max(h for h, _ in sampling), max(v for _, v in sampling)


def block_counts(
    width: int, height: int, sampling: tuple[tuple[int, int], ...]
) -> list[tuple[int, int]]:
    """The rows and columns of blocks that hold each component's samples (A.1.1)."""
    most_h, most_v = mcu_factors(sampling)
    return [(-(-height * v // (8 * most_v)), -(-width * h // (8 * most_h))) for h, v in sampling]


def subsampling_name(sampling: tuple[tuple[int, int], ...]) -> str | None:
    """The J:a:b name of three components' sampling, if it has one."""
    if len(sampling) != 3 or sampling[1] != sampling[2]:
        return None
    (h, v), (chroma_h, chroma_v) = sampling[:2]
    if h % chroma_h or v % chroma_v:
        return None
    return SUBSAMPLINGS.get((h // chroma_h, v // chroma_v))
