"""The picture that a search works on, and the measuring of coefficients against it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dctcodec.arrays import Array, Shape, address
from dctcodec.backends import Backend, Kernel, Queue
from dctcodec.codec.entropy_encode import FileWriter, Outgoing
from dctcodec.codec.layout import BLOCK_BYTES, Blocks
from dctcodec.codec.recipe import Recipe
from dctcodec.codec.reconstruct import FILE_SPACES, PICTURE_SPACES, Rendering, reconstruct
from dctcodec.structs import Struct
from dctcodec.targets.forms import Form, Script, counting_recipe
from dctcodec.targets.prices import Census

_COPY_STRIPS = Kernel("aim", "copy_strips", "StripCopy")
_COMPARE_PIXELS = Kernel("aim", "compare_pixels", "Comparison")
_RESIDUALS = Struct("Residuals")

_MCU = 16  # the largest, in pixels
_STRIP_ROWS = 2 * _MCU
_LEAST_STRIPS = 8
_SAMPLE_PIXELS = 1 << 19


class Subject:
    """A packed picture, or strips that stand for one, in memory that lasts as long as `queue`.

    Each step of a search borrows what else it needs from a queue of its own.
    """

    def __init__(
        self, backend: Backend, queue: Queue, pixels: Array, mode: str, start: bytes, rows: int = 0
    ) -> None:
        """`start` is the file's metadata. `rows` is the height of a picture that was sampled."""
        self.backend, self.queue, self.mode, self.start = backend, queue, mode, start
        shape: Shape = pixels.shape
        self.height, self.width, channels = shape
        packed = self.width * channels, channels, 1 if channels > 1 else pixels.strides[2]
        if pixels.strides != packed:
            pixels = gather(queue, address(pixels), pixels.strides, pixels.shape)
        self.pixels = pixels
        self._strip = _STRIP_ROWS if rows else 0
        self.size_scale = (rows or self.height) / self.height
        self.error_scale = self.size_scale * _STRIP_ROWS / (_STRIP_ROWS - 2) if rows else 1
        self._decoded = queue.temporary(pixels.shape, pixels.dtype)
        queue.wait()

    def sample(self) -> Subject:
        """Evenly spaced strips on the block grid, or the picture itself if it is small."""
        strips = max(_LEAST_STRIPS, _SAMPLE_PIXELS // (self.width * _STRIP_ROWS))
        period = self.height // strips // _MCU * _MCU
        if period < 3 * _STRIP_ROWS:
            return self
        top = (self.height - (strips - 1) * period - _STRIP_ROWS) // 2 // _MCU * _MCU
        rest, shape = self.pixels[top:], (strips * _STRIP_ROWS, *self.pixels.shape[1:])
        pixels = gather(self.queue, address(rest), rest.strides, shape, _STRIP_ROWS, period)
        return Subject(self.backend, self.queue, pixels, self.mode, self.start, self.height)

    def residuals(self) -> bytes:
        """A Residuals struct, with memory of its own."""
        pitch = self.width + -self.width % _MCU + 2 * _MCU
        plane = pitch * (self.height + -self.height % _MCU + 2)
        origin = self.queue.zeros(2 * plane * self.pixels.shape[2]) + 2 * (pitch + _MCU)
        return _RESIDUALS.pack_in_order(origin, plane, pitch)

    def compare(
        self, queue: Queue, blocks: Blocks, coded: str, steps: bytes, residuals: bytes = b""
    ) -> NDArray[np.uint64]:
        """Decodes the blocks, and fills any `residuals`. The squared error comes after `wait`."""
        reconstruct(queue, blocks, [Rendering(steps, coded, self.mode, 1)], [self._decoded])
        error = queue.temporary((1,), np.dtype(np.uint64))
        comparison = _COMPARE_PIXELS.parameters.pack(
            picture=address(self.pixels),
            decoded=address(self._decoded),
            error=queue.clear(address(error), error.nbytes),
            residuals=residuals,
            width=self.width,
            height=self.height,
            given=PICTURE_SPACES[self.mode],
            coded=FILE_SPACES[coded],
            strip=self._strip,
        )
        queue.run(_COMPARE_PIXELS, self.height, comparison)
        return queue.download(error)

    def census(self, queue: Queue, blocks: Blocks, form: Form, scans: Script) -> Census:
        writer = self._writer(queue, blocks, counting_recipe(form, scans))
        return Census(scans, writer.counts(), np.array(writer.restarts))

    def write(self, queue: Queue, blocks: Blocks, recipe: Recipe) -> bytes:
        return self._writer(queue, blocks, recipe).finish()[0]

    def _writer(self, queue: Queue, blocks: Blocks, recipe: Recipe) -> FileWriter:
        """Any script can code blocks that are stored in sequential order."""
        return FileWriter(queue, blocks, [Outgoing(recipe, self.width, self.height, self.start)])

    def overhead(self, components: int, tables: int) -> int:
        """The bytes that are not in scans: metadata, 8-bit steps, frame header and end marker."""
        return len(self.start) + 69 * tables + 10 + 3 * components + 2


def gather(
    queue: Queue,
    start: int,
    strides: Sequence[int],
    shape: Shape,
    rows: int = 1,
    period: int = 1,
) -> Array:
    """Packs HWC bytes that are in the queue's memory: the first `rows` of every `period`."""
    result = queue.temporary(shape, np.dtype(np.uint8))
    height, width, channels = shape
    sizes = width, height, channels, rows, period
    copy = _COPY_STRIPS.parameters.pack_in_order(start, address(result), *strides, *sizes)
    queue.run(_COPY_STRIPS, height, copy)
    return result


def copy_blocks(queue: Queue, source: int, destination: int, blocks: range) -> None:
    """Copies some blocks of coefficients to the same places behind another address."""
    offset = blocks.start * BLOCK_BYTES
    strides, sizes = (BLOCK_BYTES, 1, 1), (BLOCK_BYTES, len(blocks), 1, 1, 1)
    addresses = source + offset, destination + offset
    copy = _COPY_STRIPS.parameters.pack_in_order(*addresses, *strides, *sizes)
    queue.run(_COPY_STRIPS, len(blocks), copy)
