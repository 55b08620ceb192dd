"""Operations on HW, HWC and NHWC images of uint8, uint16 or float32 with 1 to 4 channels.

Results are where the input lives. Integers round to nearest, halves to even, and saturate.
"""

from dctcodec.ops.arithmetic import elementwise
from dctcodec.ops.decimation import decimate
from dctcodec.ops.pooling import pool
from dctcodec.ops.resampling import resize, upscale_field

__all__ = ["decimate", "elementwise", "pool", "resize", "upscale_field"]
