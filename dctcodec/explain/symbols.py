"""Finds each block's symbols and bits in the file of a round trip (T.81 F.1.2)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import dctcodec as dc

END_OF_BLOCK = 0x00
NO_SYMBOL = 0xFF  # no symbol has this value, as no level takes 15 bits

_DHT, _SOS = 0xC4, 0xDA
_POSITIONS = np.arange(64, dtype=np.int8)


class Segment(NamedTuple):
    marker: int | None  # None for the entropy-coded data
    offset: int
    size: int


@dataclass(frozen=True, eq=False)
class CodedPlane:
    """The arrays are (rows, columns) of blocks, and some have 64 places in zig-zag order.

    A symbol has the count of zeros before a value in its high half, and the value's size in bits
    in its low half. It stands at the last place that it covers, but an end of block at the first.
    """

    values: NDArray[np.int16]  # the levels, with DC as a difference from the block before
    symbols: NDArray[np.uint8]
    dc_codes: dict[int, str]  # each symbol's Huffman code
    ac_codes: dict[int, str]
    bits: NDArray[np.uint16]  # how many the block takes
    starts: NDArray[np.int64]  # where the first is, in bits from the start of the file


def segments(data: bytes) -> list[Segment]:
    """The parts of a file that has one scan."""
    found = [Segment(data[1], 0, 2)]
    while found[-1].marker != _SOS:
        at = found[-1].offset + found[-1].size
        found.append(Segment(data[at + 1], at, 2 + int.from_bytes(data[at + 2 : at + 4])))
    start, end = found[-1].offset + found[-1].size, len(data) - 2
    return [*found, Segment(None, start, end - start), Segment(data[-1], end, 2)]


def coded_planes(trip: dc.Roundtrip) -> list[CodedPlane]:
    *headers, scan, _ = segments(trip.data)
    tables = {
        trip.data[at + 4]: dict(_codes(trip.data[at + 5 : at + size]))
        for marker, at, size in headers
        if marker == _DHT
    }
    planes, mcus = [], []
    for place, (h, v) in enumerate(trip.coefficients.sampling):
        values = np.asarray(dc.zigzag(trip.coefficients.planes[place]))
        order = _scan_order(len(values), values.shape[1], h, v)
        real = order[order >= 0]
        dc_values = values.reshape(-1, 64)[:, 0]
        dc_values[real] = np.diff(dc_values[real], prepend=0)

        symbols = _symbols(values)
        dc_codes, ac_codes = tables[min(place, 1)], tables[0x10 | min(place, 1)]
        bits = _lengths(dc_codes)[symbols[..., 0]] + _lengths(ac_codes)[symbols[..., 1:]].sum(-1)
        # A block that only fills out an MCU repeats the DC before it, and ends.
        filler = len(dc_codes.get(0, "") + ac_codes.get(END_OF_BLOCK, ""))
        mcus.append((order, np.where(order >= 0, bits.ravel()[order], filler).astype(np.int64)))
        bits, starts = bits.astype(np.uint16), np.empty(bits.shape, np.int64)
        planes.append(CodedPlane(values, symbols, dc_codes, ac_codes, bits, starts))

    lengths = np.hstack([each for _, each in mcus])
    offsets = _in_file(lengths.cumsum().reshape(lengths.shape) - lengths, trip.data, scan)
    for plane, (order, _) in zip(planes, mcus, strict=True):
        own, offsets = np.hsplit(offsets, [order.shape[1]])
        plane.starts.flat[order[order >= 0]] = own[order >= 0]
    return planes


def _codes(table: bytes) -> Iterator[tuple[int, str]]:
    """A table has the number of codes of each length, and then their symbols (annex C)."""
    symbols, code = iter(table[16:]), 0
    for length, count in enumerate(table[:16], 1):
        for _ in range(count):
            yield next(symbols), f"{code:0{length}b}"
            code += 1
        code *= 2


def _lengths(codes: dict[int, str]) -> NDArray[np.uint8]:
    """For each symbol, the bits of its code and of its value."""
    lengths = np.zeros(256, np.uint8)
    lengths[list(codes)] = [len(code) + symbol % 16 for symbol, code in codes.items()]
    return lengths


def _scan_order(rows: int, columns: int, h: int, v: int) -> NDArray[Any]:
    """The numbers of a plane's blocks, with a row for each MCU. Fillers are -1."""
    numbers = np.arange(rows * columns).reshape(rows, columns)
    padded = np.pad(numbers, [(0, -rows % v), (0, -columns % h)], constant_values=-1)
    return padded.reshape(len(padded) // v, v, -1, h).swapaxes(1, 2).reshape(-1, h * v)


def _symbols(values: NDArray[np.int16]) -> NDArray[np.uint8]:
    present = (values != 0) | (_POSITIONS == 0)
    latest = np.maximum.accumulate(present * _POSITIONS, axis=-1)
    zeros_before = np.zeros_like(values)
    zeros_before[..., 1:] = (_POSITIONS[:-1] - latest[..., :-1]) % 16
    past_the_last = _POSITIONS - latest[..., -1:]
    # The sixteenth zero of a run is coded as a value of size 0.
    coded = present | ((zeros_before == 15) & (past_the_last < 0))
    _, sizes = np.frexp(values)
    symbols: NDArray[np.uint8] = np.where(coded, 16 * zeros_before + sizes, NO_SYMBOL).astype(
        np.uint8
    )
    symbols[past_the_last == 1] = END_OF_BLOCK
    return symbols


def _in_file(positions: NDArray[Any], data: bytes, scan: Segment) -> NDArray[Any]:
    """Positions in the stream of bits, as they are once a zero byte follows every FF."""
    before_each = np.frombuffer(data, np.uint8, scan.size, scan.offset - 1)
    offsets = scan.offset + np.flatnonzero(before_each != 0xFF)
    return np.asarray(8 * offsets[positions // 8] + positions % 8)
