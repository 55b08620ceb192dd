"""From a batch's pixels to its coefficients. cu/analyse.h has the arithmetic."""

from collections.abc import Sequence

from dctcodec.arrays import Array, address
from dctcodec.backends import Kernel, Queue
from dctcodec.codec.layout import BLOCK_BYTES, Blocks
from dctcodec.codec.recipe import Recipe
from dctcodec.codec.reconstruct import FILE_SPACES, PICTURE_SPACES
from dctcodec.structs import Struct, constant

FORWARD_DCT = Kernel("analyse", "forward_dct_blocks", "PictureBatch")

_JOB = Struct("PictureJob")
_TILE_COLUMNS = constant("DCT_TILE_COLUMNS")


def analyse(
    queue: Queue, pictures: Sequence[Array], modes: Sequence[str], recipes: Sequence[Recipe]
) -> Blocks:
    """The pictures are HWC arrays in the queue's memory, with any strides."""
    jobs, frames, counts = [], [], []
    total = tiles = 0
    for picture, mode, recipe in zip(pictures, modes, recipes, strict=True):
        height, width, _ = picture.shape
        layout = recipe.layout
        frame, count = layout.frame(total, width, height)
        form = PICTURE_SPACES[mode], FILE_SPACES[recipe.mode], frame, recipe.steps
        jobs.append(_JOB.pack_in_order(address(picture), *picture.strides, tiles, *form))
        frames.append(frame)
        counts.append(count)
        total += count
        tiles += -(-count // layout.mcu_blocks * layout.mcu_width // (8 * _TILE_COLUMNS))
    coefficients = queue.scratch(total * BLOCK_BYTES)
    batch = FORWARD_DCT.parameters.pack_in_order(
        queue.upload(b"".join(jobs)), coefficients, len(jobs)
    )
    queue.run(FORWARD_DCT, tiles, batch)
    return Blocks(coefficients, frames, counts)
