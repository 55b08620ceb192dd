"""From a batch's coefficients to its pixels. cu/reconstruct.h has the arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass

from dctcodec.arrays import Array, address
from dctcodec.backends import Kernel, Queue
from dctcodec.codec.layout import Blocks
from dctcodec.structs import Struct, constant, enumeration

INVERSE_DCT = Kernel("reconstruct", "inverse_dct_blocks", "ImageBatch")
PLANES_TO_PIXELS = Kernel("reconstruct", "planes_to_pixels", "ImageBatch")

_SPACES = enumeration("ColourSpace")
PICTURE_SPACES = {mode: _SPACES[mode.lower()] for mode in ("YCbCr", "RGB", "CMYK")}
PICTURE_SPACES["L"] = _SPACES["grey"]
FILE_SPACES = {**PICTURE_SPACES, "CMYK": _SPACES["inverted_cmyk"], "YCCK": _SPACES["ycck"]}
CHANNELS = {"L": 1, "RGB": 3, "YCbCr": 3, "CMYK": 4}

_JOB = Struct("ImageJob")
_TILE_BLOCKS = constant("IDCT_TILE_BLOCKS")
_TILE_WIDTH, _TILE_HEIGHT = constant("PIXEL_TILE_WIDTH"), constant("PIXEL_TILE_HEIGHT")


@dataclass(slots=True)
class Rendering:
    """How one frame's coefficients become pixels."""

    steps: bytes  # 64 uint16 for each component
    coded: str  # the file's mode
    wanted: str
    scale: int


def reconstruct(
    queue: Queue, blocks: Blocks, renderings: Sequence[Rendering], targets: Sequence[Array]
) -> None:
    """Fills the targets, which are HWC arrays with any strides."""
    jobs, pack = [], _JOB.pack_in_order
    block_tiles = pixel_tiles = 0
    each = zip(blocks.frames, blocks.counts, renderings, targets, strict=True)
    for frame, count, how, target in each:
        form = FILE_SPACES[how.coded], PICTURE_SPACES[how.wanted], 8 // how.scale, frame, how.steps
        jobs.append(pack(address(target), *target.strides, block_tiles, pixel_tiles, *form))
        height, width, _ = target.shape
        block_tiles += -(-count // _TILE_BLOCKS)
        pixel_tiles += -(-width // _TILE_WIDTH) * -(-height // _TILE_HEIGHT)
    planes = queue.scratch(64 * sum(blocks.counts))
    batch = INVERSE_DCT.parameters.pack_in_order(
        queue.upload(b"".join(jobs)), blocks.address, planes, len(jobs)
    )
    queue.run(INVERSE_DCT, block_tiles, batch)
    queue.run(PLANES_TO_PIXELS, pixel_tiles, batch)
