"""Opens a JPEG file for decoding, and refuses what cannot or must not be decoded."""

import os
from functools import lru_cache
from typing import IO, Any, NamedTuple, TypeAlias

from dctcodec.codec.layout import Layout, layout_of
from dctcodec.errors import DecodeError, LimitError
from dctcodec.jpeg.frame import LONGEST_SIDE, Components, Frame, Jpeg, mcu_factors
from dctcodec.jpeg.markers import DIFFERENTIAL, SOF_PROGRESSIVE
from dctcodec.jpeg.parse import parse
from dctcodec.jpeg.progression import is_complete

Source: TypeAlias = bytes | bytearray | memoryview | str | os.PathLike[str] | IO[bytes] | Any

MAX_PIXELS = 2**28
RECOVERY_HINT = " (partial=True returns the rest)"

_MOST_BYTES = 2**31 - 2**16  # offsets are 32 bits wide in cu/
_PARTIAL_BLOCKS = 1 << 20  # a photo of this many may be recovered from however little data


class Opened(NamedTuple):
    jpeg: Jpeg
    layout: Layout
    complete: bool  # its scans give every coefficient
    for_pillow: bool
    in_pieces: bool  # its scans can be decoded in parallel pieces


def read_source(source: Source) -> bytes:
    if type(source) is bytes:
        return source
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            return file.read()
    data = source.read() if hasattr(source, "read") else source
    try:
        return data if type(data) is bytes else memoryview(data).tobytes()
    except TypeError:
        kind = "a text file" if isinstance(data, str) else type(source).__name__
        raise TypeError(f"a JPEG source is bytes, a path or a binary file, not {kind}") from None


def open_jpeg(source: Source, max_pixels: int | None, partial: bool = False) -> Opened:
    jpeg = parse(read_source(source))
    frame = jpeg.frame
    if feature := unsupported_feature(frame):
        raise DecodeError(f"{feature} are not supported")
    if max_pixels is not None and frame.width * frame.height > max_pixels:
        raise LimitError(
            f"the image has {frame.width}x{frame.height} pixels, and max_pixels is {max_pixels:,}"
        )
    if len(jpeg.data) > _MOST_BYTES:
        raise LimitError("the file is 2 GiB or larger")
    headers = tuple([scan.header for scan in jpeg.scans])
    complete = is_complete(headers, len(frame.components))
    layout, in_pieces = (
        layout_of(frame.components, headers),
        complete and not headers[0].progressive,
    )
    opened = Opened(jpeg, layout, complete, needs_pillow(jpeg), in_pieces)
    if not frame.arithmetic:  # which can code a block in far less than a bit
        _check_size(opened, partial)
    return opened


def needs_pillow(jpeg: Jpeg) -> bool:
    """Arithmetic coding, lossless files, and the smoothing of an unfinished progression."""
    if jpeg.frame.marker > SOF_PROGRESSIVE:
        return True
    if jpeg.cut_short or not jpeg.scans[0].header.progressive:
        return False
    return not is_complete(tuple(scan.header for scan in jpeg.scans), len(jpeg.frame.components))


def unsupported_feature(frame: Frame) -> str | None:
    if frame.marker & DIFFERENTIAL:
        return "hierarchical JPEG files"
    if frame.precision != 8:
        return f"{frame.precision}-bit JPEG files"
    if frame.arithmetic and frame.process == "lossless":
        return "lossless files with arithmetic coding"
    if not frame.height:
        return "files whose height is given by a DNL marker"
    if not frame.width:
        return "images of width 0"
    if frame.width > LONGEST_SIDE or frame.height > LONGEST_SIDE:
        return f"sides longer than {LONGEST_SIDE:,} pixels"
    return _unsupported_components(frame.components)


@lru_cache(64)
def _unsupported_components(components: Components) -> str | None:
    if len(components) not in (1, 3, 4):
        return f"files with {len(components)} components"
    h, v = mcu_factors(tuple((c.h, c.v) for c in components))
    if any(h % c.h or v % c.v for c in components):
        return "sampling factors that do not divide each other"
    return None


def _check_size(opened: Opened, partial: bool) -> None:
    """A block takes at least one bit, so a header cannot ask for memory that its data lacks."""
    frame, size = opened.jpeg.frame, len(opened.jpeg.data)
    blocks = frame.width * frame.height // 64
    if blocks > (max(_PARTIAL_BLOCKS, 512 * size) if partial else 8 * size):
        raise DecodeError(
            f"the file is truncated at byte {size}: that is far too little data for "
            f"{frame.width}x{frame.height} pixels"
        )
