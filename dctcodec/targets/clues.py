"""What a picture's blocks give away about the standard tables that would suit it."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dctcodec.codec.analyse import analyse
from dctcodec.codec.layout import BLOCK_BYTES
from dctcodec.jpeg.tables import ZIGZAG, quant_table
from dctcodec.targets.forms import FULL, Form, recipe_with, tables_at
from dctcodec.targets.subject import Subject, gather

_BLOCKS = 1024  # about as many as are looked at
_FEW_BLOCKS = 24
_TELLING = ZIGZAG[1:10]  # the frequencies that are seldom zero
_MAGNITUDES = 256


class Clues(NamedTuple):
    """Both mean that a quality can do far better than its neighbours, which bisection misses."""

    earlier_quality: int | None  # of a JPEG file that the picture was decoded from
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
    return Clues(_earlier_quality(luma.view(np.int16)), distinct <= _FEW_BLOCKS)


def _earlier_quality(blocks: NDArray[np.int16]) -> int | None:
    magnitudes = np.minimum(np.abs(blocks[:, _TELLING]), _MAGNITUDES - 1)
    bins = magnitudes + _MAGNITUDES * np.arange(len(_TELLING))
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
