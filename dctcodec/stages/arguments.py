"""Checks the arrays that callers hand to the stages."""

from __future__ import annotations

from typing import Any

import numpy as np

from dctcodec.arrays import Array, DeviceArray
from dctcodec.checks import refuse_file
from dctcodec.tensors import ELEMENT_TYPES, as_samples


def samples(x: Any) -> Array:
    """An argument as an array of real numbers, for a stage that only moves them."""
    refuse_file("a stage", x)
    array = as_samples(x)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise TypeError(f"a stage takes integers or floats of up to 64 bits, not {array.dtype}")
    return array


def numbers(x: Any, needs_integers: str = "") -> Array:
    """An argument as an array of a type that the stages compute with.

    `needs_integers` names a caller that takes no floats.
    """
    array = samples(x)
    if needs_integers and array.dtype.kind == "f":
        raise TypeError(f"{needs_integers} takes integers, not {array.dtype}: round and convert")
    if array.dtype in ELEMENT_TYPES:
        return array
    if isinstance(array, DeviceArray):
        names = ", ".join(map(str, ELEMENT_TYPES))
        raise TypeError(f"a GPU array must be one of {names}, not {array.dtype}")
    if not needs_integers:
        return array.astype(np.float64)
    if ((narrow := array.astype(np.int32)) != array).any():
        raise ValueError(f"{needs_integers} takes integers that fit in int32")
    return narrow


def check_whole_tiles(x: Array) -> None:
    if len(x.shape) < 2 or x.shape[-1] % 8 or x.shape[-2] % 8:
        has_channels = x.ndim > 2 and x.shape[-1] <= 4
        raise ValueError(
            f"the last two axes must be multiples of 8, but the shape is {x.shape}: "
            + "take one channel, or move the channels first; " * has_channels
            + "tile() pads a plane and cuts it into blocks"
        )


def plane_samples(plane: Any) -> Array:
    """`samples` of shape (..., height, width)."""
    # Pillow puts the bands last, where they would pass for the width.
    if hasattr(plane, "getbands") and len(plane.getbands()) > 1:
        raise TypeError(
            f"a plane has one band, but this Pillow image is {plane.mode}: "
            'call its convert("L") or split()'
        )
    x = samples(plane)
    if x.ndim < 2:
        raise ValueError(f"a plane must have shape (..., height, width), not {x.shape}")
    if x.ndim == 3 and 1 <= x.shape[2] <= 4 and min(x.shape[:2]) > 8:
        raise ValueError(
            f"a plane is (height, width), but {x.shape} seems to have channels last: take one, as "
            "in image[..., 0], or move them first. For a batch of narrow planes, pass batch[None]"
        )
    return x
