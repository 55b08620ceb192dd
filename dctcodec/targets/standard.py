"""The standard encoder's files as rivals, so that a search never does worse than Pillow."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from dctcodec.codec.analyse import analyse
from dctcodec.codec.layout import BLOCK_BYTES
from dctcodec.codec.recipe import standard_tables
from dctcodec.jpeg.tables import ZIGZAG, quant_table
from dctcodec.targets.forms import FULL, Form
from dctcodec.targets.goals import Best, Score
from dctcodec.targets.subject import Subject, gather

_GUESSES = 3  # before plain bisection
_TELLING = ZIGZAG[1:10]  # the frequencies that are seldom zero
_TELLING_BLOCKS = 1024
_MAGNITUDES = 256

_recipe = lru_cache(256)(Form.recipe)
_tables = lru_cache(256)(standard_tables)


@dataclass(frozen=True)
class Rival:
    """What Pillow writes in one form, with fitted Huffman tables and either kind of scans.

    It tries the `known` tables, and with a `step` also the qualities, from the one that competes
    with a flat table of that step.
    """

    form: Form
    progressive: bool | None
    known: tuple[bytes, ...] | None
    step: float | None

    def can_match(self, sample: Subject, limits: Score) -> bool:
        return any(score.is_within(limits) for score in self._trials(sample, lambda: limits, None))

    def compete(self, subject: Subject, best: Best) -> None:
        deque(self._trials(subject, lambda: best.limits, best), 0)

    def _trials(
        self, subject: Subject, limits: Callable[[], Score], best: Best | None
    ) -> Iterator[Score]:
        """A quality that is both too large and too poor rules out the rest."""
        if self.known:
            yield self._trial(subject, self.known, best)
        if not self.step:
            return
        low, high, percent, tries = 1, 100, 1.5 * self.step**1.25, 0
        while low <= high:
            guess = round(100 - percent / 2 if percent < 100 else 5000 / percent)
            quality = min(max(guess, low), high) if tries < _GUESSES else (low + high) // 2
            yield (score := self._trial(subject, _tables(self.form.mode, quality), best))
            most = limits()
            if score.error > most.error:
                low = quality + 1
            if score.size > most.size:
                high = quality - 1
            # The error is roughly proportional to the tables' scale. Aim just above its limit.
            percent, tries = percent * 1.1 * (most.error + 2) / (score.error + 2), tries + 1

    def _trial(self, subject: Subject, tables: tuple[bytes, ...], best: Best | None) -> Score:
        """Offers the file if it could be the best. If not, its size is only a lower bound."""
        form, sequential = self.form, _recipe(self.form, tables, False)
        kinds = (False, True) if self.progressive is None else (self.progressive,)
        recipes = [_recipe(form, tables, kind) for kind in kinds]
        scans = sum((recipe.headers for recipe in recipes), ())
        overhead = subject.overhead(len(form.sampling), len(set(sequential.numbers)))
        with subject.backend.queue() as queue:
            blocks = analyse(queue, [subject.pixels], [subject.mode], [sequential])
            measured = subject.compare(queue, blocks, form.mode, sequential.steps)
            sizes = subject.census(queue, blocks, form, scans).sizes(subject.size_scale)
            error, scores = int(measured[0]) * subject.error_scale, []
            for recipe in recipes:
                score = Score(error, overhead + sum(sizes[scan] for scan in recipe.headers))
                if best and score.is_within(best.limits):
                    score = best.offer(subject.write(queue, blocks, recipe), error)
                scores.append(score)
        return min(scores)


def earlier_quality(subject: Subject, form: Form) -> int | None:
    """The quality of the JPEG file that the picture was decoded from, if its luma shows one.

    Those tables lose almost nothing the second time, which no search over their neighbours finds.
    """
    recipe = _recipe(form.subsampled(FULL), _tables(form.mode, 100), False)
    with subject.backend.queue() as queue:
        blocks = analyse(queue, [subject.pixels], [subject.mode], [recipe])
        mcus = blocks.counts[0] // recipe.layout.mcu_blocks
        period = mcus // _TELLING_BLOCKS | 1
        strides = period * recipe.layout.mcu_blocks * BLOCK_BYTES, 1, 1
        luma = queue.download(
            gather(queue, blocks.address, strides, (mcus // period, BLOCK_BYTES, 1))
        )
    magnitudes = np.abs(luma.reshape(-1, BLOCK_BYTES).view(np.int16)[:, _TELLING])
    bins = np.minimum(magnitudes, _MAGNITUDES - 1) + _MAGNITUDES * np.arange(len(_TELLING))
    counts = np.bincount(bins.ravel(), minlength=_MAGNITUDES * len(_TELLING))
    fit, voters = np.einsum("ijk,k", _votes(), counts.astype(np.int32))
    index = int(fit.argmax())
    return index + 1 if voters[index] >= 32 and fit[index] > 4 * voters[index] else None


@cache
def _votes() -> NDArray[np.int32]:
    """For each quality, frequency and magnitude: how well it fits, and whether it has a say.

    A multiple of the step gives 10, and magnitudes that know nothing of the step give about 0.
    """
    steps = np.array([quant_table(q).ravel()[_TELLING] for q in range(1, 101)])[:, :, None]
    magnitudes = np.arange(_MAGNITUDES)
    levels = magnitudes / steps
    has_say = (levels >= 0.5) & (steps > 1) & (magnitudes < _MAGNITUDES - 1)
    fit = np.rint(10 - 120 * (levels - np.rint(levels)) ** 2)
    return np.asarray([fit * has_say, has_say], np.int32).reshape(2, 100, -1)
