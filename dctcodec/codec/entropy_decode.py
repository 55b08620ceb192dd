"""Huffman decoding of a batch of files into coefficients.

Sequential scans are decoded in parallel pieces, which can only say that a scan is damaged. The CPU
decodes progressive scans from start to end, and damaged ones too, to find out what is wrong.
"""

import os
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from dctcodec import _native
from dctcodec.backends import Kernel, Queue, cpu_backend
from dctcodec.codec.layout import BLOCK_BYTES, Blocks
from dctcodec.codec.sources import RECOVERY_HINT, Opened
from dctcodec.errors import DecodeError
from dctcodec.structs import Struct, constant, enumeration

UNSTUFF = Kernel("huffman_decode", "unstuff", "ScanBatch")
DECODE_SCANS = Kernel("huffman_decode", "decode_scans", "ScanBatch")
_DECODE_HOST_SCANS = Kernel("", "decode_host_scans", "HostScanBatch")

_JOB, _REPORT = Struct("ScanJob"), Struct("FaultReport")
_CHUNK_BYTES, _PADDING = constant("CHUNK_BYTES"), constant("STREAM_PADDING")
_TILE_PIECES, _TILE_WORDS = constant("TILE_PIECES"), constant("TILE_WORDS")
_FAULTS = list(enumeration("Fault"))
_CAUSES = {
    "bad_table": "has an impossible Huffman table",
    "bad_code": "has an invalid Huffman code",
    "long_run": "has a run of zeros that passes the end of a block",
    "bad_restart": "has the wrong restart marker",
}


def piece_bytes(total: int) -> int:
    """Small pieces give a small batch enough threads; large ones spend less on synchronising."""
    return int(os.environ.get("PIECE", 64 if total < 8 << 20 else 128))


class BlockReader:
    """Decodes files, and calls `use` with the blocks of each group of them and the files' keys."""

    def __init__(
        self, queue: Queue, files: dict[int, Opened], use: Callable[[Blocks, list[int]], None]
    ) -> None:
        self._queue, self._files, self._use = queue, files, use
        self.errors: dict[int, Exception] = {}
        self._in_pieces = [key for key, file in files.items() if file.in_pieces]
        if self._in_pieces:
            blocks, self._damaged = _decode_in_pieces(queue, [files[k] for k in self._in_pieces])
            use(blocks, self._in_pieces)
        if len(self._in_pieces) < len(files):
            self._decode_on_host([key for key, file in files.items() if not file.in_pieces])

    def finish(self) -> bool:
        """Waits, and completes `errors`. Says whether damaged files had to be decoded again."""
        self._queue.wait()
        if not self._in_pieces or 1 not in self._damaged.tobytes():
            return False
        keys = [key for key in self._in_pieces for _ in self._files[key].jpeg.scans]
        self._decode_on_host(sorted({keys[scan] for scan in np.flatnonzero(self._damaged)}))
        return True

    def _decode_on_host(self, keys: list[int]) -> None:
        blocks, errors = decode_on_host(self._queue, [self._files[key] for key in keys])
        self.errors.update((key, error) for key, error in zip(keys, errors, strict=True) if error)
        self._use(blocks, keys)


def _place_frames(files: Sequence[Opened]) -> tuple[list[bytes], list[int]]:
    frames, counts, total = [], [], 0
    for file in files:
        frame, count = file.layout.frame(total, file.jpeg.frame.width, file.jpeg.frame.height)
        frames.append(frame)
        counts.append(count)
        total += count
    return frames, counts


