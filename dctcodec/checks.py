"""Checks of the arguments that several functions have in common."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np


def one_of[Value](name: str, value: Value, choices: Sequence[Any]) -> Value:
    if value not in choices:
        listed = ", ".join(map(repr, choices[:-1]))
        raise ValueError(f"{name} must be {listed} or {choices[-1]!r}, not {value!r}")
    return value


def flag(name: str, value: Any) -> bool:
    """Any text would pass for true."""
    return bool(one_of(name, value or False, (True, False)))


def refuse_file(taker: str, value: Any) -> None:
    if isinstance(value, (str, bytes, os.PathLike)):
        raise TypeError(f"{taker} takes pixels, not files: use dc.decode or Image.open")


def common_mode(*images: Any) -> str | None:
    """The mode of those that are Pillow images, which their arrays no longer show."""
    found = (getattr(image, "mode", None) for image in images)
    # torch's `mode` is a method, and the integer modes differ only as their types do.
    modes = ["I" if mode.startswith("I") else mode for mode in found if isinstance(mode, str)]
    if len(names := list(dict.fromkeys(modes))) > 1:
        raise TypeError(f"the images differ in mode: {' and '.join(names)}; convert one of them")
    return names[0] if names else None


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {value}")
    return int(value)
