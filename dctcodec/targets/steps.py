"""Quantisation tables as a function of λ, and the weight of each coefficient's error."""

import math

import numpy as np
from numpy.typing import NDArray

from dctcodec.jpeg.tables import ZIGZAG
from dctcodec.targets.draft import AIM_ONE, DC_VALUES, filter_gains
from dctcodec.targets.forms import Form, Tables

# The RGB error that a unit of error in Y, Cb or Cr causes, once luma has absorbed what it can.
_YCBCR_WEIGHTS = 3.0, 2.7, 2.4

_EXCHANGE_PER_STEP = 0.105  # λ over a weighted squared step. Fine quantisers have ln(2) / 6.
_SHAPE = 1 + np.add.outer(np.arange(8), np.arange(8)).ravel() / 140
_SHAPE[0] = 0.9
_CHROMA_SHAPE = 0.95
_OVERSHOOT = 2.0  # least squares holds the levels still, and so moves a step too little
_FLAT_SHARE = 0.05  # of the blocks: fewer do not sway a DC step

# An earlier file's step leaves no error. So a finer one gains nothing, and a coarser one has to be
# this much coarser before the bits that it saves pay for its error.
_EARLIER_PULL = 1.5

# Equal steps round up one by one, high frequencies first, so that the tables follow λ smoothly.
_DITHER = 0.2 + 0.6 * np.argsort(ZIGZAG) / 63


class Steps:
    """Tables that are fixed, or some number of tables to learn. The last serves all that remain."""

    def __init__(self, form: Form, given: str, tables: Tables | int, earlier: Tables = ()) -> None:
        """`earlier` has the steps of a file that the picture was decoded from."""
        count = len(form.sampling)
        weights = _YCBCR_WEIGHTS if given != form.mode else (1.0,) * count
        self.weights = np.outer(weights, filter_gains(form.sampling[0]))
        self.weights[0] = weights[0]
        self.fixed = isinstance(tables, tuple)
        self.count = min(tables if isinstance(tables, int) else len(tables), count)
        self._numbers = list(form.numbers(self.count))
        self.has_earlier = bool(earlier)
        self._earlier = _rows(earlier[: self.count])
        self._flats: dict[int, _Flats] = {}
        if isinstance(tables, tuple):
            self._tables = _rows(tables)
        else:
            self._shape = _SHAPE / np.sqrt(_EXCHANGE_PER_STEP * self.weights[: self.count])
            self._shape[1:] *= _CHROMA_SHAPE

    @property
    def finest(self) -> int:
        """The smallest step that any λ gives."""
        if self.has_earlier:
            return int(self._earlier.min())
        return int(self._tables.min()) if self.fixed else 1

    @property
    def is_free(self) -> bool:
        """Whether the steps follow λ all the way."""
        return not (self.fixed or self.has_earlier)

    def at(self, exchange: float) -> NDArray[np.uint16]:
        """A row for each component."""
        if self.fixed:
            return self._tables[self._numbers]
        ideal = self._shape * math.sqrt(exchange)
        tables = np.asarray((ideal + _DITHER).clip(1, 255), np.uint16)
        for number, flats in self._flats.items():
            usual = min(max(ideal[number, 0], 1), 255)
            tables[number, 0] = flats.best_step(usual, self.weights[number, 0] / exchange)
        if self.has_earlier:
            tables = np.where(ideal < _EARLIER_PULL * self._earlier, self._earlier, tables)
        return tables[self._numbers]

    def typical(self, exchange: float) -> float:
        """The flat luma step that goes with λ."""
        return math.sqrt(exchange / (_EXCHANGE_PER_STEP * self.weights[0, 0]))

    def learn(self, fits: NDArray[np.void], blocks: list[int], exchange: float) -> None:
        """Moves each step to where its levels would best match their aims."""
        if self.fixed:
            return
        starts = np.arange(self.count)
        drift, energy = (np.add.reduceat(fits[name], starts) for name in ("drift", "energy"))
        change = _OVERSHOOT * drift / (AIM_ONE * math.sqrt(exchange) * (energy + 2))
        self._shape += change.clip(-self._shape / 2, self._shape / 2)
        repeats = np.add.reduceat(fits["repeats"], starts)
        self._flats = {
            number: _Flats(repeats[number], total)
            for number, total in enumerate(np.add.reduceat(blocks, starts).tolist())
            if repeats[number].sum() > _FLAT_SHARE * total
        }


def _rows(tables: Tables) -> NDArray[np.uint16]:
    return np.array([np.frombuffer(table, np.uint16) for table in tables])


class _Flats:
    """The flat areas of a drawing, where one DC step may be exact and the next a level off."""

    def __init__(self, repeats: NDArray[np.uint32], blocks: int) -> None:
        (places,) = repeats.nonzero()
        places = places[(places > 0) & (places < 255 * 8)]  # any step can pass black or white
        self._aims, self._counts = places - DC_VALUES // 2, repeats[places]
        self._others = blocks - int(self._counts.sum())

    def best_step(self, usual: float, weight: float) -> int:
        """`usual` suits the other blocks. `weight` is the bits that a squared error is worth."""
        steps = np.arange(math.ceil(0.7 * usual), min(math.ceil(1.3 * usual), 255) + 1)
        values = np.rint(self._aims / steps[:, None]) * steps[:, None]
        decoded = 8 * ((values + 4) // 8).clip(-128, 127)
        errors = (np.square(decoded - self._aims) * self._counts).sum(1)
        detours = (self._others + 1) * np.log(steps / usual) ** 2 / math.log(2)
        return int(steps[np.argmin(weight * errors + detours)])
