"""A JPEG codec and block-DCT toolkit with Pillow's exact results, on the GPU or the CPU."""

from dctcodec import ops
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

__version__ = "0.1.0"

__all__ = [
    "BackendError",
    "Coefficients",
    "DecodeError",
    "DeviceArray",
    "Error",
    "Info",
    "LimitError",
    "Metadata",
    "Roundtrip",
    "Sweep",
    "TargetError",
    "bd_rate",
    "dct",
    "decode",
    "decode_batch",
    "decode_iter",
    "dequantize",
    "downsample",
    "encode",
    "encode_batch",
    "encode_iter",
    "explain",
    "idct",
    "info",
    "mse",
    "ops",
    "psnr",
    "quant_table",
    "quantize",
    "read_coefficients",
    "release_memory",
    "rgb_to_ycbcr",
    "roundtrip",
    "set_threads",
    "ssim",
    "sweep",
    "tile",
    "transform",
    "untile",
    "unzigzag",
    "upsample",
    "write_coefficients",
    "ycbcr_to_rgb",
    "zigzag",
]
