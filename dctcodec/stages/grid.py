"""Runs a stage over the 8x8 tiles of an array, whatever its strides (cu/tiles.h)."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from dctcodec.arrays import Array, DeviceArray, Geometry, Shape, address, geometry
from dctcodec.backends import Kernel, Queue, choose, cuda_backend
from dctcodec.backends.plan import Launch, Plan, stand_in
from dctcodec.errors import LimitError
from dctcodec.structs import Struct, constant
from dctcodec.tensors import ELEMENT_TYPES, deliver, spoils

_AXES = constant("TILE_AXES")
_TILES_AT_ONCE = constant("TILES_AT_ONCE")
_LAYOUT = Struct("TileLayout")
_GRID = Struct("TileGrid")
# Stages that only move samples take any type, as one of the same size.
_TYPES_BY_SIZE = {dtype.itemsize: value for dtype, value in ELEMENT_TYPES.items()}


class Layout(NamedTuple):
    """An array as a grid of tiles. The grid's axes are its columns, its rows, and then the rest."""

    lengths: Shape
    tile_strides: Shape
    row_stride: int
    column_stride: int
    channel_stride: int
    height: int
    width: int


type Form = Callable[[Shape, Shape], Layout]  # takes an array's shape and strides


def planes(shape: Shape, strides: Shape) -> Layout:
    """(..., height, width)"""
    (height, width), (down, across) = shape[-2:], strides[-2:]
    lengths = (-(-width // 8), -(-height // 8), *shape[-3::-1])
    tile_strides = (8 * across, 8 * down, *strides[-3::-1])
    return Layout(lengths, tile_strides, down, across, 0, height, width)


def whole_planes(shape: Shape, strides: Shape) -> Layout:
    """(..., height, width), for a stage that finds its own samples from the plane's corner."""
    return planes(shape, strides)._replace(tile_strides=(0, 0, *strides[-3::-1]))


def pixels(shape: Shape, strides: Shape) -> Layout:
    """(..., height, width, channels)"""
    return planes(shape[:-1], strides[:-1])._replace(channel_stride=strides[-1])


def blocks(shape: Shape, strides: Shape) -> Layout:
    """(..., rows, columns, 8, 8)"""
    down, across = strides[-2:]
    return Layout(shape[-3::-1], strides[-3::-1], down, across, 0, 8 * shape[-4], 8 * shape[-3])


def sequences(shape: Shape, strides: Shape) -> Layout:
    """(..., 64)"""
    return planes((*shape[:-1], 8, 8), (*strides[:-1], 8 * strides[-1], strides[-1]))


@dataclass(frozen=True, eq=False)
class Stage:
    """A kernel, the forms of its source and its target, and what it means if it refuses a value."""

    kernel: Kernel
    source: Form = planes
    target: Form = planes
    inverse: bool = False
    refusal: str = ""

    def __call__(
        self,
        x: Array,
        shape: Shape,
        dtype: np.dtype[Any],
        backend: str,
        out: Array | None = None,
        table: bytes = b"",
        cell: tuple[int, int] = (1, 1),
    ) -> Array:
        """The result, where `x` lives. `out` lives there too."""
        on_gpu = isinstance(x, DeviceArray)
        chosen = choose(backend, on_gpu)
        if isinstance(x, DeviceArray) and out is None and not table and not self.refusal:
            return cuda_backend().make(_plan(self, geometry(x), shape, dtype, cell), b"", (x,))
        if out is not None and not _is_writable_in_place(out, x, chosen.name):
            return _assign(out, self(x, shape, dtype, backend, None, table, cell))
        with chosen.queue() as queue:
            if out is None:
                x, out = queue.read(x), queue.empty(shape, dtype)
            else:
                x, out = queue.read_all([x, out])
            self._run(queue, x, out, queue.upload(table) if table else 0, cell)
            return deliver(queue, out, on_gpu)

    def _run(self, queue: Queue, x: Array, out: Array, table: int, cell: tuple[int, int]) -> None:
        flag = 0
        if self.refusal:
            refused = queue.mailbox(1)
            refused[0], flag = False, address(refused)
        queue.run(*self.launch(x, out, cell, flag, table))
        if self.refusal:
            queue.wait()
            if refused[0]:
                raise ValueError(self.refusal)

    def launch(
        self, x: Array, out: Array, cell: tuple[int, int], flag: int = 0, table: int = 0
    ) -> Launch:
        thread_blocks, grid = _grid(self, geometry(x), geometry(out))
        job = self.kernel.parameters.pack_in_order(
            address(x), address(out), flag, table, self.inverse, *cell, grid
        )
        return self.kernel, thread_blocks, job


def tile_kernel(name: str, source: str = "tile_stages") -> Kernel:
    return Kernel(source, name, "TileJob")


COPY = tile_kernel("copy_tiles")
COPY_PLANES = Stage(COPY)


@lru_cache(maxsize=256)
def _plan(
    stage: Stage, x: Geometry, shape: Shape, dtype: np.dtype[Any], cell: tuple[int, int]
) -> Plan:
    """For the direct way from a GPU array to a new one."""
    source, target = stand_in(x), stand_in((shape, (), dtype), 1)
    return Plan(stage.launch(source, target, cell), [source, target])


@lru_cache(maxsize=256)  # working this out takes as long as a launch
def _grid(stage: Stage, x: Geometry, out: Geometry) -> tuple[int, bytes]:
    """How many thread blocks a GPU needs, and the packed TileGrid."""
    source, target = stage.source(*x[:2]), stage.target(*out[:2])
    if len(target.lengths) > _AXES:
        raise LimitError(f"a stage takes up to {_AXES - 2} leading axes, but the shape is {x[0]}")
    if (tiles := math.prod(target.lengths)) >= 1 << 31:
        raise LimitError(f"a stage takes fewer than 2**31 blocks, but the shape is {x[0]}")
    lengths = np.array(target.lengths, np.uint32).tobytes()
    grid = _GRID.pack_in_order(_pack(source, x[2]), _pack(target, out[2]), lengths, tiles)
    return -(-tiles // _TILES_AT_ONCE), grid


def _pack(layout: Layout, dtype: np.dtype[Any]) -> bytes:
    strides = np.array(layout.tile_strides, np.int64).tobytes()
    element_type = ELEMENT_TYPES.get(dtype, _TYPES_BY_SIZE[dtype.itemsize])
    return _LAYOUT.pack_in_order(strides, *layout[2:], element_type)


def _is_writable_in_place(out: Array, x: Array, backend: str) -> bool:
    """Whether a stage can reach `out`, and would spoil no tile of `x` but the one it has read."""
    if not isinstance(out, DeviceArray) and (backend != "cpu" or not out.flags.aligned):
        return False
    return not spoils(out, x)


def _assign(out: Array, result: Array) -> Array:
    if isinstance(out, DeviceArray):
        return COPY_PLANES(result, out.shape, out.dtype, "cuda", out)
    out[...] = result
    return out
