"""Walks a file's markers (T.81 B.1 and B.2). Huffman tables and coded data are left to cu/."""

import re
import struct

from dctcodec._native import next_segment, scan_end
from dctcodec.errors import DecodeError, LimitError
from dctcodec.jpeg import markers
from dctcodec.jpeg.frame import Frame, Jpeg, Scan, Segment
from dctcodec.jpeg.headers import read_components, read_scan_header, read_steps
from dctcodec.jpeg.markers import (
    APP0,
    APP1,
    APP14,
    APP15,
    COM,
    DHT,
    DQT,
    DRI,
    EOI,
    FRAMES,
    SOI,
    SOS,
)

MOST_SCANS = 500

_NO_STEPS = bytes(128)
_NO_TABLES = bytearray(64)
_FRAME_SIZE = struct.Struct(">BHH").unpack_from

_SEGMENT_NAMES = {DHT: "Huffman table", DQT: "quantisation table", DRI: "restart", SOS: "scan"}
_OTHER_FORMATS = {
    rb"\x89PNG": "a PNG",
    rb"RIFF....WEBP": "a WebP",
    rb"GIF8": "a GIF",
    rb"II[*+]\0|MM\0[*+]": "a TIFF",
    rb"BM": "a BMP",
    rb"....ftypavi": "an AVIF",
    rb"....ftyp(hei|mif1)": "a HEIF",
    rb"\xff\x0a|\0\0\0\x0cJXL": "a JPEG XL",
    rb"\xff\x4f\xff\x51|\0\0\0\x0cjP": "a JPEG 2000",
    rb"%PDF": "a PDF",
}


def parse(data: bytes, to_end: bool = False) -> Jpeg:
    """Everything up to the data of the last scan, or `to_end`, for the comments that may follow.

    Damage after the first scan is only noted.
    """
    if data[:2] != b"\xff\xd8":
        raise DecodeError(_not_jpeg(data))
    frame: Frame | None = None
    scans: list[Scan] = []
    segments: list[Segment] = []
    steps: list[bytes] = []
    listed = b""
    quant_tables: dict[int, bytes] = {}
    huffman_tables = _NO_TABLES[:]
    restart_interval = uncoded = 0
    size, end = len(data), 2
    cut_short, within_image = "", False

    while not cut_short:
        marker, start, end = next_segment(data, end, huffman_tables)
        if SOI <= marker <= EOI:
            if scans:
                break
            # A stream may hold its tables in an image of their own (B.5). An image within an
            # image is a thumbnail, which must not pass for the picture.
            if marker == SOI and within_image:
                raise DecodeError(
                    f"another image starts at byte {end - 2}, among this one's headers: "
                    "the length of a segment before it is damaged"
                )
            within_image = False
            continue
        within_image = True
        if end > size:
            cut_short = f"the file is truncated at byte {size}"
            break
        try:
            if marker == DQT:
                quant_tables.update(read_steps(data[start:end]))
            elif marker == SOS:
                if not frame:
                    raise DecodeError("no frame header comes before it")
                header = read_scan_header(data[start:end], listed, frame.marker)
                for place in header.components:
                    if steps[place] is _NO_STEPS:  # later tables are not this component's
                        number = frame.components[place].table
                        steps[place] = quant_tables.get(number) or _no_table(frame, number)
                        uncoded -= 1
                    elif not header.progressive:
                        raise DecodeError("an earlier scan has coded the same component")
                is_last = not (uncoded or header.progressive or to_end)
                start, end = end, size if is_last else scan_end(data, end)
                tables = bytes(huffman_tables)
                scans.append(Scan(header, tables, restart_interval, start, end - start))
                if is_last:
                    break
                if len(scans) > MOST_SCANS:
                    raise LimitError(f"the file has more than {MOST_SCANS} scans")
            elif APP0 <= marker <= APP15 or marker == COM:
                if not (scans and marker in (APP0, APP1, APP14)):  # too late to bear on the pixels
                    segments.append((marker, data[start:end]))
            elif marker in FRAMES or marker == markers.DHP:
                hierarchical = frame and frame.marker == markers.DHP
                if frame and not hierarchical:
                    raise DecodeError("the image has a frame header already")
                components = read_components(listed := data[start + 5 : end])
                precision, height, width = _FRAME_SIZE(data, start)
                frame = Frame(marker, precision, height, width, components)
                if hierarchical:
                    frame.marker |= markers.DIFFERENTIAL
                steps, uncoded = [_NO_STEPS] * len(components), len(components)
            elif marker == DHT:
                raise DecodeError("a table has an impossible number or too many codes")
            elif marker == DRI:
                if end - start != 2:
                    raise DecodeError("its length is wrong")
                restart_interval = data[start] << 8 | data[start + 1]
            elif marker == 0xF7:
                cut_short = "this is a JPEG-LS file, not a JPEG"
        except DecodeError as error:
            name = _SEGMENT_NAMES.get(marker, "frame")
            cut_short = f"the {name} header at byte {start - 4} is damaged: {error}"

    if not (frame and scans):
        raise DecodeError(cut_short + ", before any image data" * cut_short.endswith(f" {size}"))
    end = end if marker == EOI else size
    return Jpeg(data, frame, scans, steps, segments, _mode(frame, segments), cut_short, end)


def data_end(jpeg: Jpeg) -> int:
    """Where the last scan's data ends."""
    return scan_end(jpeg.data, jpeg.scans[-1].offset)


def _no_table(frame: Frame, number: int) -> bytes:
    if frame.process == "lossless":
        return b"\1\0" * 64
    raise DecodeError(f"quantisation table {number} is not defined")


def _mode(frame: Frame, segments: list[Segment]) -> str:
    """The colour space, which T.81 leaves to conventions. These are libjpeg's."""
    count = len(frame.components)
    if count not in (3, 4):
        return "L" if count == 1 else f"{count} components"
    transform = None
    for marker, body in segments:
        if marker == APP0 and count == 3 and len(body) >= 14 and body.startswith(b"JFIF\0"):
            return "YCbCr"
        if marker == APP14 and len(body) >= 12 and body.startswith(b"Adobe"):
            transform = body[11]
    if count == 4:
        return "YCCK" if transform else "CMYK"
    if transform is None:
        named_rgb = bytes(component.identifier for component in frame.components) == b"RGB"
        return "RGB" if named_rgb or frame.process == "lossless" else "YCbCr"
    return "YCbCr" if transform else "RGB"


def _not_jpeg(data: bytes) -> str:
    for signature, name in _OTHER_FORMATS.items():
        if re.match(signature, data, re.DOTALL):
            return f"this is {name} file, not a JPEG"
    if not data:
        return "the file is empty"
    return f"this is not a JPEG file: it starts with {data[:4].hex(' ')}, not ff d8"
