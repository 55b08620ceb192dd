"""Plans cu/segments.cuh, which filters faster than cu/resample.cu where it can be used."""

from __future__ import annotations

import math

import numpy as np

from dctcodec.arrays import Array, geometry
from dctcodec.backends import Kernel
from dctcodec.backends.plan import Launch
from dctcodec.ops.abreast import ALONE, plan_abreast
from dctcodec.ops.separable import Footprint, Spacing, pack_axis
from dctcodec.ops.streams import SLOTS, Tiles, can_stream, plan_stream, ring_pixels
from dctcodec.structs import constant
from dctcodec.tensors import has_packed_rows, nhwc


class _Variant:
    def __init__(self, name: str, like: str = "") -> None:
        self.kernel = Kernel(name, name, "FilterJob", cpu="resample")
        name = like or name
        self.threads = constant(f"{name.upper()}_THREADS")
        self.resident = constant(f"{name.upper()}_RESIDENT")


_NEAR, _NARROW, _FAR = map(_Variant, ("downscale", "downscale_narrow", "downscale_far"))
_ACROSS, _ABREAST = _Variant("downscale_across"), _Variant("downscale_abreast", like="downscale")


class _Gentle(_Variant):
    """A kernel of cu/downscale_gentle.cuh, for steps near a whole one."""

    def __init__(self, name: str, step: int, taps: tuple[int, ...], like: str = "") -> None:
        super().__init__(name, like)
        self.step, self.taps = step, taps
        self.slots = constant(f"{(like or name).upper()}_SLOTS")


_GENTLE = _Gentle("downscale_gentle", 1, (3, 4))
_GENTLE_ACROSS = _Gentle("downscale_gentle_across", 1, (3, 4), like="downscale_gentle")
_HALF_ACROSS = _Gentle("downscale_half_across", 2, (5,), like="downscale_half")
_LEAST_BUSY = 0.7  # the share of a gentle kernel's threads that must have pixels
_RING_MARGIN = 48  # bytes that keep a run's spare taps out of the ring's other rows
_GENTLE_PIXELS = constant("GENTLE_PIXELS")
_GENTLE_SAMPLES, _GENTLE_WEIGHTS = constant("GENTLE_SAMPLES"), constant("GENTLE_WEIGHTS")
_WARP = constant("WARP")
_ROW_WEIGHTS = constant("DOWNSCALE_ROW_WEIGHTS")
_MOST_ROWS = constant("DOWNSCALE_MOST_ROWS")
_LEAST_SAMPLES = 160  # in a row
_LONGEST_SEGMENTED = 1 << 20  # past this, rounding could make a segment longer than its cell


def plan_downscale(footprint: Footprint, source: Array, target: Array) -> Launch | None:
    _, source_height, source_width, channels = nhwc(source.shape)
    _, height, width, _ = nhwc(target.shape)
    x, y = footprint(source_width, width), footprint(source_height, height)
    variant, cell_x, columns = _choose(x.step, y.step < 1, width, channels)
    abreast = ALONE
    if variant in (_NEAR, _NARROW):
        most = (_held_pixels(_ABREAST, cell_x, channels) + 1) // (width + 1)
        room = _ABREAST.threads * SLOTS * source.dtype.itemsize
        # With a warp for each, images that can stream alone are quicker so.
        if most > _ABREAST.threads // _WARP or not can_stream(source, _LEAST_SAMPLES):
            abreast = plan_abreast(source, target, most, room)
    if (
        not can_stream(source, _LEAST_SAMPLES // abreast.images)
        or x.step < 0.5  # each column would be summed many times
        or (y.step < 1 and x.step > SLOTS)
        or y.step > 1.75 * y.width  # many rows are in no window, and are best not read
        or max(source_width, source_height) > _LONGEST_SEGMENTED
    ):
        return None
    columns = min(columns, int((ring_pixels(source, variant.threads) - 1) / max(x.step, 1)) - 1)
    if abreast != ALONE:
        variant, columns = _ABREAST, width
    elif gentle := _choose_gentle(x, y.step < 1, source, width):
        variant, cell_x, columns = gentle
    cell_y = 2 if y.step < 1 else math.ceil(y.step)
    if min(columns, _most_rows(cell_y)) < 1:  # a window is too large
        return None
    axes = pack_axis(x, cell_x, source_width, width), pack_axis(y, cell_y, source_height, height)
    tiles = Tiles(axes, columns, math.ceil(width / columns), height, _most_rows(cell_y), abreast)
    job, count = plan_stream(source, target, tiles, variant.resident)
    return variant.kernel, count, job


def _most_rows(cell: int) -> int:
    """Of a tile, if a segment has room for `cell` source rows."""
    return min(_ROW_WEIGHTS // cell - 1, _MOST_ROWS)


def _choose(step: float, is_taller: bool, width: int, channels: int) -> tuple[_Variant, int, int]:
    """A kernel, the room for a segment, and a tile's width. n pixels need n + 1 segments."""
    cell = max(math.ceil(step), 2)
    if cell > SLOTS:
        cell |= 1  # so that the segments start in every bank of shared memory
        return _FAR, cell, _FAR.threads * SLOTS // (channels * cell) - 1
    is_narrow = math.ceil(width / _held_pixels(_NARROW, cell, channels)) in (1, 3)
    variant = _ACROSS if is_taller else _NARROW if is_narrow else _NEAR
    return variant, cell, _held_pixels(variant, cell, channels)


def _choose_gentle(
    x: Spacing, is_taller: bool, source: Array, width: int
) -> tuple[_Variant, int, int] | None:
    """The same for cu/downscale_gentle.cuh, with the taps of a window, if that kernel suits."""
    if source.dtype != np.uint8 or not has_packed_rows(*geometry(source)):
        return None
    channels = nhwc(source.shape)[3]
    variant = _GENTLE_ACROSS if is_taller else _GENTLE
    if is_taller and x.step > 2 and channels < 4:  # otherwise, segments are as quick
        variant = _HALF_ACROSS
    reach = x.width + (_GENTLE_PIXELS - 1) * abs(x.step - variant.step)
    if not (taps := next((taps for taps in variant.taps if reach <= taps), None)):
        return None
    # As many as a GentleLine has.
    runs = min(_GENTLE_SAMPLES // channels, _GENTLE_WEIGHTS // taps) // _GENTLE_PIXELS
    held = variant.threads * runs * _GENTLE_PIXELS
    room = (variant.threads * variant.slots - _RING_MARGIN) // channels
    columns = min(held, int(room / x.step) - 2)
    is_busy = width / math.ceil(width / columns) > _LEAST_BUSY * held
    return (variant, taps, columns) if is_busy else None


def _held_pixels(variant: _Variant, cell: int, channels: int) -> int:
    return variant.threads // _WARP * (SLOTS // cell * _WARP // channels - 1)
