"""Plans the thread blocks of cu/strips.h: strips of columns, which threads walk down."""

from dctcodec.arrays import Shape
from dctcodec.ops.abreast import ALONE, Abreast
from dctcodec.structs import Struct, constant
from dctcodec.tensors import nhwc

ENOUGH_BLOCKS = 3200  # to keep a large GPU evenly busy
_THREADS, _RUN, _WARP = map(constant, ("STRIP_THREADS", "STRIP_RUN", "WARP"))
STRIP_SAMPLES = _THREADS * _RUN

_STRIPS = Struct("Strips")
_MOST_ROWS = constant("STRIP_MOST_ROWS")
_FEW_ACROSS = 4  # strips; a wider target is written sooner in shorter ones


def plan_strips(
    shape: Shape, most_rows: int = _MOST_ROWS, abreast: Abreast = ALONE, is_skewed: bool = False
) -> tuple[bytes, int]:
    """The packed Strips that cover a target, and how many there are."""
    images, height, width, channels = nhwc(shape)
    groups = -(-images // abreast.images)
    across = -(-width * channels // (_THREADS // _WARP * (_WARP - is_skewed) * _RUN))
    rows = 4 * max(groups * height * across // (4 * ENOUGH_BLOCKS), 1)
    rows = min(rows, most_rows, _MOST_ROWS // 2 if across > _FEW_ACROSS else _MOST_ROWS)
    down = -(-height // rows)
    strips = _STRIPS.pack_in_order(abreast.pack(), is_skewed, rows, across, down)
    return strips, groups * across * down
