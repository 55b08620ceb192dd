"""Finds and changes the few EXIF and XMP fields that follow the pixels, leaving the rest as it is.

Rewriting EXIF through a library moves its maker notes, whose offsets then point at nothing.
"""

import contextlib
import re
import struct
from collections.abc import Callable, Iterator
from typing import Any

EXIF_PREFIX = b"Exif\0\0"
ORIENTATION = 0x0112

_X_RESOLUTION, _Y_RESOLUTION, _RESOLUTION_UNIT = 0x011A, 0x011B, 0x0128
_DOTS_PER_INCH: dict[float | None, float] = {None: 1, 2: 1, 3: 2.54}  # for each unit
_EXIF_DIRECTORY = 0x8769
_PIXEL_WIDTH, _PIXEL_HEIGHT = 0xA002, 0xA003
_THUMBNAIL, _THUMBNAIL_SIZE = 0x0201, 0x0202
_MAY_HOLD_PREVIEWS = 0x927C, 0x02BC, 0x8649  # the maker note, XMP and Photoshop's resources
_INTEGERS, _RATIONAL = {3: "H", 4: "I", 8: "h", 9: "i"}, 5
_TIFF_HEADER = re.compile(rb"(?:Exif\0\0)*((II|MM)(\*\0|\0\*))")

_XMP_ORIENTATION = re.compile(rb'tiff:Orientation(?:="|>)([0-9])')
_XMP_ORIENTATIONS = re.compile(rb"""(tiff:Orientation(?:=["']|>))[0-9]""")
_XMP_THUMBNAILS = re.compile(
    rb"<(x[am]p:Thumbnails|xmpGImg:image)\b[^<>]*(?<!/)>.*?(</\1>|\Z)", re.DOTALL
)
# Base64 that starts as a JPEG or a PNG does, or is a phone's second picture or depth map.
_XMP_PICTURES = re.compile(
    rb"""(?:/9j/|iVBORw0KG|(G(?:Image|Depth):Data(?:=["']|>)))[\w+/=\s&#;]*"""
)


class _Tiff:
    """The directories in an EXIF block. Any damage raises struct.error."""

    def __init__(self, exif: bytes) -> None:
        if not (header := _TIFF_HEADER.match(exif)):
            raise struct.error("it has no TIFF header")
        self.start, self.order = header.start(1), "<" if header[2] == b"II" else ">"
        self.data = bytearray(exif)
        self.main = self.read("I", 4)

    def read(self, code: str, at: int) -> int:
        return int(struct.unpack_from(self.order + code, self.data, self.start + at)[0])

    def write(self, code: str, at: int, *values: int) -> None:
        struct.pack_into(self.order + code, self.data, self.start + at, *values)

    def entries(self, directory: int, tag: int) -> Iterator[int]:
        places = range(directory + 2, self.link(directory), 12)
        return (at for at in places if self.read("H", at) == tag and self.read("I", at + 4))

    def link(self, directory: int) -> int:
        """Where the offset of the next directory is."""
        return directory + 2 + 12 * self.read("H", directory)

    def get(self, directory: int, tag: int) -> float | None:
        for at in self.entries(directory, tag):
            if (kind := self.read("H", at + 2)) in _INTEGERS:
                return self.read(_INTEGERS[kind], at + 8)
            if kind == _RATIONAL and (divisor := self.read("I", self.read("I", at + 8) + 4)):
                return self.read("I", self.read("I", at + 8)) / divisor
        return None

    def offset(self, directory: int, tag: int) -> int:
        return abs(int(self.get(directory, tag) or 0))

    def set(self, directory: int, tag: int, value: int) -> None:
        for at in self.entries(directory, tag):
            self.write("HIHH", at + 2, 3, 1, value, 0)


def stated_orientation(exif: bytes | None) -> float | None:
    with contextlib.suppress(struct.error):
        tiff = _Tiff(exif or b"")
        return tiff.get(tiff.main, ORIENTATION)
    return None


def orientation(exif: bytes | None, xmp: bytes | None) -> int:
    """From 1 to 8, as Pillow finds it: in EXIF, or else in XMP."""
    value = stated_orientation(exif)
    if value is None and xmp and (found := _XMP_ORIENTATION.search(xmp)):
        value = int(found[1])
    return int(value) if value and value in range(1, 9) else 1


def density(exif: bytes | None) -> tuple[float, float] | None:
    """In dots per inch."""
    with contextlib.suppress(struct.error):
        tiff = _Tiff(exif or b"")
        x, y, unit = (
            tiff.get(tiff.main, t) for t in (_X_RESOLUTION, _Y_RESOLUTION, _RESOLUTION_UNIT)
        )
        if x and unit in _DOTS_PER_INCH:
            return x * _DOTS_PER_INCH[unit], (y or x) * _DOTS_PER_INCH[unit]
    return None


def orientation_only(value: int) -> bytes:
    return EXIF_PREFIX + b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, ORIENTATION, 3, 1, value, 0, 0)


def edit_exif(exif: bytes, value: int, size: tuple[int, int]) -> bytes:
    """For a picture that now has this orientation and size, which its thumbnail no longer shows."""
    try:
        tiff = _Tiff(exif)
    except struct.error:
        return exif
    with contextlib.suppress(struct.error):
        tiff.set(tiff.main, ORIENTATION, value)
        if details := tiff.offset(tiff.main, _EXIF_DIRECTORY):
            tiff.set(details, _PIXEL_WIDTH, size[0])
            tiff.set(details, _PIXEL_HEIGHT, size[1])
    with contextlib.suppress(struct.error):
        if second := tiff.read("I", tiff.link(tiff.main)):
            tiff.write("I", tiff.link(tiff.main), 0)
            if start := tiff.offset(second, _THUMBNAIL):
                start += tiff.start
                span = slice(start, start + tiff.offset(second, _THUMBNAIL_SIZE))
                tiff.data[span] = bytes(len(tiff.data[span]))
    return bytes(tiff.data)


def rewrite_exif(
    exif: bytes, value: int | None, keep: Callable[[int, Any], bool] = lambda tag, value: True
) -> bytes:
    """A fresh block with the fields that Pillow can read and `keep` accepts, and nothing else."""
    from PIL import Image

    try:
        fields = Image.Exif()
        fields.load(exif)
        details = fields.get_ifd(_EXIF_DIRECTORY) if _EXIF_DIRECTORY in fields else {}
        for directory in fields, details:
            for tag in [tag for tag, content in directory.items() if not keep(tag, content)]:
                del directory[tag]
        if value:
            fields[ORIENTATION] = value
        return fields.tobytes() if fields else b""
    except Exception:  # Pillow raises errors of every kind for damaged fields
        return orientation_only(value or 1)


def shows_nothing(tag: int, value: Any) -> bool:
    """Whether an EXIF field is free of previews."""
    return tag not in _MAY_HOLD_PREVIEWS and not (isinstance(value, bytes) and len(value) > 512)


def edit_xmp(xmp: bytes, value: int, cropped: bool = False) -> bytes:
    xmp = _XMP_THUMBNAILS.sub(b"", _XMP_PICTURES.sub(rb"\1", xmp) if cropped else xmp)
    return _XMP_ORIENTATIONS.sub(rb"\g<1>%d" % value, xmp)
