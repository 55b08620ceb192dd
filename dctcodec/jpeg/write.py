"""Writes the segments around the entropy-coded data, in libjpeg's order (T.81 B.2)."""

import struct
from collections.abc import Iterable, Sequence

import numpy as np

from dctcodec.jpeg import markers
from dctcodec.jpeg.frame import Components, ScanHeader, Segment
from dctcodec.jpeg.tables import HUFFMAN_TABLE_SIZE, ZIGZAG

END_OF_IMAGE = bytes([0xFF, markers.EOI])

_FRAME_START = struct.Struct(">BBHBHH").pack


def segment(marker: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def start_of_image(segments: Iterable[Segment]) -> bytes:
    return bytes([0xFF, markers.SOI]) + b"".join(segment(*each) for each in segments)


def quant_tables(components: Components, steps: Sequence[bytes]) -> bytes:
    """A segment for each table in use. `steps` has each component's."""
    segments = {}
    for component, table in zip(components, steps, strict=True):
        values = np.frombuffer(table, np.uint16)[ZIGZAG]
        wide = int(values.max() > 255)
        body = (
            bytes([wide << 4 | component.table]) + values.astype(">u2" if wide else "u1").tobytes()
        )
        segments[component.table] = segment(markers.DQT, body)
    return b"".join(segments.values())


def frame_marker(steps: Sequence[bytes], progressive: bool) -> int:
    if progressive:
        return markers.SOF_PROGRESSIVE
    wide = np.frombuffer(b"".join(steps), np.uint16).max() > 255
    return markers.SOF_EXTENDED if wide else markers.SOF_BASELINE


def component_list(components: Components) -> bytes:
    fields = [(c.identifier, c.h << 4 | c.v, c.table) for c in components]
    return bytes([len(components), *sum(fields, ())])


def frame_header(marker: int, width: int, height: int, listed_components: bytes) -> bytes:
    start = _FRAME_START(0xFF, marker, 7 + len(listed_components), 8, height, width)
    return start + listed_components


def huffman_tables(header: ScanHeader, tables: bytes) -> bytes:
    """A segment for each table that a scan uses. `tables` has all eight slots."""
    segments = []
    for slot in header.slots:
        at = slot * HUFFMAN_TABLE_SIZE
        table = tables[at : at + 16 + sum(tables[at : at + 16])]
        segments.append(segment(markers.DHT, bytes([slot // 4 << 4 | slot % 4]) + table))
    return b"".join(segments)


def restart_interval(mcus: int) -> bytes:
    return segment(markers.DRI, mcus.to_bytes(2))


def scan_header(header: ScanHeader, components: Components) -> bytes:
    body = [len(header.components)]
    for place, dc, ac in zip(header.components, header.dc_tables, header.ac_tables, strict=True):
        body += [components[place].identifier, dc << 4 | ac]
    body += [header.first, header.last, header.high_bit << 4 | header.low_bit]
    return segment(markers.SOS, bytes(body))
