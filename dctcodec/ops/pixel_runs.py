"""Plans the teams of threads that read rows as the runs of cu/pixel_runs.h."""

from __future__ import annotations

from dctcodec.arrays import Array
from dctcodec.ops.images import close_pixel_stride
from dctcodec.structs import constant
from dctcodec.tensors import nhwc

_RUN_BYTES = constant("RUN_BYTES")
_SIDE_BY_SIDE = 4  # lanes that share a long row in any case, and read neighbouring memory


def can_load(image: Array) -> bool:
    """Whether its runs of integers load as words, with any gap after each pixel."""
    size = image.dtype.itemsize
    is_in_order = nhwc(image.shape)[3] == 1 or image.strides[-1] == size
    return is_in_order and 0 < abs(close_pixel_stride(image)) <= 4 * size


def runs_in(pixels: int, image: Array) -> int:
    return -(-pixels * image.dtype.itemsize // _RUN_BYTES)


def team_lanes(runs: int, wanted: int, most: int) -> int:
    """A power of two, for rows of so many runs."""
    wanted = max(wanted, min(runs // 2, _SIDE_BY_SIDE), 1)
    return min(1 << (wanted.bit_length() - 1), most)
