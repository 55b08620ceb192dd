"""Lays out the scans of a batch of files for the stages in cu/huffman_decode.h."""

from collections.abc import Sequence

from dctcodec import _native
from dctcodec.backends import Queue
from dctcodec.codec.sources import Opened
from dctcodec.jpeg.tables import STANDARD_HUFFMAN_TABLES
from dctcodec.structs import Struct, constant

_JOB = Struct("ScanJob")
_CHUNK_BYTES, _PADDING = constant("CHUNK_BYTES"), constant("STREAM_PADDING")
TILE_PIECES = constant("TILE_PIECES")


def piece_bytes(total: int) -> int:
    """Small pieces give a small batch enough threads; large ones spend less on their lead-in."""
    return 24 if total < 200_000 else 48 if total < 1_200_000 else 128


class ScanJobs:
    """A ScanJob for each scan, and how much of each kind of memory they take in all."""

    def __init__(self, queue: Queue, files: Sequence[Opened], recover: bool) -> None:
        datas = [file.jpeg.data for file in files]
        sizes = list(map(len, datas))
        starts = queue.upload_all(list(map(_native.address, datas)), sizes)
        self.piece_bytes = piece = piece_bytes(sum(sizes))
        self.frames: list[bytes] = []
        self.counts: list[int] = []
        jobs, pack = [], _JOB.pack_in_order
        blocks = stream = all_segments = chunks = tiles = 0
        for file, start in zip(files, starts, strict=True):
            layout, width, height = file.layout, file.jpeg.frame.width, file.jpeg.frame.height
            frame, count = layout.frame(blocks, width, height)
            self.frames.append(frame)
            self.counts.append(count)
            blocks += count
            for number, scan in enumerate(file.jpeg.scans):
                plan, size, segments = layout.scans[number], scan.size, 1
                if interval := scan.restart_interval:
                    columns, rows = layout.scan_size(plan, width, height)
                    segments = -(-columns * rows // interval)
                    if segments > size // 2 + 1 and not recover:
                        size, segments = 0, 1  # it lacks markers, and so will be found damaged
                data = start, start + scan.offset, stream, size, interval, segments, all_segments
                jobs.append(pack(*data, chunks, tiles, frame, plan.shape, scan.tables))
                stream += size + _PADDING + 15 & -16
                all_segments += segments
                chunks += (size + 15) // _CHUNK_BYTES + 1  # they start at multiples of 16
                tiles += -(-(size // piece + segments) // TILE_PIECES)
        self.count = len(jobs)
        self.address = queue.upload(b"".join([*jobs, *STANDARD_HUFFMAN_TABLES]))
        self.standard_tables = self.address + self.count * _JOB.size  # for Motion JPEG frames
        self.streams = queue.scratch(stream)
        self.blocks, self.segments, self.chunks, self.tiles = blocks, all_segments, chunks, tiles
