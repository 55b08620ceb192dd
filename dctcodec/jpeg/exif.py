"""Finds and changes the few EXIF and XMP fields that follow the pixels, leaving the rest as it is.

Rewriting EXIF through a library moves its maker notes, whose offsets then point at nothing.
"""

import contextlib
import re
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

EXIF_PREFIX = b"Exif\0\0"
ORIENTATION, IPTC, MAKER_NOTE = 0x0112, 0x83BB, 0x927C
ADOBE_RGB = b"R03\0"  # the interoperability index by which cameras mark it, with no profile

_X_RESOLUTION, _Y_RESOLUTION, _RESOLUTION_UNIT = 0x011A, 0x011B, 0x0128
_DOTS_PER_INCH: dict[float | None, float] = {None: 1, 2: 1, 3: 2.54}  # for each unit
_EXIF_DIRECTORY, _GPS, _INTEROPERABILITY, _COLOUR_SPACE = 0x8769, 0x8825, 0xA005, 0xA001
_PIXEL_WIDTH, _PIXEL_HEIGHT = 0xA002, 0xA003
_THUMBNAIL, _THUMBNAIL_SIZE = 0x0201, 0x0202
# The maker note, XMP, and Photoshop's resources and layers.
_MAY_HOLD_PREVIEWS = MAKER_NOTE, 0x02BC, 0x8649, 0x935C
UNDER_MAIN = _EXIF_DIRECTORY, _GPS
DIRECTORIES = *UNDER_MAIN, _INTEROPERABILITY
_SUBDIRECTORIES = {0: UNDER_MAIN, _EXIF_DIRECTORY: (_INTEROPERABILITY,)}
_PICTURE_POINTERS = 0x0111, 0x0117, 0x014A, _THUMBNAIL, _THUMBNAIL_SIZE
# Text that is stored as bytes: two GPS notes, IPTC, the user's comment, the device's settings, and
# Windows' title, comment, author, keywords and subject.
_TEXTS = 0x001B, 0x001C, IPTC, 0x9286, 0xA40B, *range(0x9C9B, 0x9CA0)
_PICTURE_START = re.compile(rb"\xff\xd8\xff|\x89PNG")
_BYTES, _STRINGS, _SHORT, _LONG = (1, 7), (2, 129), 3, 4
_VALUE_SIZES = {**dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8), 1)), 129: 1}  # of each kind
_INTEGERS, _RATIONAL = {3: "H", 4: "I", 8: "h", 9: "i"}, 5
TIFF_HEADER = re.compile(rb"(?:Exif\0\0)*((II|MM)(\*\0|\0\*))")

_XMP_ORIENTATION = re.compile(rb'tiff:Orientation(?:="|>)([0-9])')
_XMP_ORIENTATIONS = re.compile(rb"""(tiff:Orientation(?:=["']|>))[0-9]""")
_XMP_THUMBNAILS = re.compile(
    rb"<(x[am]p:Thumbnails|xmpGImg:image)\b[^<>]*(?<!/)>.*?(</\1>|\Z)", re.DOTALL
)
# Base64 that starts as a JPEG or a PNG does, or is a phone's second picture or depth map.
_XMP_PICTURES = re.compile(
    rb"""(?:/9j/|iVBORw0KG|(G(?:Image|Depth):Data(?:=["']|>)))[\w+/=\s&#;]*"""
)

# What motion photos and HDR photos say of the video or the gain map that follows the picture.
_TRAILER = rb"G?Camera:(?:MotionPhoto|MicroVideo)\w*|G?Container:(?:Directory|Item)|hdrgm:Version"
_XMP_TRAILERS = re.compile(
    rb"""<(%s)\b[^<>]*?(?:/>|>.*?(?:</\1>|\Z))|\s(?:%s)\s*=\s*(?:"[^"]*"|'[^']*')"""
    % (_TRAILER, _TRAILER),
    re.DOTALL,
)


class Field(NamedTuple):
    kind: int
    length: int  # in values
    data: bytes  # in its block's byte order


type _Directory = dict[int, Field | _Directory]
type _Filter = Callable[[int, Field], bool]


