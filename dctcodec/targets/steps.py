"""Quantisation tables as a function of λ, and the weight of each coefficient's error."""

import math

import numpy as np
from numpy.typing import NDArray

from dctcodec.jpeg.tables import ZIGZAG
from dctcodec.targets.draft import AIM_ONE, filter_gains
from dctcodec.targets.forms import Form

# The RGB error that a unit of error in Y, Cb or Cr causes, once luma has absorbed what it can.
_YCBCR_WEIGHTS = 3.0, 2.7, 2.4

_EXCHANGE_PER_STEP = 0.105  # λ over a weighted squared step. Fine quantisers have ln(2) / 6.
_SHAPE = 1 + np.add.outer(np.arange(8), np.arange(8)).ravel() / 140
_SHAPE[0] = 0.9
_CHROMA_SHAPE = 0.95
_OVERSHOOT = 1.5  # least squares holds the levels still, and so moves a step too little

# Equal steps round up one by one, high frequencies first, so that the tables follow λ smoothly.
_DITHER = 0.2 + 0.6 * np.argsort(ZIGZAG) / 63


class Steps:
    """Tables that are fixed, or some number of tables to learn. The last serves all that remain."""

    def __init__(self, form: Form, given: str, tables: tuple[bytes, ...] | int) -> None:
        count = len(form.sampling)
        weights = _YCBCR_WEIGHTS if given != form.mode else (1.0,) * count
        self.weights = np.outer(weights, filter_gains(form.sampling[0]))
        self.weights[0] = weights[0]
        self.fixed = isinstance(tables, tuple)
        self.count = min(tables if isinstance(tables, int) else len(tables), count)
        self._numbers = list(form.numbers(self.count))
        if isinstance(tables, tuple):
            self._tables = np.array([np.frombuffer(table, np.uint16) for table in tables])
        else:
            self._shape = _SHAPE / np.sqrt(_EXCHANGE_PER_STEP * self.weights[: self.count])
            self._shape[1:] *= _CHROMA_SHAPE

    def at(self, exchange: float) -> NDArray[np.uint16]:
        """A row for each component."""
        if self.fixed:
            return self._tables[self._numbers]
        steps = self._shape[self._numbers] * math.sqrt(exchange) + _DITHER
        return np.asarray(steps.clip(1, 255), np.uint16)

    def typical(self, exchange: float) -> float:
        """The flat luma step that goes with λ."""
        return math.sqrt(exchange / (_EXCHANGE_PER_STEP * self.weights[0, 0]))

    def learn(self, fits: NDArray[np.int64], exchange: float) -> None:
        """Moves each step to where its levels would best match their aims."""
        if not self.fixed:
            drift, energy = np.add.reduceat(fits, np.arange(self.count)).transpose(1, 0, 2)
            change = _OVERSHOOT * drift / (AIM_ONE * math.sqrt(exchange) * (energy + 2))
            self._shape += change.clip(-self._shape / 2, self._shape / 2)
