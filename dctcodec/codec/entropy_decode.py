"""Huffman decoding of a batch of files into coefficients.

The backend decodes sequential scans in parallel pieces, and a GPU also takes large batches of
progressive files. Those stages can only say that a scan is damaged. The host decodes the other
progressive files, and damaged files too, from start to end, to find out what is wrong.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from dctcodec import _native
from dctcodec.backends import Kernel, Queue, cpu_backend
from dctcodec.backends.host import threads
from dctcodec.codec.layout import BLOCK_BYTES, Blocks
from dctcodec.codec.sources import RECOVERY_HINT, Opened
from dctcodec.errors import DecodeError
from dctcodec.jpeg.tables import STANDARD_HUFFMAN_TABLES
from dctcodec.structs import Struct, constant, enumeration

UNSTUFF = Kernel("huffman_decode", "unstuff", "ScanBatch")
DECODE_SCANS = Kernel("huffman_decode", "decode_scans", "ScanBatch")
_GUESS_ENTRIES = Kernel("huffman_decode", "guess_entries", "ScanBatch")
_DECODE_PROGRESSIONS = Kernel("progressive_decode", "decode_progressions", "ScanBatch")
_DECODE_HOST_SCANS = Kernel("", "decode_host_scans", "HostScanBatch")

_JOB, _REPORT = Struct("ScanJob"), Struct("FaultReport")
_CHUNK_BYTES, _PADDING = constant("CHUNK_BYTES"), constant("STREAM_PADDING")
_TILE_PIECES, _TILE_WORDS = constant("TILE_PIECES"), constant("TILE_WORDS")
_GUESSES, _GUESS = constant("GUESSES"), Struct("Guess")
_FAULTS = list(enumeration("Fault"))
_CAUSES = {
    "bad_table": "has an impossible Huffman table",
    "bad_code": "has an invalid Huffman code",
    "long_run": "has a run of zeros that passes the end of a block",
    "bad_restart": "has the wrong restart marker",
}


TUNE = {"tiny": 16, "small": 64, "mid": 128, "few": 3 << 20, "lead": 96}


def piece_bytes(total: int) -> int:
    """Small pieces give a small batch enough threads; large ones spend less on synchronising."""
    return TUNE["tiny" if total < 150_000 else "small" if total < 1 << 20 else "mid"]


def worth_a_thread_each(sizes: Sequence[int]) -> bool:
    """Whether there are enough progressive files to make up for how slow one GPU thread is."""
    return sum(sizes) > (2 * threads() + 2) * max(sizes)


class BlockReader:
    """Decodes files, and calls `use` with the blocks of each group of them and the files' keys."""

    def __init__(
        self, queue: Queue, files: dict[int, Opened], use: Callable[[Blocks, list[int]], None]
    ) -> None:
        self._queue, self._files, self._use = queue, files, use
        self._started: list[tuple[list[int], NDArray[np.uint8]]] = []
        self.errors: dict[int, Exception] = {}
        sequential: list[int] = []
        progressive: list[int] = []
        on_host: list[int] = []
        for key, file in files.items():
            group = progressive if file.layout.progressive else sequential
            (group if file.layout.complete else on_host).append(key)
        if sequential:
            self._start(sequential)
        sizes = [len(files[key].jpeg.data) for key in progressive]
        if sizes and queue.is_wide and worth_a_thread_each(sizes):
            self._start(progressive)
        else:
            on_host += progressive
        if on_host:
            self._decode_on_host(on_host)

    def finish(self) -> bool:
        """Waits, and completes `errors`. Says whether damaged files had to be decoded again."""
        self._queue.wait()
        again: set[int] = set()
        for keys, damaged in self._started:
            if 1 in damaged.tobytes():
                owners = [key for key in keys for _ in self._files[key].jpeg.scans]
                again.update(owners[scan] for scan in np.flatnonzero(damaged))
        if again:
            self._decode_on_host(sorted(again))
        return bool(again)

    def _start(self, keys: list[int]) -> None:
        blocks, damaged = _decode_on_backend(self._queue, [self._files[key] for key in keys])
        self._started.append((keys, damaged))
        self._use(blocks, keys)

    def _decode_on_host(self, keys: list[int]) -> None:
        blocks, errors = decode_on_host(self._queue, [self._files[key] for key in keys])
        self.errors.update((key, error) for key, error in zip(keys, errors, strict=True) if error)
        self._use(blocks, keys)


