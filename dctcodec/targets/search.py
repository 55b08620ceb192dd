"""The search for the file that serves a goal best."""

from dctcodec.arrays import Array
from dctcodec.backends import Backend
from dctcodec.codec.entropy_encode import Outgoing
from dctcodec.codec.recipe import Recipe
from dctcodec.errors import TargetError
from dctcodec.targets.clues import find_clues
from dctcodec.targets.forms import FULL, HALVED, HALVED_ACROSS, Form, Freedom, Tables, tables_at
from dctcodec.targets.goals import Best, Goal, Score
from dctcodec.targets.standard import Rival
from dctcodec.targets.steps import Steps
from dctcodec.targets.subject import Subject
from dctcodec.targets.tuning import Tuning

PASSES = 30  # about how many plain encodes a search costs

_EXCHANGE_PER_ERROR = 1.4  # λ over a pixel's squared error, in a typical photo
_INFORMED = 0.2  # as an excess: a λ that is a better start for the next form than the guess
_GAP, _LARGE_GAP = 0.002, 0.004  # as excesses: 0.009 and 0.017 dB
_SAMPLE_MARGIN = 1.15
_EARLIER_MARGIN = 1.03  # for a search that had the tables with which a rival does so well
_ROUNDING_EXCHANGE = 1.0  # a λ at which the noise of rounded samples starts to be coded
_EXHAUSTIVE_PIXELS = 1 << 18

# These are shares of the size.
_TO_LEARN = 0.06  # what a form may yet save after its first round
_CLOSE_CONTEST = 0.05  # 4:2:2 only wins where 4:4:4 comes this near to the lead

_SMALL_FILE = 4000  # in which a second quantisation table may not pay for its bytes
_TRIAL_ROUNDS, _MOST_ROUNDS, _MOST_WHOLE_ROUNDS = 3, 8, 5


def search(
    backend: Backend, pixels: Array, mode: str, file: Outgoing, freedom: Freedom, goal: Goal
) -> bytes:
    """`file` has the caller's options, and the defaults of those that `freedom` leaves open."""
    with backend.queue() as queue:
        whole = Subject(backend, queue, queue.read(pixels), mode, file.start)
        searcher = _Searcher(whole, file.recipe, freedom)
        best = searcher.run(goal)
        if not best.is_met:
            # This does not depend on the goal, so the figure in a refusal can be asked for.
            best = searcher.run(goal.utmost())
    if not goal.is_met(best.score):
        raise TargetError(goal.refusal(best.score))
    return best.file


