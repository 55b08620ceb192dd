"""Finds and changes the few EXIF and XMP fields that follow the pixels, leaving the rest as it is.

Rewriting EXIF through a library moves its maker notes, whose offsets then point at nothing.
"""

import contextlib
import re
import struct
from collections.abc import Iterator

EXIF_PREFIX = b"Exif\0\0"

_ORIENTATION = 0x0112
_EXIF_DIRECTORY = 0x8769
_PIXEL_WIDTH, _PIXEL_HEIGHT = 0xA002, 0xA003
_MAKER_NOTE = 0x927C
_THUMBNAILS = ((0x0201, 0x0202), (0x0111, 0x0117))  # offset and length: as JPEG, and as strips
_INTEGERS = {3: "H", 4: "I", 8: "h", 9: "i"}
_XMP_ORIENTATION = re.compile(rb'(tiff:Orientation(?:="|>))([0-9])')
_XMP_THUMBNAILS = re.compile(
    rb'<(x[am]p:Thumbnails|GImage:Data)>.*?(</\1>|\Z)|GImage:Data="[^"]*"', re.DOTALL
)


class _Tiff:
    """The directories in an EXIF block. Reading past its end raises struct.error."""

    def __init__(self, exif: bytes) -> None:
        self.start = len(EXIF_PREFIX) * exif.startswith(EXIF_PREFIX)
        self.data = bytearray(exif)
        self.order = "<" if exif.startswith(b"II", self.start) else ">"

    def read(self, code: str, at: int) -> int:
        return int(struct.unpack_from(self.order + code, self.data, self.start + at)[0])

    def write(self, code: str, at: int, value: int) -> None:
        struct.pack_into(self.order + code, self.data, self.start + at, value)

    def erase(self, at: int, size: int) -> None:
        span = slice(self.start + at, self.start + at + size)
        self.data[span] = bytes(len(self.data[span]))

    def entries(self, directory: int, tag: int) -> Iterator[int]:
        places = range(directory + 2, self.link(directory), 12)
        return (at for at in places if self.read("H", at) == tag)

    def link(self, directory: int) -> int:
        """Where the offset of the next directory is."""
        return directory + 2 + 12 * self.read("H", directory)

    def get(self, directory: int, tag: int) -> int | None:
        for at in self.entries(directory, tag):
            if code := _INTEGERS.get(self.read("H", at + 2)):
                return self.read(code, at + 8)
        return None

    def set(self, directory: int, tag: int, value: int) -> None:
        for at in self.entries(directory, tag):
            if code := _INTEGERS.get(self.read("H", at + 2)):
                self.write(code, at + 8, value)


def orientation(exif: bytes | None, xmp: bytes | None) -> int:
    """From 1 to 8, as Pillow finds it: in EXIF, or else in XMP."""
    value = None
    if exif:
        with contextlib.suppress(struct.error):
            tiff = _Tiff(exif)
            value = tiff.get(tiff.read("I", 4), _ORIENTATION)
    if value is None and xmp and (found := _XMP_ORIENTATION.search(xmp)):
        value = int(found[2])
    return value if value and 1 <= value <= 8 else 1


def orientation_only(value: int) -> bytes:
    return EXIF_PREFIX + b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, _ORIENTATION, 3, 1, value, 0, 0)


def edit_exif(exif: bytes, value: int, size: tuple[int, int], cropped: bool) -> bytes:
    """The block for a picture that has been turned or cut, and now has this orientation.

    The thumbnail shows the picture as it was, so it is erased. After a crop the maker note is too,
    since cameras keep previews in it. A block too damaged to erase them from is then dropped.
    """
    tiff = _Tiff(exif)
    try:
        main = tiff.read("I", 4)
        tiff.set(main, _ORIENTATION, value)
        if details := tiff.get(main, _EXIF_DIRECTORY):
            tiff.set(details, _PIXEL_WIDTH, size[0])
            tiff.set(details, _PIXEL_HEIGHT, size[1])
            for at in tiff.entries(details, _MAKER_NOTE) if cropped else ():
                if (length := tiff.read("I", at + 4)) > 4:
                    tiff.erase(tiff.read("I", at + 8), length)
        if second := tiff.read("I", tiff.link(main)):
            for offset_tag, length_tag in _THUMBNAILS:
                if offset := tiff.get(second, offset_tag):
                    tiff.erase(offset, tiff.get(second, length_tag) or len(exif))
            tiff.write("I", tiff.link(main), 0)
    except struct.error:
        if cropped:
            return orientation_only(value)
    if cropped and b"\xff\xd8\xff" in tiff.data:  # a preview that no directory admits to
        start = tiff.data.index(b"\xff\xd8\xff")
        tiff.erase(start - tiff.start, (tiff.data.rfind(b"\xff\xd9") + 2 - start) % len(exif))
    return bytes(tiff.data)


def edit_xmp(xmp: bytes, value: int) -> bytes:
    return _XMP_ORIENTATION.sub(rb"\g<1>%d" % value, _XMP_THUMBNAILS.sub(b"", xmp))
