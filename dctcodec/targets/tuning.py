"""Brings one form of a file to its goal: rounds that learn, then tries that close the gap."""

import math

import numpy as np

from dctcodec.backends import Queue
from dctcodec.targets.draft import STEP_FIT, Draft
from dctcodec.targets.forms import (
    Form,
    Script,
    best_script,
    candidate_scans,
    first_script,
)
from dctcodec.targets.goals import Best, Goal, Score, SizeGoal
from dctcodec.targets.prices import Census
from dctcodec.targets.roots import Point, Root, Tracker
from dctcodec.targets.steps import Steps
from dctcodec.targets.subject import Subject

# The logarithm of λ runs from steps of 1 with nothing dropped, to steps of 255 with nothing kept.
_FINEST, _COARSEST = -4.5, 15.0

# How the logarithm of the error follows it: in all, and through luma's levels alone.
_SLOPE, _LEVELS_SLOPE = 0.8, 0.27
_EARLIER_SLOPE = 0.45  # through levels, some of which are exact

# How far it goes before chroma's levels have to follow, and before the steps do. New steps are the
# last resort, since the prices and aims were not made for them.
_LUMA_REACH, _LEVELS_REACH = 0.8, 1.6

_NEAR, _EARLIER_NEAR = 0.04, 0.12  # as excesses: a gap that the levels can close at little cost
_WORTHWHILE = 0.004  # a round's saving, as a share of the size
_STUFFING = 1.003
_MOST_TRIES = 18
_LEAST_SHIFT = 3e-4
_WIDE_GAP = 0.01  # as an excess: 0.043 dB
_LEAP = 0.2  # a shift that is sure to pass the change at which the tries stalled

# What luma has yet to absorb after a round: a share of the error, and so much for each chroma
# sample. That is larger in the round that replaces the standard encoder's chroma.
_AFTER_ABSORBING, _STALE_ERROR, _FIRST_STALENESS = 0.994, 0.1, 3
_MOST_STALE = 0.15  # as a share of the error


def _beyond(shift: float, reach: float) -> float:
    """What is left of a shift of λ, once some levels have taken their part."""
    return shift - min(max(shift, -reach), reach)


