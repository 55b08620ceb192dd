"""Where a frame's blocks are stored, and how its scans walk them. cu/frame.h reads the result."""

from functools import lru_cache
from typing import NamedTuple

from dctcodec.jpeg.frame import Components, ScanHeader, mcu_factors
from dctcodec.jpeg.progression import Coverage, coverage
from dctcodec.structs import Struct, constant

BLOCK_BYTES = 128  # 64 int16

_PLACE_BITS = constant("PLACE_BITS")
_COMPONENT, _SAMPLING = Struct("Component"), Struct("Sampling")
_FRAME, _SHAPE = Struct("Frame"), Struct("ScanShape")


class Blocks(NamedTuple):
    """A batch's coefficients."""

    address: int
    frames: list[bytes]  # a Frame struct for each picture
    counts: list[int]  # of their blocks


class ScanPlan(NamedTuple):
    shape: bytes  # a ScanShape
    mcu_blocks: int
    h: int  # its MCUs across one of the frame's
    v: int


class Layout:
    """What frames of any size have in common if they have the same components and scans."""

    def __init__(self, components: Components, headers: tuple[ScanHeader, ...]) -> None:
        h, v = mcu_factors(tuple((c.h, c.v) for c in components))
        self.mcu_width, self.mcu_height = 8 * h, 8 * v
        self.mcu_blocks = sum(c.h * c.v for c in components)
        stored = _stored_components(components, headers)
        self._sampling = _SAMPLING.pack_in_order(stored, len(components), h, v, self.mcu_blocks)
        self.progressive = headers[0].progressive
        self.coverage = coverage(headers, len(components))
        self.complete = self.coverage is Coverage.COMPLETE
        self.scans = [_plan(components, header) for header in headers]

    def frame(self, first_block: int, width: int, height: int) -> tuple[bytes, int]:
        """A Frame struct, and how many blocks it takes."""
        columns, rows = -(-width // self.mcu_width), -(-height // self.mcu_height)
        packed = _FRAME.pack_in_order(first_block, width, height, columns, rows, self._sampling)
        return packed, columns * rows * self.mcu_blocks

    def scan_size(self, scan: ScanPlan, width: int, height: int) -> tuple[int, int]:
        """A scan's columns and rows of MCUs."""
        return -(-width * scan.h // self.mcu_width), -(-height * scan.v // self.mcu_height)


layout_of = lru_cache(64)(Layout)


def _stored_components(components: Components, headers: tuple[ScanHeader, ...]) -> bytes:
    """A sequential scan's components make a group. Any other component is a group by itself."""
    coded = [header.components for header in headers if not header.progressive]
    rest = [(place,) for place in range(len(components)) if place not in sum(coded, ())]
    sizes = [c.h * c.v for c in components]
    packed, group_start = {}, 0
    for group in coded + rest:
        in_rows = len(group) == 1 and group in coded
        group_blocks, place_in_mcu = sum(sizes[place] for place in group), 0
        for place in group:
            packed[place] = _COMPONENT.pack(
                h=components[place].h,
                v=components[place].v,
                blocks_before=sum(sizes[:place]),
                group_start=group_start,
                group_blocks=0 if in_rows else group_blocks,
                place=place_in_mcu,
            )
            place_in_mcu += sizes[place]
        group_start += group_blocks
    return b"".join(packed[place] for place in sorted(packed))


def _plan(components: Components, header: ScanHeader) -> ScanPlan:
    alone = len(header.components) == 1
    places: list[int] = []
    for place, dc, ac in zip(header.components, header.dc_tables, header.ac_tables, strict=True):
        blocks = 1 if alone else components[place].h * components[place].v
        places += [place | dc << 2 | ac << 4] * blocks
    packed = sum(bits << _PLACE_BITS * index for index, bits in enumerate(places))
    slots = sum(1 << slot for slot in header.slots if slot < 8)
    shape = _SHAPE.pack(**header._asdict(), slots=slots, places=packed, mcu_blocks=len(places))
    first = components[header.components[0]]
    return ScanPlan(shape, len(places), first.h if alone else 1, first.v if alone else 1)
