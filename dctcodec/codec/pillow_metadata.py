"""A Pillow image's metadata, from wherever its format keeps it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dctcodec.codec.colour_spaces import implied_profile
from dctcodec.errors import describe
from dctcodec.jpeg import exif
from dctcodec.jpeg.metadata import PER_CENTIMETRE, Metadata, iptc_segment

if TYPE_CHECKING:
    from PIL import Image

type _Values = dict[int, Any]  # EXIF fields, with a dict for each directory

# A TIFF's low tags say how it is stored, apart from title, camera, orientation, date and author.
_CAPTIONS = 270, 271, 272, 274, 305, 306, 315
_GPS_TAGS = range(32)
_PROFILE = 0x8773
_IPTC_RESOURCE = 0x0404
_BYTES = 7  # a type of field


def metadata_of(image: Image.Image, mode: str, all_edits: bool) -> Metadata:
    """Finding edits to other EXIF fields than the orientation takes about a millisecond."""
    metadata = _with_current_exif(_stated_metadata(image, mode), image, all_edits)
    # `crop`, `filter` and the like give an image with no format, but with the original's previews.
    if image.format is None and (metadata.exif or metadata.xmp):
        return metadata.without_previews(image.size)
    return metadata


def _stated_metadata(image: Image.Image, mode: str) -> Metadata:
    def as_bytes(key: str) -> bytes | None:
        value = image.info.get(key)
        value = value.encode() if isinstance(value, str) else value
        return value if isinstance(value, bytes) else None

    block, comment = as_bytes("exif"), as_bytes("comment") or as_bytes("Comment")
    return Metadata(
        exif=block,
        icc_profile=as_bytes("icc_profile") or implied_profile(image, mode),
        xmp=as_bytes("xmp") or _from_raw_profile(image.info.get("Raw profile type xmp", "")),
        dpi=_stated_dpi(image, block),
        comments=(comment,) if comment else (),
        others=(iptc_segment(records),) if (records := _iptc(image)) else (),
        per_centimetre=image.info.get("jfif_unit") == PER_CENTIMETRE,
    ).alone()


def _iptc(image: Image.Image) -> bytes | None:
    resources = image.info.get("photoshop")  # a PNG may have text of that name
    records = resources.get(_IPTC_RESOURCE) if isinstance(resources, dict) else None
    tags: Any = getattr(image, "tag_v2", {})
    if exif.IPTC in tags:
        tags.tagtype[exif.IPTC] = _BYTES  # stored as numbers, of which Pillow would keep the first
        with suppress(ValueError):  # Pillow reads it only now, and its file may be closed
            records = tags[exif.IPTC]
    return records if isinstance(records, bytes) else None


def _from_raw_profile(text: str) -> bytes | None:
    """ImageMagick's way to store a block in a PNG: its name, its length and hexadecimal digits."""
    with suppress(ValueError):
        return bytes.fromhex("".join(text.split()[2:])) or None
    return None


def _stated_dpi(image: Image.Image, block: bytes | None) -> tuple[float, float] | None:
    """Where a file states none, Pillow makes up 72 for a JPEG with EXIF, and 1 for a TIFF."""
    dpi, unit = image.info.get("dpi"), image.info.get("jfif_unit")
    if isinstance(dpi, str):  # a PNG's text of that name
        return None
    if unit is None and block and dpi == (72, 72):
        dpi = exif.density(block)
    return dpi if dpi and unit != 0 and all(1 < dots <= 65535 for dots in dpi) else None


def _with_current_exif(metadata: Metadata, image: Image.Image, all_edits: bool) -> Metadata:
    """Formats keep the orientation in many places, and Pillow's verdict takes in later edits."""
    try:
        fields = _with_edits_to_info(image) if all_edits else image.getexif()
        orientation = int(tag) if (tag := fields.get(exif.ORIENTATION, 1)) in range(1, 9) else 1
        is_edited = all_edits and metadata.exif and not _says_the_same(metadata.exif, fields)
        is_whole = metadata.exif or not _main_directory(fields)
        if not is_edited and orientation == metadata.orientation and is_whole:
            return metadata
    except Exception:  # Pillow raises errors of every kind for damaged fields
        return metadata
    try:
        block = _packed(fields)
    except Exception as error:
        if is_edited:
            raise ValueError(f"Pillow cannot write the image's EXIF: {describe(error)}") from None
        block = exif.orientation_only(orientation) if orientation > 1 else b""
    block = exif.rewrite_exif(block, None, _can_move if metadata.exif else _describes_picture)
    return replace(
        metadata, exif=block, xmp=metadata.xmp and exif.edit_xmp(metadata.xmp, orientation)
    )


