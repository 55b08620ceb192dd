"""A JPEG codec and block-DCT toolkit with Pillow's exact results, on the GPU or the CPU."""

# ruff: noqa: F403, F405

import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dctcodec.api import *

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


class _Package(ModuleType):
    """Imports the API on first use, so that the command can set the process up before NumPy."""

    def __getattr__(self, name: str) -> object:
        if name in __all__:
            # All of it under one import lock: threads that each imported a part could deadlock.
            return vars(self).setdefault(name, getattr(import_module("dctcodec.api"), name))
        if name.isidentifier() and find_spec(f"dctcodec.{name}"):
            return import_module(f"dctcodec.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the subpackage `explain` must not hide the function of that name.
        if not (name == "explain" and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *__all__})


sys.modules[__name__].__class__ = _Package
