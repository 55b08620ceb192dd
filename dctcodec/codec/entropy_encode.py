"""From a batch's coefficients to whole files. cu/huffman_encode.h has the method."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dctcodec import _native
from dctcodec.arrays import address
from dctcodec.backends import Kernel, Queue
from dctcodec.backends.host import join_each, library
from dctcodec.codec.layout import Blocks
from dctcodec.codec.recipe import LONGEST_RESTART_INTERVAL, Recipe
from dctcodec.jpeg import write
from dctcodec.jpeg.tables import STANDARD_HUFFMAN_TABLES
from dctcodec.structs import Struct, constant

_NOTE_BLOCKS, _MARK_RUNS, _COUNT_SYMBOLS, ENCODE_SCANS = (
    Kernel("huffman_encode", name, "EncodeBatch")
    for name in ("note_blocks", "mark_runs", "count_symbols", "encode_scans")
)
_JOB, _BOOK, _TABLE_BATCH = Struct("EncodeJob"), Struct("CodeBook"), Struct("TableBatch")
_TILE_BLOCKS, _TILE_WORDS = constant("ENCODE_TILE_BLOCKS"), constant("ENCODE_TILE_WORDS")
_NOTE_ALIGNMENT = constant("NOTE_ALIGNMENT")
_TABLES_SIZE = sum(map(len, STANDARD_HUFFMAN_TABLES))
_BYTES_PER_BLOCK = 40  # room enough for photos below quality 100; a second try takes the rest


class Outgoing(NamedTuple):
    recipe: Recipe
    width: int
    height: int
    start: bytes  # the start marker and the metadata


@cache
def _standard_book() -> bytes:
    book, tables = bytearray(_BOOK.size), b"".join(STANDARD_HUFFMAN_TABLES)
    library.books_from_tables(_TABLE_BATCH.pack_in_order(*map(_native.address, (book, tables)), 1))
    return bytes(book)


class FileWriter:
    """Starts coding at once. Either all of the files have fitted tables, or none has."""

    def __init__(self, queue: Queue, blocks: Blocks, files: Sequence[Outgoing]) -> None:
        self._queue, self._files, self._coefficients = queue, files, blocks.address
        self._optimize = files[0].recipe.optimize
        self._capacity = sum(blocks.counts) * _BYTES_PER_BLOCK + 1024
        self._intervals: list[int] = []
        self.restarts: list[int] = []  # how many markers each scan has
        self._notes = self._runs = self._books = self._tiles = 0
        jobs, notes = self._plan(blocks)
        self._jobs = queue.upload(jobs if self._optimize else jobs + _standard_book())
        if notes:
            self._notes, self._runs = queue.scratch(notes), queue.zeros(2 * notes)
            self._run(_NOTE_BLOCKS)
            self._run(_MARK_RUNS)
        if self._optimize:
            counts = queue.temporary((len(self._intervals), _BOOK.size), np.dtype(np.uint8))
            self._books = queue.clear(address(counts), counts.nbytes)
            self._run(_COUNT_SYMBOLS)
            self._counts = queue.download(counts)
        else:
            self._books = self._jobs + len(jobs)
            self._encode()

    def counts(self) -> NDArray[np.uint32]:
        """Before `finish`, with fitted tables: a CodeBook of symbol counts for each scan."""
        self._queue.wait()
        return self._counts.view(np.uint32).copy()

    def finish(self) -> list[bytes]:
        tables = self._fit_tables() if self._optimize else b""
        self._queue.wait()
        ends = self._ends.tolist()
        if ends[-1] > self._capacity:
            self._capacity = ends[-1]
            self._encode()
            self._queue.wait()
        return join_each(self._parts(ends, tables))

    def _plan(self, blocks: Blocks) -> tuple[bytes, int]:
        """An EncodeJob for each scan, and how many notes they need."""
        jobs: list[bytes] = []
        notes = tiles = 0
        for (recipe, width, height, _), frame in zip(self._files, blocks.frames, strict=True):
            for header, plan in zip(recipe.headers, recipe.layout.scans, strict=True):
                columns, rows = recipe.layout.scan_size(plan, width, height)
                interval = min(recipe.restart_rows * columns, LONGEST_RESTART_INTERVAL)
                self._intervals.append(interval := interval or recipe.restart_blocks)
                book = len(jobs) * self._optimize
                jobs.append(_JOB.pack_in_order(notes, tiles, book, interval, frame, plan.shape))
                count, segment = columns * rows * plan.mcu_blocks, interval * plan.mcu_blocks
                segments, rest = divmod(count, segment or count)
                tiles += segments * -(-(segment or count) // _TILE_BLOCKS) - (-rest // _TILE_BLOCKS)
                self.restarts.append(segments - (not rest))
                if header.first:
                    notes += count + -count % _NOTE_ALIGNMENT
        self._tiles = tiles
        return b"".join(jobs), notes

    def _run(self, kernel: Kernel, words: int = 0, output: int = 0, ends: int = 0) -> None:
        inputs = self._jobs, self._coefficients, self._notes, self._runs, self._books
        sizes = self._capacity, len(self._intervals), self._tiles
        batch = kernel.parameters.pack_in_order(*inputs, words, output, ends, *sizes)
        self._queue.run(kernel, self._tiles, batch)

    def _encode(self) -> None:
        ends_size = 8 * len(self._intervals)
        mailbox = self._queue.mailbox(ends_size + self._capacity).data
        self._ends, self._output = mailbox[:ends_size].cast("q"), mailbox[ends_size:]
        words, start = self._queue.zeros(8 * _TILE_WORDS * self._tiles), _native.address(mailbox)
        self._run(ENCODE_SCANS, words, start + ends_size, start)

    def _fit_tables(self) -> bytes:
        """Turns the counts into tables, starts coding with them, and returns them."""
        self._queue.wait()
        tables = bytearray(len(self._counts) * _TABLES_SIZE)
        batch = _TABLE_BATCH.pack(
            books=address(self._counts), tables=_native.address(tables), count=len(self._counts)
        )
        library.tables_from_counts(batch)
        library.books_from_tables(batch)
        self._books = self._queue.upload(self._counts.tobytes())
        self._encode()
        return bytes(tables)

    def _parts(self, ends: list[int], tables: bytes) -> list[list[bytes | memoryview]]:
        files, job, begin = [], 0, 0
        for recipe, width, height, start in self._files:
            frame = write.frame_header(recipe.frame_marker, width, height, recipe.component_list)
            pending, interval = start + recipe.quant_segments + frame, 0
            parts: list[bytes | memoryview] = []
            for number, header in enumerate(recipe.headers):
                if tables:
                    own = tables[job * _TABLES_SIZE : (job + 1) * _TABLES_SIZE]
                    pending += write.huffman_tables(header, own)
                else:
                    pending += recipe.standard_segments[number]
                if interval != self._intervals[job]:
                    pending += write.restart_interval(interval := self._intervals[job])
                parts += pending + recipe.scan_segments[number], self._output[begin : ends[job]]
                pending, begin, job = b"", ends[job], job + 1
            parts.append(write.END_OF_IMAGE)
            files.append(parts)
        return files