def _with_edits_to_info(image: Image.Image) -> Image.Exif:
    """`getexif` reads `info` once, for most photos on opening, and either may be edited later."""
    fields, info, merged = image.getexif(), image.info, _loaded(b"")
    if (read := getattr(fields, "_loaded_exif", None)) is None:  # a TIFF's own tags
        return fields if info.get("exif", True) else merged
    block = info.get("exif", _from_raw_profile(info.get("Raw profile type exif", ""))) or b""
    if block == read:
        return fields
    stated = block if isinstance(block, type(fields)) else _loaded(block)
    merged.endian = stated.endian or fields.endian
    merged.update(_merged(_values(_loaded(read)), _values(fields), _values(stated)))
    return merged


def _merged(read: _Values, edited: _Values, stated: _Values) -> _Values:
    """What `info` states, with the edits that were made to what Pillow read."""
    values = {}
    for tag in edited.keys() | stated.keys():
        old, new, value = read.get(tag), edited.get(tag), stated.get(tag)
        # `exif_transpose` rewrites `info`, with a question mark for each letter outside ASCII.
        is_garbled = isinstance(old, str) and value == old.encode("ascii", "replace").decode()
        if repr(new) != repr(old) or is_garbled:
            value = _merged(old or {}, new, value or {}) if isinstance(new, dict) else new
        if value is not None:
            values[tag] = value
    return values


def _loaded(block: bytes) -> Image.Exif:
    from PIL import Image

    (fields := Image.Exif()).load(block)
    return fields


def _values(fields: Image.Exif) -> _Values:
    return _copied(fields, _main_directory(fields), {})


def _says_the_same(block: bytes, fields: Image.Exif) -> bool:
    """It compares text, since a fraction of 0/0 does not equal itself."""
    return repr(_values(_loaded(block))) == repr(_values(fields))


def _main_directory(fields: Image.Exif) -> Mapping[int, Any]:
    """Pillow lists no directory that `get_ifd` began, and calling that to look would begin one."""
    begun = getattr(fields, "_ifds", {})
    return ChainMap(fields, {tag: begun[tag] for tag in exif.UNDER_MAIN if begun.get(tag)})


def _packed(fields: Image.Exif) -> bytes:
    """Pillow reads text as Latin-1 but writes only ASCII, so other text is put back afterwards."""
    copy, texts = type(fields)(), dict[int, bytes]()
    copy.endian = fields.endian
    copy.update(_copied(fields, _main_directory(fields), texts))
    return exif.with_texts(copy.tobytes(), texts) if texts else copy.tobytes()


def _copied(fields: Image.Exif, directory: Mapping[int, Any], texts: dict[int, bytes]) -> _Values:
    """A directory with those that it points to. Adds any text that is not ASCII to `texts`."""
    values: _Values = {}
    # Pillow keeps the name that a field was looked up by, and `ExifTags`' names print differently.
    for tag in sorted(set(map(int, directory)) - {exif.IPTC}):
        if tag in exif.DIRECTORIES:
            values[tag] = {}  # deleting one counts, even if Pillow cannot read it
        with suppress(Exception):  # or a damaged field would hide the edits to all others
            value = directory[tag]
            if isinstance(value, str) and not value.isascii():
                texts[tag] = value.encode("latin-1" if max(value) <= "\xff" else "utf-8")
            elif tag in exif.DIRECTORIES:
                # Pillow's `get_ifd` remembers a directory whose pointer was since set to None.
                inner = fields.get_ifd(tag) if value and not isinstance(value, dict) else value
                value = _copied(fields, inner or {}, texts)
            values[tag] = value
    return values


def _can_move(tag: int, field: exif.Field) -> bool:
    """A maker note has offsets of its own, which nothing would correct."""
    return tag != exif.MAKER_NOTE


def _describes_picture(tag: int, field: exif.Field) -> bool:
    """A TIFF's other fields say how it is stored, or hold layers that it does not show."""
    is_about_picture = tag in _CAPTIONS or tag in _GPS_TAGS or (tag > 0x8000 and tag != _PROFILE)
    return is_about_picture and exif.shows_nothing(tag, field)
