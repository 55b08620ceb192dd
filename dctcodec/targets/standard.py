"""The standard encoder's files as rivals, so that a search never does worse than Pillow."""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from dctcodec.codec.analyse import analyse
from dctcodec.codec.layout import BLOCK_BYTES
from dctcodec.codec.recipe import Recipe, standard_tables
from dctcodec.jpeg.tables import ZIGZAG, quant_table
from dctcodec.targets.forms import FULL, Form, counting_recipe
from dctcodec.targets.goals import Best, Score
from dctcodec.targets.prices import Census
from dctcodec.targets.subject import Subject, gather

_TELLING = ZIGZAG[1:10]  # the frequencies that are seldom zero
_TELLING_BLOCKS = 1024
_MAGNITUDES = 256


def try_qualities(
    subject: Subject, form: Form, progressive: bool | None, step: float, best: Best
) -> None:
    """Bisects the qualities, from the one that rivals a flat table of this `step`.

    One that is both too large and too poor rules out all the others, and that is usually the first.
    """
    percent = 1.65 * step**1.3
    quality = round(min(max(100 - percent / 2 if percent < 100 else 5000 / percent, 1), 100))
    low, high, reach = 1, 100, max(1, min(quality // 3, (100 - quality) // 2))
    while low <= high:
        score = try_tables(subject, form, progressive, standard_tables(form.mode, quality), best)
        if score.error > best.limits.error:
            low = quality + 1
        if score.size > best.limits.size:
            high = quality - 1
        quality = min(max((low + high) // 2, quality - reach), quality + reach)
        reach *= 2


def try_tables(
    subject: Subject, form: Form, progressive: bool | None, tables: tuple[bytes, ...], best: Best
) -> Score:
    """Offers the file that Pillow would write. Its size is a lower bound, unless it was of use."""
    sequential = _recipe(form, tables, False)
    kinds = (False, True) if progressive is None else (progressive,)
    recipes = [_recipe(form, tables, kind) for kind in kinds]
    scans = sum((recipe.headers for recipe in recipes), ())
    with subject.backend.queue() as queue:
        blocks = analyse(queue, [subject.pixels], [subject.mode], [sequential])
        measured = subject.compare(queue, blocks, form.mode, sequential.steps)
        census = Census(scans, subject.writer(queue, blocks, counting_recipe(form, scans)).counts())
        error, scan_sizes = int(measured[0]), dict(zip(scans, census.sizes().tolist(), strict=True))
        overhead, sizes = subject.overhead(len(form.sampling), len(set(sequential.numbers))), []
        for recipe in recipes:
            size: float = overhead + sum(map(scan_sizes.__getitem__, recipe.headers))
            if error <= best.limits.error and size <= best.limits.size:
                size = best.offer(subject.writer(queue, blocks, recipe).finish()[0], error).size
            sizes.append(size)
    return Score(error, min(sizes))


_recipe = lru_cache(256)(Form.recipe)


def earlier_quality(subject: Subject, form: Form) -> int | None:
    """The quality of the JPEG file that the picture was decoded from, if its luma shows one.

    Those tables lose almost nothing the second time, which no search over their neighbours finds.
    """
    recipe: Recipe = _recipe(form.subsampled(FULL), standard_tables(form.mode, 100), False)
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