class Tuning:
    """`exchange` is λ, and `score` is what the last round made of it."""

    def __init__(
        self,
        form: Form,
        steps: Steps,
        progressive: bool | None,
        goal: Goal,
        exchange: float,
        least: float = 0.0,
    ) -> None:
        """`least` is a floor for λ."""
        self.form, self.steps, self.rounds = form, steps, 0
        self.score, self.is_improving = Score(math.inf, math.inf), True
        self._fits = np.zeros(0, STEP_FIT)
        self._blocks: list[int] = []
        self._chroma_moved = False
        # A λ far below what the steps call for gains nothing, and saturates the trellis's costs.
        least = max(least, math.exp(_FINEST) * steps.finest**2)
        self._finest = min(math.log(least), _COARSEST)
        start = math.log(exchange) if exchange else _FINEST
        self._tracker = Tracker(start, self._finest, _COARSEST)
        self._progressive, self._goal = progressive, goal
        self._script = first_script(form, progressive)

    @property
    def exchange(self) -> float:
        return math.exp(self._tracker.x)

    @property
    def is_near(self) -> bool:
        """Whether it is near the goal, or as near as it can get."""
        near = _EARLIER_NEAR if self.steps.has_earlier else _NEAR
        return abs(self._goal.excess(self.score)) < near or self._tracker.is_stuck

    def projected(self, saving: float = 0.0) -> float:
        """The goal's cost, if a share of the size were saved and the goal then met."""
        score = Score(self.score.error, self.score.size * (1 - saving))
        if self._tracker.is_stuck and self._goal.is_met(self.score):
            return self._goal.cost(score)  # it has no way to spend what it has to spare
        return self._goal.projected(score, self.exchange)

    def start(self, subject: Subject) -> None:
        """Takes up a picture, or a sample of it. What was learnt so far carries over."""
        self._tables, self._is_new = self.steps.at(self.exchange), True
        self._subject, self._draft = subject, Draft(subject, self.form, self._tables)
        with subject.backend.queue() as queue:
            self._draft.compare(queue, self._tables)
            if not self.rounds:
                self._census = self._count(queue, self._script)

    def round(self, settled: bool = False) -> None:
        """Chooses every level again, with the λ, steps, prices and aims that the last taught."""
        subject, before = self._subject, self.projected()
        with subject.backend.queue() as queue:
            self._draft.aim(queue, self._tables)
            if self.rounds:
                self.steps.learn(self._fits, self._blocks, self.exchange)
                self._tracker.move(_SLOPE * self._goal.slope(self.score, self.exchange))
            self._tables = self.steps.at(self.exchange)
            weights, prices = self.steps.weights / self.exchange, self._census.prices(settled)
            self._fits = self._draft.choose(queue, self._tables, weights, self._script, prices)
            self._blocks = self._draft.block_counts
            error = self._draft.compare(queue, self._tables)
            self._census = self._count(queue, self._script)
        size = sum(self._census.sizes(subject.size_scale * _STUFFING).values())
        size += subject.overhead(len(self._tables), self.steps.count)
        self.score = Score(self._once_absorbed(int(error[0]) * subject.error_scale), size)
        self._tracker.see(self._goal.excess(self.score))
        self.is_improving = self.projected(-_WORTHWHILE) < before
        self.rounds += 1

    def choose_script(self) -> None:
        if self._progressive is not False:
            scans = candidate_scans(self.form, self._progressive)
            with self._subject.backend.queue() as queue:
                census = self._count(queue, scans)
            self._script = best_script(self.form, census.sizes(self._subject.size_scale))
            self._census = census.part(self._script)

    def close(self, best: Best, gap: float) -> None:
        """Offers files ever closer to the goal, until one meets it with at most `gap` to spare.

        Chroma stays as it is, so that luma can absorb its error. Luma's λ closes the gap.
        """
        with self._subject.backend.queue() as queue:
            self._draft.aim(queue, self._tables[:1])
            prices = self._census.prices(settled=True)
        shift, excess = self._approach(best, gap, prices, (0, self._goal.excess(self.score)))
        held = _beyond(shift, _LEVELS_REACH)
        if excess < -gap and held and not self.steps.fixed:
            # A change of steps leapt over the goal, so the levels go on from there alone.
            shift, excess = self._approach(best, gap, prices, (shift, excess), held)
        if excess < -_WIDE_GAP and not isinstance(self._goal, SizeGoal):
            self._splice(best, gap, prices, shift, held)

    def _approach(
        self, best: Best, gap: float, prices: bytes, start: Point, held: float | None = None
    ) -> Point:
        """From a shift of λ and its excess to the best such pair. `held` is the steps' shift."""
        goal, root = self._goal, self._root()
        shift = root.estimate(start[0], start[1] + gap / 2)
        excesses: dict[float, float] = {}
        for _ in range(_MOST_TRIES):
            score = self._try(tried := shift, held, prices)
            if isinstance(goal, SizeGoal):  # only writing it tells its size
                score = best.offer(self._write(), score.error)
            excesses[tried] = excess = goal.excess(score)
            shift = root.narrow(tried, excess + gap / 2)
            if -gap <= excess <= 0 or abs(shift - tried) < _LEAST_SHIFT:
                break
        # Of equal errors, the larger λ has the smaller file.
        shift = min(excesses, key=lambda at: (excesses[at] > 0, abs(excesses[at]), -at))
        if not isinstance(goal, SizeGoal):
            if shift != tried:
                score = self._try(shift, held, prices)
            best.offer(self._write(), score.error)
        return shift, excesses[shift]

    def _splice(self, best: Best, gap: float, prices: bytes, shift: float, held: float) -> None:
        """Many levels change at once just beyond `shift`, so only the first blocks go beyond it."""
        draft = self._draft
        if self._goal.is_met(self._try(shift + _LEAP, held, prices)):
            return  # the levels have nothing left to drop
        with self._subject.backend.queue() as queue:
            coarser = draft.save(queue)
            self._try(shift, held, prices)
            finer = draft.save(queue)
            low, high = 0, draft.blocks.counts[0]
            while blocks := range(low, (low + high) // 2):
                draft.restore(queue, coarser, blocks)
                error = draft.compare(queue, self._tables)
                queue.wait()
                score = Score(int(error[0]), math.inf)
                if not self._goal.is_met(score):
                    draft.restore(queue, finer, blocks)
                    high = blocks.stop
                    continue
                best.offer(self._write(), score.error)
                low = blocks.stop
                if self._goal.excess(score) >= -gap:
                    break

    def _root(self) -> Root:
        slope = _LEVELS_SLOPE * self.score.elasticity(self.exchange)
        if not self.steps.is_free:
            slope = _SLOPE if self.steps.fixed else _EARLIER_SLOPE
        now = self._tracker.x
        bounds = self._finest - _LEVELS_REACH - now, _COARSEST + _LEVELS_REACH - now
        return Root(slope * self._goal.slope(self.score, self.exchange), *bounds)

    def _once_absorbed(self, error: float) -> float:
        """A round's luma answers the chroma of the round before. In the end it answers its own."""
        subject, (across, down) = self._subject, self.form.sampling[0]
        if subject.mode != self.form.mode and self.steps.is_free:
            samples = math.prod(subject.pixels.shape) * subject.size_scale / (across * down)
            stale = _STALE_ERROR * samples * (_FIRST_STALENESS if self._is_new else 1)
            error -= min(stale, error * _MOST_STALE)
        self._is_new = False
        return error * _AFTER_ABSORBING

    def _try(self, shift: float, held: float | None, prices: bytes) -> Score:
        """Chooses levels with the logarithm of λ shifted. Their size is not known until written."""
        now, chroma = self._tracker.x, _beyond(shift, _LUMA_REACH)
        tables = self.steps.at(
            math.exp(now + (_beyond(shift, _LEVELS_REACH) if held is None else held))
        )
        weights = self.steps.weights / math.exp(now + chroma)
        weights[0] *= math.exp(chroma - shift)
        self._chroma_moved |= bool(chroma)
        self._tables, count = tables, len(tables) if self._chroma_moved else 1
        with self._subject.backend.queue() as queue:
            self._draft.choose(queue, tables[:count], weights[:count], self._script, prices)
            error = self._draft.compare(queue, tables)
        return Score(int(error[0]), math.inf)

    def _write(self) -> bytes:
        distinct = tuple(map(bytes, self._tables[: self.steps.count]))
        recipe = self.form.recipe(distinct, self._script[0].progressive, self._script)
        with self._subject.backend.queue() as queue:
            return self._subject.write(queue, self._draft.blocks, recipe)

    def _count(self, queue: Queue, script: Script) -> Census:
        return self._subject.census(queue, self._draft.blocks, self.form, script)
