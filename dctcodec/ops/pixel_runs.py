"""Plans the teams of threads that read rows as the runs of cu/pixel_runs.h."""

from __future__ import annotations

from dctcodec.arrays import Array
from dctcodec.structs import constant

_RUN_BYTES = constant("RUN_BYTES")
_SIDE_BY_SIDE = 4  # lanes that share a long row in any case, and read neighbouring memory


def runs_in(pixels: int, image: Array) -> int:
    return -(-pixels * image.dtype.itemsize // _RUN_BYTES)


def team_lanes(runs: int, wanted: int, most: int) -> int:
    """A power of two, for rows of so many runs."""
    wanted = max(wanted, min(runs // 2, _SIDE_BY_SIDE), 1)
    return min(1 << (wanted.bit_length() - 1), most)
