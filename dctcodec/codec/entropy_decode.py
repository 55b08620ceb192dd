"""Huffman decoding of a batch of files into coefficients.

The backend decodes sequential scans in parallel pieces, and a GPU also takes large batches of
progressive files. Those stages can only say that a scan is damaged. The host decodes the other
progressive files, and damaged files too, from start to end, to find out what is wrong.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dctcodec import _native
from dctcodec.backends import Kernel, Queue, cpu_backend
from dctcodec.backends.host import threads
from dctcodec.codec.layout import BLOCK_BYTES, Blocks
from dctcodec.codec.scan_jobs import TILE_PIECES, ScanJobs
from dctcodec.codec.sources import RECOVERY_HINT, Opened
from dctcodec.errors import DecodeError
from dctcodec.structs import Struct, constant, enumeration

UNSTUFF = Kernel("huffman_decode", "unstuff", "ScanBatch")
DECODE_SCANS = Kernel("huffman_decode", "decode_scans", "ScanBatch")
_GUESS_ENTRIES = Kernel("huffman_decode", "guess_entries", "ScanBatch")
_DECODE_PROGRESSIONS = Kernel("progressive_decode", "decode_progressions", "ScanBatch")
_DECODE_HOST_SCANS = Kernel("", "decode_host_scans", "HostScanBatch")

_REPORT, _TILE_WORDS = Struct("FaultReport"), constant("TILE_WORDS")
_GUESSES, _GUESS = constant("GUESSES"), Struct("Guess")
_FAULTS = list(enumeration("Fault"))
_CAUSES = {
    "bad_table": "has an impossible Huffman table",
    "bad_code": "has an invalid Huffman code",
    "long_run": "has a run of zeros that passes the end of a block",
    "bad_restart": "has the wrong restart marker",
}


def worth_a_warp_each(sizes: Sequence[int]) -> bool:
    """Whether there are enough progressive files to make up for how slow one GPU warp is."""
    return sum(sizes) > (2 * threads() + 2) * max(sizes)


type Group = tuple[Blocks, list[int]]  # some files' blocks, and those files' keys


class BlockReader:
    """Starts decoding at once. Stages that are queued later can read the blocks in `groups`."""

    def __init__(self, queue: Queue, files: dict[int, Opened]) -> None:
        self._queue, self._files = queue, files
        self._started: list[tuple[list[int], NDArray[np.uint8]]] = []
        self.groups: list[Group] = []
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
        if sizes and queue.is_wide and worth_a_warp_each(sizes):
            self._start(progressive)
        else:
            on_host += progressive
        if on_host:
            self.groups.append(self._decode_on_host(on_host))

    def finish(self) -> Group | None:
        """Waits, and completes `errors`. Returns new blocks for any files that proved damaged."""
        self._queue.wait()
        again: set[int] = set()
        for keys, damaged in self._started:
            if 1 in damaged.tobytes():
                owners = [key for key in keys for _ in self._files[key].jpeg.scans]
                again.update(owners[scan] for scan in np.flatnonzero(damaged))
        return self._decode_on_host(sorted(again)) if again else None

    def _start(self, keys: list[int]) -> None:
        blocks, damaged = _decode_on_backend(self._queue, [self._files[key] for key in keys])
        self._started.append((keys, damaged))
        self.groups.append((blocks, keys))

    def _decode_on_host(self, keys: list[int]) -> Group:
        blocks, errors = decode_on_host(self._queue, [self._files[key] for key in keys])
        self.errors.update((key, error) for key, error in zip(keys, errors, strict=True) if error)
        return blocks, keys


def _decode_on_backend(queue: Queue, files: Sequence[Opened]) -> tuple[Blocks, NDArray[np.uint8]]:
    """Starts on files of one process. After `wait`, the array says which scans are damaged."""
    jobs, progressive = ScanJobs(queue, files, recover=False), files[0].layout.progressive
    coefficients = (queue.zeros if progressive else queue.scratch)(jobs.blocks * BLOCK_BYTES)
    masks = queue.zeros(8 * jobs.blocks) if progressive else 0
    guessing = queue.is_wide and not progressive
    guesses = queue.scratch(jobs.tiles * TILE_PIECES * _GUESSES * _GUESS.size) if guessing else 0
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
    sizes = jobs.count, jobs.chunks, jobs.tiles, jobs.piece_bytes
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
        jobs = ScanJobs(host, files, recover=True)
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
