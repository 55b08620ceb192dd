"""A JPEG codec and block-DCT toolkit with Pillow's exact results, on the GPU or the CPU."""

from dctcodec import ops
from dctcodec.arrays import DeviceArray
from dctcodec.backends import release_memory
from dctcodec.backends.host import set_threads
from dctcodec.errors import BackendError, DecodeError, Error, LimitError
from dctcodec.measures import mse, psnr, ssim

__version__ = "0.1.0"

__all__ = [
    "BackendError",
    "DecodeError",
    "DeviceArray",
    "Error",
    "LimitError",
    "mse",
    "ops",
    "psnr",
    "release_memory",
    "set_threads",
    "ssim",
]
