"""Where each public name is defined. The package imports this when one is first used."""

# ruff: noqa: F401
# mypy: implicit-reexport

import dctcodec.ops as ops
from dctcodec.arrays import DeviceArray
from dctcodec.backends import release_memory
from dctcodec.backends.host import set_threads
from dctcodec.codec.coefficients import Coefficients, read_coefficients, write_coefficients
from dctcodec.codec.decode import decode, decode_batch, decode_iter
from dctcodec.codec.encode import encode, encode_batch, encode_iter
from dctcodec.codec.info import Info, info
from dctcodec.codec.transform import transform
from dctcodec.errors import BackendError, DecodeError, Error, LimitError, TargetError
from dctcodec.explain import explain
from dctcodec.jpeg.metadata import Metadata
from dctcodec.jpeg.tables import quant_table
from dctcodec.measures import mse, psnr, ssim
from dctcodec.stages.blocks import tile, untile, unzigzag, zigzag
from dctcodec.stages.colour import downsample, rgb_to_ycbcr, upsample, ycbcr_to_rgb
from dctcodec.stages.quantisation import dequantize, quantize
from dctcodec.stages.roundtrip import Roundtrip, roundtrip
from dctcodec.stages.transform import dct, idct
from dctcodec.targets.curves import Sweep, bd_rate, sweep
