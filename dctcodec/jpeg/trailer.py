"""What follows a picture in its file: a gain map, a video, or more pictures (CIPA DC-007)."""

import re
import struct
from contextlib import suppress
from typing import NamedTuple

from dctcodec.jpeg import write
from dctcodec.jpeg.exif import Tiff
from dctcodec.jpeg.frame import Jpeg
from dctcodec.jpeg.markers import APP2

PICTURE_INDEX = b"MPF\0"  # of the pictures that follow this one in its file

_ENTRIES, _ENTRY_BYTES = 0xB002, 16
_SIZE, _OFFSET = 4, 8  # in an entry. Offsets count from the index, and the first picture has none.
_PREVIEW = 1  # the class of a "large thumbnail", in the second byte of an entry's first number
_VIDEO = re.compile(rb"ftyp(?:mp4|iso|qt  )")


class Trailer(NamedTuple):
    data: bytes
    picture_index: bytes
    distance: int  # from the start of the index's segment to the data, in the original file


def trailer_of(jpeg: Jpeg) -> Trailer | None:
    if not (data := jpeg.data[jpeg.end :]):
        return None
    index = _index(jpeg)
    return Trailer(data, index, jpeg.end - jpeg.data.index(_segment(index)) if index else 0)


def with_trailer(data: bytes, at: int, trailer: Trailer) -> bytes:
    """A picture that was coded anew, then what followed the original. Any index goes in `at`.

    A video needs no index: XMP gives its place from the end of the file.
    """
    if not (index := trailer.picture_index):
        return data + trailer.data
    size = len(data) + len(_segment(index))
    moved = _moved(index, size, size - at - trailer.distance)
    return b"".join((data[:at], _segment(moved), data[at:], trailer.data))


def lost_from(original: Jpeg, data: bytes) -> str | None:
    """What follows the original's picture and is not in the new file. Previews do not count."""
    trailer = original.data[original.end :]
    if data.endswith(trailer):
        return None
    if _VIDEO.search(trailer):
        return "video"
    with suppress(struct.error):
        tiff = Tiff(_index(original))
        if any((tiff.read("I", entry) >> 16) & 0xFF != _PREVIEW for entry in _entries(tiff)[1:]):
            return "gain map or other pictures"
    return None


def _index(jpeg: Jpeg) -> bytes:
    for marker, body in jpeg.segments:
        if marker == APP2 and body.startswith(PICTURE_INDEX):
            return body.removeprefix(PICTURE_INDEX)
    return b""


def _segment(index: bytes) -> bytes:
    return write.segment(APP2, PICTURE_INDEX + index)


def _entries(tiff: Tiff) -> range:
    """Where each picture's entry is."""
    for field in tiff.entries(tiff.main, _ENTRIES):
        length, start = tiff.read("I", field + 4), tiff.read("I", field + 8)
        return range(start, start + length, _ENTRY_BYTES)
    raise struct.error("it lists no pictures")


def _moved(index: bytes, first_size: int, shift: int) -> bytes:
    with suppress(struct.error):  # a damaged index stays as it is
        entries = _entries(tiff := Tiff(index))
        tiff.write("I", entries[0] + _SIZE, first_size)
        for entry in entries[1:]:
            tiff.write("I", entry + _OFFSET, tiff.read("I", entry + _OFFSET) + shift)
        return bytes(tiff.data)
    return index