class _ScanJobs:
    """A ScanJob for each scan, and how much of each kind of memory they take in all."""

    def __init__(self, queue: Queue, files: Sequence[Opened]) -> None:
        datas = [file.jpeg.data for file in files]
        sizes = list(map(len, datas))
        starts = queue.upload_all(list(map(_native.address, datas)), sizes)
        self.size = sum(sizes)
        self.piece_bytes = piece = piece_bytes(self.size)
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
                data = start, start + scan.offset, stream, size, interval, segments, all_segments
                jobs.append(pack(*data, chunks, tiles, frame, plan.shape, scan.tables))
                stream += size + _PADDING + 15 & -16
                all_segments += segments
                chunks += (size + 15) // _CHUNK_BYTES + 1  # they start at multiples of 16
                tiles += -(-(size // piece + segments) // _TILE_PIECES)
        self.count = len(jobs)
        self.address = queue.upload(b"".join([*jobs, *STANDARD_HUFFMAN_TABLES]))
        self.standard_tables = self.address + self.count * _JOB.size  # for Motion JPEG frames
        self.streams = queue.scratch(stream)
        self.blocks, self.segments, self.chunks, self.tiles = blocks, all_segments, chunks, tiles


def _decode_on_backend(queue: Queue, files: Sequence[Opened]) -> tuple[Blocks, NDArray[np.uint8]]:
    """Starts on files of one process. After `wait`, the array says which scans are damaged."""
    jobs, progressive = _ScanJobs(queue, files), files[0].layout.progressive
    coefficients = (queue.zeros if progressive else queue.scratch)(jobs.blocks * BLOCK_BYTES)
    masks = queue.zeros(8 * jobs.blocks) if progressive else 0
    guessing = queue.is_wide and not progressive and jobs.size < TUNE["few"]
    guesses = queue.scratch(jobs.tiles * _TILE_PIECES * _GUESSES * _GUESS.size) if guessing else 0
    word_bytes = 8 * (jobs.chunks + _TILE_WORDS * jobs.tiles)
    words = queue.zeros(word_bytes + 4 * jobs.segments)
    damaged = queue.mailbox(jobs.count)
    damaged.fill(0)
    memory = (
        jobs.standard_tables,
        coefficients,
        jobs.streams,
        guesses,
        masks,
        words,
        words + word_bytes,
    )
    sizes = (
        jobs.count,
        jobs.chunks,
        jobs.tiles,
        -(-TUNE["lead"] // jobs.piece_bytes),
        jobs.piece_bytes,
    )
    batch = UNSTUFF.parameters.pack_in_order(
        jobs.address, *memory, _native.address(damaged), *sizes
    )
    queue.run(UNSTUFF, jobs.chunks, batch)
    if guessing:
        queue.run(_GUESS_ENTRIES, jobs.tiles * _GUESSES, batch)
    if progressive:
        queue.run(_DECODE_PROGRESSIONS, jobs.count, batch)
    else:
        queue.run(DECODE_SCANS, jobs.tiles, batch)
    return Blocks(coefficients, jobs.frames, jobs.counts), damaged


def decode_on_host(
    queue: Queue, files: Sequence[Opened]
) -> tuple[Blocks, list[DecodeError | None]]:
    """Decodes any files at once, into memory that `queue` can read, and says what each lacks."""
    with cpu_backend().queue() as host:
        jobs = _ScanJobs(host, files)
        coefficients = _native.address(queue.mailbox(jobs.blocks * BLOCK_BYTES))
        reports = np.empty((jobs.count, _REPORT.size // 4), np.int32)
        batch = _DECODE_HOST_SCANS.parameters.pack(
            jobs=jobs.address,
            standard_tables=jobs.standard_tables,
            coefficients=coefficients,
            masks=host.scratch(8 * jobs.blocks),
            streams=jobs.streams,
            reports=_native.address(reports),
            count=jobs.count,
        )
        host.run(_DECODE_HOST_SCANS, 0, batch)
    each = iter(reports.tolist())
    errors = [_first_error(file, [next(each) for _ in file.jpeg.scans]) for file in files]
    return Blocks(coefficients, jobs.frames, jobs.counts), errors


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
    if file.layout.complete or file.for_pillow:
        return None
    end = jpeg.scans[-1].offset + jpeg.scans[-1].size
    cause = jpeg.cut_short or f"the image ends at byte {end}"
    return DecodeError(f"scans are missing: {cause}{RECOVERY_HINT}")
