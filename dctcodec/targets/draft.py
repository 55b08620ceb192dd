"""A picture's coefficients while they are being chosen. cu/aim.h and cu/trellis.h do the work."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from dctcodec.arrays import address
from dctcodec.backends import Kernel, Queue
from dctcodec.codec.analyse import analyse
from dctcodec.codec.layout import BLOCK_BYTES
from dctcodec.structs import constant
from dctcodec.targets.forms import Factors, Form, Script, counting_recipe
from dctcodec.targets.prices import BIT
from dctcodec.targets.subject import Subject, copy_blocks

AIM_ONE = 1 << constant("AIM_BITS")
DC_VALUES = constant("DC_VALUES")
STEP_FIT = np.dtype([("drift", "i8", 64), ("energy", "i8", 64), ("repeats", "u4", DC_VALUES)])

_AIM_BLOCKS = Kernel("aim", "aim_blocks", "Aiming")
_CHOOSE_AC, _CHOOSE_DC = (Kernel("trellis", name, "Trellis") for name in ("choose_ac", "choose_dc"))
_AIM_TILE, _AC_TILE = constant("AIM_TILE_BLOCKS"), constant("TRELLIS_TILE_BLOCKS")
_DC_TILE = _AC_TILE * constant("DC_STRETCH")
_RUN_REACH = constant("RUN_REACH")
_GAIN_ONE = 1 << constant("GAIN_BITS")
_WEIGHT_ONE = (BIT << constant("WEIGHT_BITS")) // AIM_ONE**2


@cache
def filter_gains(factors: Factors) -> NDArray[np.float64]:
    """How much the decoder's upsampling multiplies the energy of each frequency."""
    waves = np.cos(np.outer(np.arange(8), np.arange(0.5, 8)) * np.pi / 8)
    spread = [np.convolve(np.kron(wave, [1, 0]), [0.25, 0.75, 0.75, 0.25]) for wave in waves]
    doubled = (np.square(spread).sum(1) / np.square(waves).sum(1)).round(4)
    across, down = (doubled if factor == 2 else np.ones(8) for factor in factors)
    return np.outer(down, across).ravel()


class Draft:
    """Levels, and the aims that they are chosen for. `steps` has a row for each component."""

    def __init__(self, subject: Subject, form: Form, steps: NDArray[np.uint16]) -> None:
        """It starts as the standard encoder would."""
        self._subject, self._form = subject, form
        recipe = form.recipe(tuple(map(bytes, steps)), progressive=False)
        self.blocks = analyse(subject.queue, [subject.pixels], [subject.mode], [recipe])
        self._aims = subject.queue.scratch(self.blocks.counts[0] * BLOCK_BYTES)
        self._residuals, layout = subject.residuals(), recipe.layout
        mcus = self.blocks.counts[0] // layout.mcu_blocks
        self._luma_blocks = mcus * layout.mcu_width * layout.mcu_height // 64
        self.block_counts = [self._luma_blocks] + [mcus] * (len(steps) - 1)
        self._empty_pitch = self._luma_blocks + _RUN_REACH
        size = len(steps) * self._empty_pitch + _RUN_REACH
        self._empty_blocks = [subject.queue.zeros(size) + _RUN_REACH for _ in range(2)]
        gains = filter_gains(form.sampling[0])
        self._inverse_gains = subject.queue.upload(
            bytes(np.rint(_GAIN_ONE / gains).astype(np.int16))
        )
        subject.queue.wait()

    def compare(self, queue: Queue, steps: NDArray[np.uint16]) -> NDArray[np.uint64]:
        """The squared error, after `wait`."""
        coded = self._form.mode
        return self._subject.compare(queue, self.blocks, coded, bytes(steps), self._residuals)

    def save(self, queue: Queue) -> int:
        """The address of a copy of the levels, which lasts as long as the queue."""
        copy = queue.scratch(self.blocks.counts[0] * BLOCK_BYTES)
        copy_blocks(queue, self.blocks.address, copy, range(self.blocks.counts[0]))
        queue.wait()
        return copy

    def restore(self, queue: Queue, saved: int, blocks: range) -> None:
        copy_blocks(queue, saved, self.blocks.address, blocks)

    def aim(self, queue: Queue, steps: NDArray[np.uint16]) -> None:
        """Corrects the aims of the first `len(steps)` components, after a comparison."""
        self._empty_blocks.reverse()  # not in `choose`, so that tries with one aim are alike
        aiming = _AIM_BLOCKS.parameters.pack(
            coefficients=self.blocks.address,
            aims=self._aims,
            steps=queue.upload(bytes(steps)),
            inverse_gains=self._inverse_gains,
            residuals=self._residuals,
            frame=self.blocks.frames[0],
            components=len(steps),
        )
        queue.run(_AIM_BLOCKS, len(steps) * -(-self._luma_blocks // _AIM_TILE), aiming)

    def choose(
        self,
        queue: Queue,
        steps: NDArray[np.uint16],
        weights: NDArray[np.float64],
        script: Script,
        prices: bytes,
    ) -> NDArray[np.void]:
        """Chooses the levels of the first `len(steps)` components.

        `weights` are the bits that a unit of squared error is worth. The result has a StepFit for
        each component after `wait`.
        """
        count = len(steps)
        quantisers = np.empty((count, 2, 64), np.uint32)
        quantisers[:, 0] = np.minimum(weights * _WEIGHT_ONE + 1, 1 << 31)
        quantisers[:, 1] = steps
        shapes = b"".join(scan.shape for scan in counting_recipe(self._form, script).layout.scans)
        inputs = queue.upload(bytes(quantisers) + shapes + prices)
        fits = queue.temporary((count,), STEP_FIT)
        trellis = _CHOOSE_AC.parameters.pack(
            aims=self._aims,
            coefficients=self.blocks.address,
            quantisers=inputs,
            scans=inputs + quantisers.nbytes,
            prices=inputs + quantisers.nbytes + len(shapes),
            fits=queue.clear(address(fits), fits.nbytes),
            were_empty=self._empty_blocks[0],
            are_empty=self._empty_blocks[1],
            empty_pitch=self._empty_pitch,
            frame=self.blocks.frames[0],
            scan_count=len(script),
            components=count,
        )
        queue.run(_CHOOSE_AC, count * -(-self._luma_blocks // _AC_TILE), trellis)
        queue.run(_CHOOSE_DC, count * -(-self._luma_blocks // _DC_TILE), trellis)
        return queue.download(fits)
