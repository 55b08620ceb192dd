"""The standard encoder's files as rivals, so that a search does no worse than Pillow."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from dctcodec.codec.analyse import analyse
from dctcodec.targets.forms import Form, Tables, recipe_with, tables_at
from dctcodec.targets.goals import Best, Score
from dctcodec.targets.subject import Subject

_GUESSES = 3  # before plain bisection
_LONGEST_LEAP = 2  # of the scale, since an earlier quality has far less error than its neighbours
_NEAR_MISS = 1.1  # over the limits: a quality whose neighbour is worth a try


@dataclass(frozen=True)
class Rival:
    """What Pillow writes in one form, with fitted Huffman tables and either kind of scans.

    It tries the `known` tables, and the qualities around an `earlier` one. With a `step` it also
    bisects the qualities, from the one that competes with a flat table of that step.
    """

    form: Form
    progressive: bool | None
    known: list[Tables]
    earlier: int | None
    step: float | None

    def can_match(self, sample: Subject, limits: Score) -> bool:
        return any(score.is_within(limits) for score in self._trials(sample, lambda: limits, None))

    def compete(self, subject: Subject, best: Best) -> None:
        deque(self._trials(subject, lambda: best.limits, best), 0)

    def _trials(
        self, subject: Subject, limits: Callable[[], Score], best: Best | None
    ) -> Iterator[Score]:
        for tables in self.known:
            yield self._trial(subject, tables, best)
        if self.earlier:
            yield from self._around(self.earlier, subject, limits, best)
        if self.step:
            yield from self._bisect(self.step, subject, limits, best)

    def _around(
        self, earlier: int, subject: Subject, limits: Callable[[], Score], best: Best | None
    ) -> Iterator[Score]:
        """Neighbours give much the same levels, and may code them in a few bytes less."""

        def is_near(score: Score) -> bool:
            return score.is_within(Score(*(_NEAR_MISS * limit for limit in limits())))

        yield (own := self._trial(subject, tables_at(self.form.mode, earlier), best))
        for qualities in range(earlier - 1, 0, -1), range(earlier + 1, 101):
            score = own
            for quality in qualities:
                if not is_near(score):
                    break
                yield (score := self._trial(subject, tables_at(self.form.mode, quality), best))

    def _bisect(
        self, step: float, subject: Subject, limits: Callable[[], Score], best: Best | None
    ) -> Iterator[Score]:
        """A quality that is both too large and too poor rules out the rest."""
        low, high, percent, tries = 1, 100, 1.5 * step**1.25, 0
        while low <= high:
            guess = round(100 - percent / 2 if percent < 100 else 5000 / percent)
            quality = min(max(guess, low), high) if tries < _GUESSES else (low + high) // 2
            yield (score := self._trial(subject, tables_at(self.form.mode, quality), best))
            most = limits()
            if score.error > most.error:
                low = quality + 1
            if score.size > most.size:
                high = quality - 1
            # The error is roughly proportional to the tables' scale. Aim just above its limit.
            percent *= min(1.1 * (most.error + 2) / (score.error + 2), _LONGEST_LEAP)
            tries += 1

    def _trial(self, subject: Subject, tables: Tables, best: Best | None) -> Score:
        """Offers the file if it could be the best. If not, its size is only a lower bound."""
        form, sequential = self.form, recipe_with(self.form, tables, False)
        kinds = (False, True) if self.progressive is None else (self.progressive,)
        recipes = [recipe_with(form, tables, kind) for kind in kinds]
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
