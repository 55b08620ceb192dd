"""What a picture's blocks give away about the tables that would suit it."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dctcodec.codec.analyse import analyse
from dctcodec.codec.layout import BLOCK_BYTES
from dctcodec.jpeg.tables import ZIGZAG, quant_table
from dctcodec.targets.forms import FULL, Form, Tables, recipe_with, tables_at
from dctcodec.targets.subject import Subject, gather

_BLOCKS = 1024  # about as many as are looked at
_FEW_BLOCKS = 24
_TELLING = [ZIGZAG[k] for k in (1, 2, 4, 6, 9, 14, 20, 27)]
_MAGNITUDES = 256
_LEAST_STEP = 3  # that the rounding of samples does not hide
_GOOD_VOTE = 40  # on average
_FEW_VOTERS, _MANY_VOTERS = 4, 32
_SURE_STEPS = 3  # fewer may be chance
_AS_GOOD = 0.9  # as the best steps: standard tables that bring their chroma steps with them


class Clues(NamedTuple):
    """Each means that some tables do far better than their neighbours, which a search misses."""

    earlier: Tables  # of a JPEG file that the picture was decoded from, with 1 for unknown steps
    earlier_quality: int | None  # if those are standard tables, or near them
    is_pattern: bool  # it has few distinct blocks


def find_clues(subject: Subject, form: Form) -> Clues:
    recipe = recipe_with(form.subsampled(FULL), tables_at(form.mode, 100), False)  # steps of 1
    with subject.backend.queue() as queue:
        blocks = analyse(queue, [subject.pixels], [subject.mode], [recipe])
        mcus = blocks.counts[0] // recipe.layout.mcu_blocks
        period = mcus // _BLOCKS | 1
        strides = period * recipe.layout.mcu_blocks * BLOCK_BYTES, 1, 1
        shape = mcus // period, BLOCK_BYTES, 1
        gathered = queue.download(gather(queue, blocks.address, strides, shape))
    luma = gathered.reshape(-1, BLOCK_BYTES)
    distinct = len(set(luma.view(f"V{BLOCK_BYTES}").ravel().tolist()))
    return Clues(*_earlier_file(luma.view(np.int16), form.mode), distinct <= _FEW_BLOCKS)


class _Poll(NamedTuple):
    """How well steps fit: the sum of the votes, and how many there were."""

    fit: NDArray[np.int64]
    voters: NDArray[np.int64]

    def at(self, steps: NDArray[np.intp]) -> _Poll:
        """One step for each frequency."""
        return _Poll(*(each[np.arange(len(each)), steps] for each in self))

    def agrees(self, quorum: int) -> NDArray[np.bool_]:
        return (self.voters >= quorum) & (self.fit > _GOOD_VOTE * self.voters)


def _earlier_file(blocks: NDArray[np.int16], mode: str) -> tuple[Tables, int | None]:
    """The standard tables that fit the coefficients, or else the luma steps that do."""
    if not _poll(blocks[:, _TELLING]).agrees(_FEW_VOTERS).any():  # which spares originals the rest
        return (), None
    poll = _poll(blocks)
    # The DCs have no say in which tables these are, since flat areas would outvote the rest.
    standard = _Poll(*(each[:, 1:].sum(1) for each in poll.at(_standard_steps())))
    best = int(standard.fit.argmax())
    quality = best + 1 if standard.agrees(_MANY_VOTERS)[best] else None

    own = poll.at(steps := poll.fit.argmax(1))
    is_sure = own.agrees(_MANY_VOTERS)[1:]
    if is_sure.sum() >= _SURE_STEPS and standard.fit[best] < _AS_GOOD * own.fit[1:][is_sure].sum():
        luma = np.where(own.agrees(_FEW_VOTERS), steps, 1).astype(np.uint16)
        return (bytes(luma), tables_at(mode, 100)[0]), quality
    return tables_at(mode, quality) if quality else (), quality


def _poll(blocks: NDArray[np.int16]) -> _Poll:
    """By frequency and step. Each magnitude that a step does not round to zero votes on it."""
    frequencies, steps = blocks.shape[1], np.arange(_MAGNITUDES)
    bins = np.minimum(np.abs(blocks), _MAGNITUDES - 1) + _MAGNITUDES * np.arange(frequencies)
    counts = np.bincount(bins.ravel(), minlength=frequencies * _MAGNITUDES).reshape(frequencies, -1)
    counts[:, -1] = 0  # too large to tell
    # The sums are whole and below 2**24, so floats hold them exactly.
    fit = np.einsum("km,sm->ks", counts.astype(np.float32), _votes())
    at_least = counts[:, ::-1].cumsum(1)[:, ::-1]
    return _Poll(fit.astype(np.int64), at_least[:, (steps + 1) // 2] * (steps >= _LEAST_STEP))


@cache
def _standard_steps() -> NDArray[np.intp]:
    return np.array([quant_table(quality).ravel() for quality in range(1, 101)], np.intp)


@cache
def _votes() -> NDArray[np.float32]:
    """For each step and magnitude: 100 for a multiple, and less than 0 on average otherwise."""
    steps, magnitudes = np.ogrid[:_MAGNITUDES, :_MAGNITUDES]
    divisors = np.maximum(steps, 1)
    misses = np.minimum(magnitudes % divisors, -magnitudes % divisors)
    votes = 100 - 1200 * misses**2 // divisors**2 - 10 * np.minimum(misses, 3)
    return np.asarray(votes * ((2 * magnitudes >= steps) & (steps >= _LEAST_STEP)), np.float32)