class Tiff:
    """The directories in an EXIF block. Any damage raises struct.error."""

    def __init__(self, exif: bytes) -> None:
        if not (header := TIFF_HEADER.match(exif)):
            raise struct.error("it has no TIFF header")
        self.start, self.order = header.start(1), "<" if header[2] == b"II" else ">"
        self.data = bytearray(exif)
        self.main = self.read("I", 4)
        # Any number of fields may claim the same bytes, so there is a limit on what is copied.
        self.allowance = max(len(exif), 1 << 16)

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

    def fields(self, directory: int, keep: _Filter, name: int = 0) -> _Directory:
        """Those that are whole and that `keep` accepts, with the directories that they point to."""
        found: _Directory = {}
        for at in range(directory + 2, self.link(directory), 12):
            if self.start + at + 12 > len(self.data):
                break
            tag = self.read("H", at)
            if tag in found or not (field := self._field(at)) or not keep(tag, field):
                continue
            if tag not in _SUBDIRECTORIES.get(name, ()):
                found[tag] = field
                continue
            found[tag] = {}
            with contextlib.suppress(struct.error):
                found[tag] = self.fields(self.read("I", at + 8), keep, tag)
        return {tag: content for tag, content in found.items() if content}

    def _field(self, at: int) -> Field | None:
        kind, length = self.read("H", at + 2), self.read("I", at + 4)
        kind = _LONG if kind == 13 else kind  # the offset of a directory
        size = length * _VALUE_SIZES.get(kind, 0)
        start = self.start + (self.read("I", at + 8) if size > 4 else at + 8)
        if kind not in _VALUE_SIZES or size > min(len(self.data) - start, self.allowance):
            return None
        self.allowance -= size
        return Field(kind, length, bytes(self.data[start : start + size]))


def _pack(main: _Directory, order: str) -> bytes:
    """An EXIF block. Each value gets bytes of its own, as Pillow reads shared ones as empty."""
    block = bytearray(b"II*\0\x08\0\0\0" if order == "<" else b"MM\0*\0\0\0\x08")

    def add(directory: _Directory) -> int:
        start = len(block)
        block.extend(struct.pack(order + "H", len(directory)) + bytes(12 * len(directory) + 4))
        for index, (tag, field) in enumerate(sorted(directory.items())):
            if isinstance(field, dict):
                field = Field(_LONG, 1, struct.pack(order + "I", add(field)))
            kind, length, data = field
            if len(data) > 4:
                place = struct.pack(order + "I", len(block))
                block.extend(data + bytes(len(data) % 2))
                data = place
            struct.pack_into(
                order + "HHI4s", block, start + 2 + 12 * index, tag, kind, length, data
            )
        return start

    add(main)
    return EXIF_PREFIX + block


def stated_orientation(exif: bytes | None) -> float | None:
    with contextlib.suppress(struct.error):
        tiff = Tiff(exif or b"")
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
        tiff = Tiff(exif or b"")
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
        tiff = Tiff(exif)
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


def rewrite_exif(exif: bytes, value: int | None, keep: _Filter = lambda tag, field: True) -> bytes:
    """A fresh block with this orientation and the fields that `keep` accepts, and nothing else."""
    try:
        tiff = Tiff(exif)
        fields = tiff.fields(tiff.main, keep)
    except struct.error:
        return orientation_only(value) if value else b""
    if value:
        fields[ORIENTATION] = Field(_SHORT, 1, struct.pack(tiff.order + "H", value))
    return _pack(fields, tiff.order) if fields else b""


def with_texts(exif: bytes, texts: Mapping[int, bytes]) -> bytes:
    """A block whose text fields with these tags hold these bytes."""

    def changed(tag: int, field: Field | _Directory) -> Field | _Directory:
        if isinstance(field, dict):
            return {inner: changed(inner, field[inner]) for inner in field}
        if tag not in texts or field.kind not in _STRINGS:
            return field
        return Field(field.kind, len(texts[tag]) + 1, texts[tag] + b"\0")

    tiff = Tiff(exif)
    main = tiff.fields(tiff.main, lambda tag, field: True)
    return _pack({tag: changed(tag, main[tag]) for tag in main}, tiff.order)


def names_colour_space(tag: int, field: Field) -> bool:
    return tag in (_EXIF_DIRECTORY, _INTEROPERABILITY, _COLOUR_SPACE) or field.data == ADOBE_RGB


def shows_nothing(tag: int, field: Field) -> bool:
    """Whether an EXIF field is free of previews. Long data that is not text may be bare pixels."""
    if tag in _MAY_HOLD_PREVIEWS or tag in _PICTURE_POINTERS:
        return False
    if field.kind in _BYTES + _STRINGS and _PICTURE_START.search(field.data):
        return False
    return field.kind not in _BYTES or tag in _TEXTS or len(field.data) <= 512


def edit_xmp(xmp: bytes, value: int, cropped: bool = False) -> bytes:
    xmp = _XMP_THUMBNAILS.sub(b"", _XMP_PICTURES.sub(rb"\1", xmp) if cropped else xmp)
    return _XMP_ORIENTATIONS.sub(rb"\g<1>%d" % value, xmp)


def without_trailers(xmp: bytes) -> bytes:
    """XMP that promises nothing after the picture. A gain map's own describes only itself."""
    return xmp if b"hdrgm:GainMapMax" in xmp else _XMP_TRAILERS.sub(b"", xmp)
