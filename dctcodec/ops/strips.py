"""Plans the thread blocks of cu/strips.h: strips of columns, which threads walk down."""

from dctcodec.arrays import Shape
from dctcodec.structs import Struct, constant
from dctcodec.tensors import nhwc

ENOUGH_BLOCKS = 3200  # to keep a large GPU evenly busy
STRIP_SAMPLES = constant("STRIP_THREADS") * constant("STRIP_RUN")

_STRIPS = Struct("Strips")
_MOST_ROWS = constant("STRIP_MOST_ROWS")


def plan_strips(shape: Shape, most_rows: int = _MOST_ROWS) -> tuple[bytes, int]:
    """The packed Strips that cover a target, and how many there are."""
    images, height, width, channels = nhwc(shape)
    across = -(-width * channels // STRIP_SAMPLES)
    rows = 4 * max(images * height * across // (4 * ENOUGH_BLOCKS), 1)
    rows = min(rows, most_rows, _MOST_ROWS)
    down = -(-height // rows)
    return _STRIPS.pack_in_order(rows, across, down), images * across * down