class _Searcher:
    def __init__(self, whole: Subject, recipe: Recipe, freedom: Freedom) -> None:
        self._whole, self._sample = whole, whole.sample()
        self._progressive = freedom.progressive
        self._tables = None if freedom.tables else recipe.tables
        form = Form(recipe.mode, recipe.sampling, recipe.restart_blocks, recipe.restart_rows)
        self._forms = [form]
        if freedom.subsampling and form.mode == "YCbCr":
            self._forms = [form.subsampled(each) for each in (HALVED, FULL, HALVED_ACROSS)]
        self._earlier: Tables = ()
        self._earlier_quality: int | None = None
        self._known = [self._tables] if self._tables else []
        if freedom.tables:
            self._earlier, self._earlier_quality, is_pattern = find_clues(self._sample, form)
            if is_pattern and whole.width * whole.height <= _EXHAUSTIVE_PIXELS:
                self._known = [tables_at(form.mode, each) for each in range(1, 101)]

    def run(self, goal: Goal) -> Best:
        best, sampled = Best(goal), self._sample is not self._whole
        gap = _LARGE_GAP if sampled else _GAP
        for tuning in self._contenders(goal):
            if best.is_met and not self._may_beat(tuning, best):
                continue
            self._refine(tuning)
            error, size = goal.limits(tuning.score) if goal.is_met(tuning.score) else tuning.score
            if sampled:
                self._extend(tuning)
            tuning.close(best, gap)
            last = tuning.form
            margin = _EARLIER_MARGIN if tuning.steps.has_earlier else _SAMPLE_MARGIN
            step = None if self._tables else tuning.steps.typical(tuning.exchange)
            # Another may do better where this one has steps or a λ that cannot use the room.
            is_close = goal.excess(best.score) >= -gap
            has_used_room = tuning.steps.is_free or (tuning.steps.has_earlier and is_close)
            if best.is_met and has_used_room and not self._codes_rounding(tuning):
                break
        # A sample rules out a rival only if it loses there by a wide margin.
        limits = Score(error, size * margin)
        for form in sorted(self._forms, key=lambda form: form != last):
            rival = Rival(form, self._progressive, self._known, self._earlier_quality, step)
            if not sampled or not best.is_met or rival.can_match(self._sample, limits):
                rival.compete(self._whole, best)
            elif form == last:
                step = None  # the other forms lost the race, so bisecting them is of no use either
        return best

    def _contenders(self, goal: Goal) -> list[Tuning]:
        """Each likely form, tuned briefly on the sample. The most promising comes first."""
        height, width, channels = self._whole.pixels.shape
        guess = _EXCHANGE_PER_ERROR * channels * goal.first_error(height * width)
        tunings: list[Tuning] = []

        def enter(
            form: Form, tables: Tables | int, least: float = 0.0, earlier: Tables = ()
        ) -> None:
            informed = [t for t in tunings if abs(goal.excess(t.score)) < _INFORMED]
            steps = Steps(form, self._whole.mode, tables, earlier)
            exchange = informed[0].exchange if informed else guess
            tunings.insert(0, Tuning(form, steps, self._progressive, goal, exchange, least))
            tunings[0].start(self._sample)
            tunings[0].round()

        def race() -> None:
            """The most promising gets the next round, until it has proved itself."""
            while True:
                tunings.sort(key=lambda tuning: tuning.projected(_TO_LEARN / tuning.rounds))
                leader = tunings[0]
                if leader.rounds >= (_TRIAL_ROUNDS if leader.is_near else _MOST_ROUNDS):
                    return
                leader.round()

        first, *others = self._forms
        enter(first, self._tables or 2)
        for _ in range(_TRIAL_ROUNDS - 1):
            tunings[0].round()
        if others:
            enter(others[0], self._tables or 2)
            full = tunings[0]
            race()
            if full.projected(_CLOSE_CONTEST) < tunings[0].projected():
                enter(others[1], self._tables or 2)
                race()
        if self._earlier:
            leader = tunings[0]
            # Those tables do best in the earlier subsampling, which need not be the leader's.
            for form in self._forms:
                enter(form, 2, earlier=self._earlier)
            if self._codes_rounding(leader):
                likeliest = min(tunings[: len(self._forms)], key=lambda tuning: tuning.score.error)
                enter(likeliest.form, tables_at(first.mode, 100), _ROUNDING_EXCHANGE / 2)
            race()
        if not self._tables and channels > 1 and tunings[0].score.size < _SMALL_FILE:
            enter(tunings[0].form, 1)
        race()
        return tunings

    def _may_beat(self, tuning: Tuning, best: Best) -> bool:
        if not tuning.steps.is_free and self._codes_rounding(tuning):
            return True  # so near to lossless, the first rounds say little about the last
        return tuning.projected(_TO_LEARN) < best.goal.cost(best.score)

    def _codes_rounding(self, tuning: Tuning) -> bool:
        """Whether it may spend bits on an earlier decoder's rounding, which adds to the error."""
        return bool(self._earlier) and tuning.exchange < _ROUNDING_EXCHANGE

    def _refine(self, tuning: Tuning) -> None:
        tuning.choose_script()
        tuning.round()
        for _ in range(_MOST_ROUNDS):
            tuning.round(settled=True)
            if tuning.is_near and not tuning.is_improving:
                break

    def _extend(self, tuning: Tuning) -> None:
        """From the sample to the whole picture."""
        tuning.start(self._whole)
        for done in range(1, _MOST_WHOLE_ROUNDS + 1):
            tuning.round(settled=True)
            if done > 1 and tuning.is_near:
                break
