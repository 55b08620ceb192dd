"""What follows a picture in its file: a gain map, a video, or more pictures (CIPA DC-007)."""

import re
import struct
from contextlib import suppress

from dctcodec.jpeg import write
from dctcodec.jpeg.exif import Tiff
from dctcodec.jpeg.frame import Jpeg
from dctcodec.jpeg.markers import APP2

PICTURE_INDEX = b"MPF\0"  # of the pictures that follow this one in its file

_ENTRIES, _ENTRY_BYTES = 0xB002, 16
_SIZE, _OFFSET = 4, 8  # in an entry. Offsets count from the index, and the first picture has none.
_PREVIEW = 1  # the class of a "large thumbnail", in the second byte of an entry's first number
_VIDEO = re.compile(rb"ftyp(?:mp4|iso|qt  )")


def with_trailer(data: bytes, at: int, original: Jpeg) -> bytes:
    """A picture that was coded anew, then what followed the original. Any index goes in `at`.

    A video needs no index: XMP gives its place from the end of the file.
    """
    trailer, index = original.data[original.end :], _index(original)
    if not (trailer and index):
        return data + trailer
    old = write.segment(APP2, PICTURE_INDEX + index)
    size = len(data) + len(old)
    shift = (size - at) - (original.end - original.data.index(old))
    new = write.segment(APP2, PICTURE_INDEX + _moved(index, size, shift))
    return b"".join((data[:at], new, data[at:], trailer))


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
