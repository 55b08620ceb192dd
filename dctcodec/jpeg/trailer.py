"""What follows a picture in its file: a gain map, a video, or more pictures (CIPA DC-007)."""

import struct
from contextlib import suppress

from dctcodec.jpeg import write
from dctcodec.jpeg.exif import Tiff
from dctcodec.jpeg.frame import Jpeg
from dctcodec.jpeg.markers import APP2

PICTURE_INDEX = b"MPF\0"  # of the pictures that follow this one in its file

_ENTRIES, _ENTRY_BYTES = 0xB002, 16
_SIZE, _OFFSET = 4, 8  # in an entry. Offsets count from the index, and the first picture has none.


def with_trailer(data: bytes, at: int, original: Jpeg) -> bytes:
    """A picture that was coded anew, then what followed the original. Any index goes in `at`.

    A video needs no index: XMP gives its place from the end of the file.
    """
    trailer = original.data[original.end :]
    indices = [s for s in original.segments if s[0] == APP2 and s[1].startswith(PICTURE_INDEX)]
    if not (trailer and indices):
        return data + trailer
    old = write.segment(*indices[0])
    size = len(data) + len(old)
    shift = (size - at) - (original.end - original.data.index(old))
    index = _moved(indices[0][1].removeprefix(PICTURE_INDEX), size, shift)
    return b"".join((data[:at], write.segment(APP2, PICTURE_INDEX + index), data[at:], trailer))


def _moved(index: bytes, first_size: int, shift: int) -> bytes:
    with suppress(struct.error):  # a damaged index stays as it is
        tiff = Tiff(index)
        for field in tiff.entries(tiff.main, _ENTRIES):
            length, start = tiff.read("I", field + 4), tiff.read("I", field + 8)
            tiff.write("I", start + _SIZE, first_size)
            for entry in range(start + _ENTRY_BYTES, start + length, _ENTRY_BYTES):
                tiff.write("I", entry + _OFFSET, tiff.read("I", entry + _OFFSET) + shift)
            return bytes(tiff.data)
    return index
