"""The zig-zag order, and the example tables of ITU-T T.81 Annex K that most files use."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dctcodec.checks import flag, whole_number


def _zigzag_rank(position: int) -> tuple[int, int]:
    row, column = divmod(position, 8)
    return row + column, row if (row + column) % 2 else column


# Where in a block, read row by row, each coefficient of the zig-zag order is (figure A.6).
ZIGZAG = np.array(sorted(range(64), key=_zigzag_rank))
ZIGZAG.flags.writeable = False

LUMA_STEPS = (
    (16, 11, 10, 16, 24, 40, 51, 61),
    (12, 12, 14, 19, 26, 58, 60, 55),
    (14, 13, 16, 24, 40, 57, 69, 56),
    (14, 17, 22, 29, 51, 87, 80, 62),
    (18, 22, 37, 56, 68, 109, 103, 77),
    (24, 35, 55, 64, 81, 104, 113, 92),
    (49, 64, 78, 87, 103, 121, 120, 101),
    (72, 92, 95, 98, 112, 100, 103, 99),
)
CHROMA_STEPS = (
    (17, 18, 24, 47, 99, 99, 99, 99),
    (18, 21, 26, 66, 99, 99, 99, 99),
    (24, 26, 56, 99, 99, 99, 99, 99),
    (47, 66, 99, 99, 99, 99, 99, 99),
    *[(99,) * 8] * 4,
)


def as_quality(value: object) -> int:
    return whole_number("quality", value, 1, 100)


def quant_table(quality: int, chroma: bool = False) -> NDArray[np.uint16]:
    """The 8x8 quantisation steps that Pillow uses at a quality from 1 to 100."""
    return scale_steps(CHROMA_STEPS if flag("chroma", chroma) else LUMA_STEPS, quality)


def scale_steps(steps: ArrayLike, quality: int) -> NDArray[np.uint16]:
    """Steps that stand for quality 50, at another quality."""
    quality = as_quality(quality)
    percent = 5000 // quality if quality < 50 else 200 - 2 * quality
    return ((np.asarray(steps, np.int64) * percent + 50) // 100).clip(1, 255).astype(np.uint16)


def estimate_quality(luma_steps: ArrayLike) -> int:
    """The quality whose luma table is nearest to this one."""
    errors = [np.abs(quant_table(q).astype(int) - luma_steps).sum() for q in range(1, 101)]
    return 1 + int(np.argmin(errors))


# A Huffman table is as in a DHT segment (B.2.4.2): how many codes have each length from 1 to 16,
# then the symbols in the order of their codes. Zeros pad it to one size.
HUFFMAN_TABLE_SIZE = 16 + 256
NO_HUFFMAN_TABLE = bytes(HUFFMAN_TABLE_SIZE)

_DC_SYMBOLS = range(12)
_AC_SYMBOLS = [run << 4 | size for run in range(16) for size in range(1, 11)]


def _huffman_table(counts: Sequence[int], first: str, symbols: Sequence[int]) -> bytes:
    """A table whose symbols, after the `first` ones, are in rising order."""
    leading = bytes.fromhex(first)
    rest = bytes(symbol for symbol in symbols if symbol not in leading)
    return (bytes(counts).ljust(16, b"\0") + leading + rest).ljust(HUFFMAN_TABLE_SIZE, b"\0")


# The eight slots of a file, DC 0 to 3 and then AC 0 to 3, with tables K.3 to K.6 in them.
STANDARD_HUFFMAN_TABLES = (
    _huffman_table([0, 1, 5, 1, 1, 1, 1, 1, 1], "", _DC_SYMBOLS),
    _huffman_table([0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1], "", _DC_SYMBOLS),
    NO_HUFFMAN_TABLE,
    NO_HUFFMAN_TABLE,
    _huffman_table(
        [0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125],
        "01020300041105122131410613516107227114328191a1082342b1c11552d1f02433627282",
        _AC_SYMBOLS,
    ),
    _huffman_table(
        [0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119],
        "000102031104052131061241510761711322328108144291a1b1c109233352f0156272d10a162434e125f1",
        _AC_SYMBOLS,
    ),
    NO_HUFFMAN_TABLE,
    NO_HUFFMAN_TABLE,
)
