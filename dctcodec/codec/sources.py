"""Opens a JPEG file for decoding, and refuses what cannot or must not be decoded."""

import io
import os
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, Any

from dctcodec.codec.layout import Layout, layout_of
from dctcodec.errors import DecodeError, LimitError
from dctcodec.jpeg.frame import LONGEST_SIDE, Components, Frame, Jpeg, mcu_factors
from dctcodec.jpeg.markers import ARITHMETIC, DIFFERENTIAL, PROCESSES, SOF_PROGRESSIVE
from dctcodec.jpeg.parse import parse
from dctcodec.jpeg.progression import Coverage, coverage

type Source = bytes | bytearray | memoryview | str | os.PathLike[str] | IO[bytes] | Any

MAX_PIXELS = 2**28
RECOVERY_HINT = " (partial=True returns the rest)"

_MOST_BYTES = 2**31 - 2**16  # offsets are 32 bits wide in cu/
_PARTIAL_BLOCKS = 1 << 20  # a photo of this many may be recovered from however little data


@dataclass(slots=True)
class Opened:
    jpeg: Jpeg
    layout: Layout
    for_pillow: bool


def read_source(source: Source) -> bytes:
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            _check_length(os.fstat(file.fileno()).st_size)
            return file.read()
    try:
        data = _rest_or_all(source) if hasattr(source, "read") else source
    except (io.UnsupportedOperation, UnicodeDecodeError) as error:
        raise TypeError('a file must be open for reading bytes: use mode "rb" or "w+b"') from error
    try:
        return data if type(data) is bytes else memoryview(data).tobytes()
    except TypeError:
        kind = "a text file" if isinstance(data, str) else type(source).__name__
        raise TypeError(f"a JPEG source is bytes, a path or a binary file, not {kind}") from None


def _rest_or_all(file: Any) -> Any:
    """A file that was just saved to, or read, stands at its end."""
    if not (data := file.read()) and hasattr(file, "seekable") and file.seekable():
        file.seek(0)
        return file.read()
    return data


def _check_length(size: int) -> None:
    if size > _MOST_BYTES:
        raise LimitError("the file is 2 GiB or larger")


def open_jpeg(
    source: Source, max_pixels: int | None, partial: bool, to_end: bool = False
) -> Opened:
    jpeg = parse(source if type(source) is bytes else read_source(source), to_end)
    frame, size = jpeg.frame, len(jpeg.data)
    pixels = frame.width * frame.height
    if feature := unsupported_feature(frame):
        raise DecodeError(f"{feature} are not supported")
    if max_pixels is not None and pixels > max_pixels:
        raise LimitError(
            f"the image has {frame.width}x{frame.height} pixels, and max_pixels is {max_pixels:,}"
        )
    _check_length(size)
    # A Huffman-coded block takes a bit or more, so a header cannot ask for memory without data.
    most_blocks = max(_PARTIAL_BLOCKS, 512 * size) if partial else 8 * size
    if pixels // 64 > most_blocks and not frame.arithmetic:
        raise DecodeError(
            f"the file is truncated at byte {size}: that is far too little data for "
            f"{frame.width}x{frame.height} pixels"
        )
    layout = layout_of(frame.components, tuple([scan.header for scan in jpeg.scans]))
    if layout.complete:
        return Opened(jpeg, layout, frame.marker > SOF_PROGRESSIVE)
    if layout.coverage is Coverage.BROKEN and not partial:
        raise DecodeError(
            f"the scans from byte {jpeg.scans[0].offset} on are out of order, repeated or "
            f"missing: the file is damaged{RECOVERY_HINT}"
        )
    return Opened(jpeg, layout, needs_pillow(jpeg))


def needs_pillow(jpeg: Jpeg) -> bool:
    """Arithmetic coding, lossless files, and the smoothing of an unfinished progression."""
    if jpeg.frame.marker > SOF_PROGRESSIVE:
        return True
    if jpeg.cut_short or not jpeg.scans[0].header.progressive:
        return False
    headers = tuple(scan.header for scan in jpeg.scans)
    return coverage(headers, len(jpeg.frame.components)) is not Coverage.COMPLETE


def unsupported_feature(frame: Frame) -> str | None:
    if feature := _unsupported_coding(frame.marker, frame.precision, frame.components):
        return feature
    if not frame.height:
        return "files whose height is given by a DNL marker"
    if not frame.width:
        return "images of width 0"
    if frame.width > LONGEST_SIDE or frame.height > LONGEST_SIDE:
        return f"sides longer than {LONGEST_SIDE:,} pixels"
    return None


@lru_cache(64)
def _unsupported_coding(marker: int, precision: int, components: Components) -> str | None:
    if marker & DIFFERENTIAL:
        return "hierarchical JPEG files"
    if precision != 8:
        return f"{precision}-bit JPEG files"
    if marker & ARITHMETIC and PROCESSES[marker & 3] == "lossless":
        return "lossless files with arithmetic coding"
    if len(components) not in (1, 3, 4):
        return f"files with {len(components)} components"
    h, v = mcu_factors(tuple((c.h, c.v) for c in components))
    if any(h % c.h or v % c.v for c in components):
        return "sampling factors that do not divide each other"
    return None
