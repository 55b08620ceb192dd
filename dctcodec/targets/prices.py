"""From a script's symbol counts: the size of each scan, and the price of each symbol."""

from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dctcodec.arrays import address
from dctcodec.backends.host import library
from dctcodec.jpeg.frame import ScanHeader
from dctcodec.jpeg.tables import HUFFMAN_TABLE_SIZE
from dctcodec.structs import Struct, constant
from dctcodec.targets.forms import Script

BIT = constant("BIT")

_TABLE_BATCH = Struct("TableBatch")
_TABLES_SIZE = constant("TABLE_SLOTS") * HUFFMAN_TABLE_SIZE
_AC = constant("FIRST_AC_ENTRY")
_TABLE_STARTS, _TABLE_SIZES = np.array([0, 16, _AC, _AC + 256]), np.array([16, 16, 256, 256])
_DEFERRED = slice(_AC + constant("DEFERRED"), None, 256)
_SIXTEEN_ZEROS = constant("SIXTEEN_ZEROS")
_SIXTEENS = np.arange(constant("AC_PRICES") // 256, dtype=np.uint16)[:, None]  # in a run

# These are in bits.
_FINDING_LATER = 2.5
_NEW_SYMBOL = 2.0  # beyond the rarest one's price, for its place in the table


class _ScriptFacts(NamedTuple):
    following: NDArray[np.int64]  # the bits after each symbol, its corrections included
    header_bytes: NDArray[np.int64]  # apart from the tables' symbols
    deferred: NDArray[np.float64]


@lru_cache(64)
def _facts(script: Script) -> _ScriptFacts:
    runs, sizes = np.divmod(np.arange(256), 16)
    ac_bits = np.where(sizes, sizes, runs % 15)
    bits = np.concatenate([np.arange(_AC) % 16, ac_bits, ac_bits])
    is_value = np.concatenate([np.ones(_AC, bool), sizes > 0, sizes > 0])
    shifts = np.array([[scan.low_bit] for scan in script])
    return _ScriptFacts(
        bits + is_value * shifts,
        np.array([8 + 2 * len(scan.components) + 21 * len(scan.slots) for scan in script]),
        np.where(shifts, _FINDING_LATER + shifts - 1, 0),
    )


class Census:
    """How often each scan of a script has each symbol, and a restart marker."""

    def __init__(
        self, script: Script, counts: NDArray[np.uint32], restarts: NDArray[np.intp]
    ) -> None:
        self._script, self._facts = script, _facts(script)
        self._counts, self._restarts = counts, restarts

    def part(self, script: Script) -> Self:
        rows = list(map(self._script.index, script))
        return type(self)(script, self._counts[rows], self._restarts[rows])

    def sizes(self, scale: float) -> dict[ScanHeader, float]:
        """Each scan's bytes without stuffing or padding, in a picture `scale` times as large."""
        bits = (self._counts * (self._code_lengths + self._facts.following)).sum(1)
        bits = bits + 16 * self._restarts
        headers = self._facts.header_bytes + (self._counts > 0).sum(1)
        return dict(zip(self._script, (bits * (scale / 8) + headers).tolist(), strict=True))

    def prices(self, settled: bool) -> bytes:
        """A price list for each scan, as cu/trellis.h reads them.

        Whole code lengths would hold the levels to the first code that they met, so until the
        search has `settled`, prices are ideal lengths.
        """
        counts, facts = self._counts, self._facts
        totals = np.add.reduceat(counts, _TABLE_STARTS, axis=1).repeat(_TABLE_SIZES, axis=1)
        ideal = np.log2(np.maximum(totals / np.maximum(counts, 1), 2))
        seen = self._code_lengths if settled else ideal
        bits = np.where(counts, seen, ideal + _NEW_SYMBOL) + facts.following
        bits[:, _DEFERRED] = facts.deferred
        prices = np.rint(bits * BIT).astype(np.uint16)
        ac = prices[:, _AC:].reshape(len(prices), -1, 1, 256)
        ac = ac + _SIXTEENS * ac[..., _SIXTEEN_ZEROS, None]
        return bytes(np.concatenate([prices[:, :_AC], ac.reshape(len(prices), -1)], axis=1))

    @cached_property
    def _code_lengths(self) -> NDArray[np.uint32]:
        books, tables = self._counts.copy(), np.zeros((len(self._counts), _TABLES_SIZE), np.uint8)
        batch = _TABLE_BATCH.pack(books=address(books), tables=address(tables), count=len(books))
        library.tables_from_counts(batch)
        library.books_from_tables(batch)
        books &= 255
        return books