class _ScanJobs:
    """A ScanJob for each scan, and how much of each kind of memory they take in all."""

    def __init__(self, queue: Queue, files: Sequence[Opened], frames: list[bytes]) -> None:
        views = [
            memoryview(file.jpeg.data)[scan.offset : scan.offset + scan.size]
            for file in files
            for scan in file.jpeg.scans
        ]
        starts = iter(queue.upload_all(views))
        self.piece_bytes = piece = piece_bytes(sum(map(len, views)))
        self.count = len(views)
        jobs, pack = [], _JOB.pack_in_order
        stream = all_segments = chunks = tiles = 0
        for (jpeg, layout, *_), frame in zip(files, frames, strict=True):
            for (_, tables, interval, _, size), plan in zip(jpeg.scans, layout.scans, strict=True):
                segments = 1
                if interval:
                    columns, rows = layout.scan_size(plan, jpeg.frame.width, jpeg.frame.height)
                    segments = -(-columns * rows // interval)
                places = all_segments, chunks, tiles, frame, plan.shape, tables
                jobs.append(pack(next(starts), stream, size, interval, segments, *places))
                stream += size + _PADDING + 15 & -16
                all_segments += segments
                chunks += -(-size // _CHUNK_BYTES)
                tiles += -(-(size // piece + segments) // _TILE_PIECES)
        self.address = queue.upload(b"".join(jobs))
        self.streams = queue.scratch(stream)
        self.segments, self.chunks, self.tiles = all_segments, chunks, tiles


def _decode_in_pieces(queue: Queue, files: Sequence[Opened]) -> tuple[Blocks, NDArray[np.uint8]]:
    """Starts on sequential files. After `wait`, the array says which scans are damaged."""
    frames, counts = _place_frames(files)
    jobs = _ScanJobs(queue, files, frames)
    coefficients = queue.scratch(sum(counts) * BLOCK_BYTES)
    word_bytes = 8 * (jobs.chunks + _TILE_WORDS * jobs.tiles)
    words = queue.zeros(word_bytes + 4 * jobs.segments)
    damaged = queue.mailbox(jobs.count)
    damaged.fill(0)
    memory = coefficients, jobs.streams, words, words + word_bytes, _native.address(damaged)
    batch = UNSTUFF.parameters.pack_in_order(
        jobs.address, *memory, jobs.count, jobs.chunks, jobs.tiles, jobs.piece_bytes
    )
    queue.run(UNSTUFF, jobs.chunks, batch)
    queue.run(DECODE_SCANS, jobs.tiles, batch)
    return Blocks(coefficients, frames, counts), damaged


def decode_on_host(
    queue: Queue, files: Sequence[Opened]
) -> tuple[Blocks, list[DecodeError | None]]:
    """Decodes any files at once, into memory that `queue` can read, and says what each lacks."""
    frames, counts = _place_frames(files)
    coefficients = _native.address(queue.mailbox(sum(counts) * BLOCK_BYTES))
    with cpu_backend().queue() as host:
        jobs = _ScanJobs(host, files, frames)
        reports = np.empty((jobs.count, _REPORT.size // 4), np.int32)
        batch = _DECODE_HOST_SCANS.parameters.pack(
            jobs=jobs.address,
            coefficients=coefficients,
            masks=host.scratch(8 * sum(counts)),
            streams=jobs.streams,
            reports=_native.address(reports),
            count=jobs.count,
        )
        host.run(_DECODE_HOST_SCANS, 0, batch)
    each = iter(reports.tolist())
    errors = [_first_error(file, [next(each) for _ in file.jpeg.scans]) for file in files]
    return Blocks(coefficients, frames, counts), errors


def _first_error(file: Opened, reports: list[list[int]]) -> DecodeError | None:
    jpeg = file.jpeg
    for number, (scan, report) in enumerate(zip(jpeg.scans, reports, strict=True), 1):
        fault, mcu, mcus, offset = report
        if not fault:
            continue
        at = scan.offset + offset
        if _FAULTS[fault] == "ends_early":
            cause = "is truncated" if len(jpeg.data) - at < 2 else "is truncated or damaged"
            problem = f"ends at byte {at}, {mcus - mcu} MCUs early: the file {cause}"
        else:
            problem = f"{_CAUSES[_FAULTS[fault]]} at byte {at}: the file is damaged"
        return DecodeError(f"scan {number} {problem}{RECOVERY_HINT}")
    if file.complete or file.for_pillow:
        return None
    end = jpeg.scans[-1].offset + jpeg.scans[-1].size
    cause = jpeg.cut_short or f"the image ends at byte {end}"
    return DecodeError(f"scans are missing: {cause}{RECOVERY_HINT}")
