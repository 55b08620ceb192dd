"""Operations on HW, HWC and NHWC images of uint8, uint16 or float32 with 1 to 4 channels.

Results are where the input lives. Integers round to nearest, halves to even, and saturate.
"""

from dctcodec.ops.resampling import resize, upscale_field

__all__ = ["resize", "upscale_field"]
