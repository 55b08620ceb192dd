"""What the caller asks for, and how to tell which of two files serves it better."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple, Self

from dctcodec.checks import whole_number

_PEAK = 20 * math.log10(255)


class Score(NamedTuple):
    error: float  # the sum of squares over all samples
    size: float  # in bytes

    def is_within(self, limits: "Score") -> bool:
        return self.error <= limits.error and self.size <= limits.size

    def elasticity(self, exchange: float) -> float:
        """The share of the size that a share of the error is worth at a λ, within reason."""
        return min(max(self.error / (8 * exchange * self.size), 0.2), 1.2)


class Goal(ABC):
    """A limit on one half of a score. `exchange` is λ: the error that one bit is worth."""

    @abstractmethod
    def excess(self, score: Score) -> float:
        """The logarithm of the limited quantity over its limit. The goal is met up to zero."""

    @abstractmethod
    def limits(self, best: Score) -> Score:
        """What a file must stay within in order to improve on `best`."""

    @abstractmethod
    def cost(self, score: Score) -> float:
        """The other quantity, which is to be as small as it can."""

    @abstractmethod
    def projected(self, score: Score, exchange: float) -> float:
        """What the cost would be if the score were traded to just meet the goal."""

    @abstractmethod
    def slope(self, score: Score, exchange: float) -> float:
        """How far `excess` moves as the logarithm of the error does."""

    @abstractmethod
    def first_error(self, pixels: int) -> float:
        """A guess at the mean squared error of the result."""

    @abstractmethod
    def utmost(self) -> Self:
        """The goal that no file can pass, and so asks for the best that can be had."""

    @abstractmethod
    def refusal(self, best: Score) -> str: ...

    def is_met(self, score: Score) -> bool:
        return self.excess(score) <= 0


@dataclass(frozen=True)
class PsnrGoal(Goal):
    decibels: float
    samples: int
    error: int

    @classmethod
    def of(cls, decibels: float, samples: int) -> Self:
        error = round(samples * 10 ** ((_PEAK - decibels) / 10))
        return cls(decibels, samples, error - (psnr_of(error, samples) < decibels))

    def excess(self, score: Score) -> float:
        return math.log((score.error + 1) / (self.error + 1))

    def limits(self, best: Score) -> Score:
        met = self.is_met(best)
        return Score(self.error, best.size - 1) if met else Score(best.error - 1, math.inf)

    def cost(self, score: Score) -> float:
        return score.size

    def projected(self, score: Score, exchange: float) -> float:
        return score.size + (score.error - self.error) / (8 * exchange)

    def slope(self, score: Score, exchange: float) -> float:
        return 1.0

    def first_error(self, pixels: int) -> float:
        return self.error / self.samples

    def utmost(self) -> Self:
        return self.of(math.inf, self.samples)

    def refusal(self, best: Score) -> str:
        most = math.floor(100 * psnr_of(best.error, self.samples)) / 100
        return f"cannot reach {self.decibels:g} dB: the best that can be had is {most:.2f} dB"


@dataclass(frozen=True)
class SizeGoal(Goal):
    size: int

    def excess(self, score: Score) -> float:
        return math.log(score.size / self.size)

    def limits(self, best: Score) -> Score:
        met = self.is_met(best)
        return Score(best.error - 1, self.size) if met else Score(math.inf, best.size - 1)

    def cost(self, score: Score) -> float:
        return score.error

    def projected(self, score: Score, exchange: float) -> float:
        return score.error + 8 * exchange * (score.size - self.size)

    def slope(self, score: Score, exchange: float) -> float:
        return -score.elasticity(exchange)

    def first_error(self, pixels: int) -> float:
        return float(18 * (8 * self.size / pixels) ** -1.2)  # as in a typical photo

    def utmost(self) -> Self:
        return type(self)(1)

    def refusal(self, best: Score) -> str:
        return (
            f"cannot fit in {self.size:,} bytes: the smallest file that can be had takes "
            f"{best.size:,.0f}, metadata included"
        )


class Best:
    """The file that serves a goal best so far. While none meets it, that is the nearest."""

    def __init__(self, goal: Goal) -> None:
        self.goal, self.file, self.score = goal, b"", Score(math.inf, math.inf)

    @property
    def is_met(self) -> bool:
        return self.goal.is_met(self.score)

    @property
    def limits(self) -> Score:
        """What a file must stay within to take its place."""
        return self.goal.limits(self.score)

    def offer(self, file: bytes, error: float) -> Score:
        score = Score(error, len(file))
        if score.is_within(self.limits):
            self.file, self.score = file, score
        return score


def psnr_of(error: float, samples: int) -> float:
    return _PEAK - 10 * math.log10(error / samples) if error else math.inf


def check_targets(psnr: Any, size: Any, quality: Any) -> None:
    """At least one of the targets is given."""
    if psnr is not None and size is not None:
        raise ValueError("give target_psnr= or target_bytes=, not both")
    if quality is not None:
        raise ValueError("a target chooses the quality: give it or quality=, not both")
    if size is not None:
        whole_number("target_bytes", size, 1, 1 << 62)
    elif isinstance(psnr, bool) or not isinstance(psnr, Real):
        raise TypeError(f"target_psnr must be a number of decibels, not {psnr!r}")
    elif not 0 < float(psnr) < math.inf:
        raise ValueError(f"target_psnr must be positive and finite, not {psnr}")


def goal_for(psnr: Any, size: Any, samples: int) -> Goal:
    return PsnrGoal.of(float(psnr), samples) if size is None else SizeGoal(int(size))
