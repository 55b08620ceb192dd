"""A file's quantised DCT coefficients, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dctcodec import _native
from dctcodec.arrays import Array, address, as_array, on_device
from dctcodec.backends import Kernel, Queue, choose
from dctcodec.checks import flag, one_of, whole_number
from dctcodec.codec.costs import gpu_saves
from dctcodec.codec.digest import digest
from dctcodec.codec.entropy_decode import BlockReader
from dctcodec.codec.entropy_encode import FileWriter, Outgoing
from dctcodec.codec.layout import BLOCK_BYTES, Blocks
from dctcodec.codec.recipe import IDENTIFIERS, as_table, recipe_from
from dctcodec.codec.sources import MAX_PIXELS, Opened, Source, open_jpeg
from dctcodec.errors import DecodeError
from dctcodec.jpeg import write
from dctcodec.jpeg.frame import LONGEST_SIDE, block_counts, mcu_factors
from dctcodec.jpeg.markers import SOF_PROGRESSIVE
from dctcodec.jpeg.metadata import NO_METADATA, Metadata
from dctcodec.jpeg.trailer import trailer_of, with_trailer
from dctcodec.structs import constant

_EXPORT = Kernel("block_planes", "export_blocks", "BlockPlane")
_IMPORT = Kernel("block_planes", "import_blocks", "BlockPlane")
_TILE_BLOCKS, _MOST = constant("PLANE_TILE_BLOCKS"), constant("MOST_COEFFICIENT")
_INT16 = np.dtype(np.int16)


@dataclass(frozen=True, eq=False)
class Coefficients:
    """A JPEG picture and its metadata. Edit the planes in place, or use `dataclasses.replace`.

    For each component, `planes` has int16 (rows, columns, 8, 8), `qtables` has the (8, 8) steps,
    and `sampling` has the factors (h, v). Within a block, horizontal frequency is the last axis.
    """

    width: int
    height: int
    planes: list[Any] = field(repr=False)
    qtables: list[NDArray[np.uint16]] = field(repr=False)
    sampling: tuple[tuple[int, int], ...]
    mode: str  # "L", "YCbCr", "RGB", "CMYK" or "YCCK"
    metadata: Metadata = field(default=NO_METADATA, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle or a copy must not give away what an edit hides, any more than a file."""
        if not (isinstance(self.metadata, Metadata) and self.metadata.origin):
            return vars(self)
        try:
            picture = _checked(self)
        except (TypeError, ValueError):  # an edit that is not finished
            now = None
        else:
            with choose("cuda" if on_device(*picture.planes) else "cpu").queue() as queue:
                now = _digest(queue, replace(picture, planes=queue.read_all(picture.planes)))
        metadata = self.metadata.checked().for_picture(now, (self.width, self.height))
        return vars(self) | {"metadata": metadata}


def read_coefficients(
    source: Source,
    partial: bool = False,
    max_pixels: int | None = MAX_PIXELS,
    output: str = "numpy",
    backend: str = "auto",
) -> Coefficients:
    """A file's coefficients, tables, sampling and metadata, on the host or, if asked, the GPU."""
    on_gpu = one_of("output", output, ("numpy", "cuda")) == "cuda"
    file = open_for_coefficients(source, max_pixels, partial)
    pixels = file.jpeg.frame.width * file.jpeg.frame.height
    with choose(backend, on_gpu, gpu_saves(pixels)).queue() as queue:
        coefficients = read_planes(queue, file, on_gpu, partial)
        if coefficients.metadata.may_hold_previews:
            metadata = coefficients.metadata.with_origin(_digest(queue, coefficients))
            coefficients = replace(coefficients, metadata=metadata)
        if not on_gpu:
            coefficients.planes[:] = map(queue.download, coefficients.planes)
    return coefficients


def write_coefficients(
    coefficients: Coefficients,
    optimize: bool = False,
    progressive: bool = False,
    backend: str = "auto",
) -> bytes:
    """A JPEG file with exactly these coefficients and tables, and their metadata.

    A changed picture loses its previews, gain map and video. Removing or replacing EXIF, XMP,
    comments or other segments also drops the last two.
    """
    checked = _checked(coefficients)
    optimize, progressive = flag("optimize", optimize), flag("progressive", progressive)
    saves = gpu_saves(checked.width * checked.height)
    with choose(backend, on_device(*checked.planes), saves).queue() as queue:
        checked.planes[:] = queue.read_all(checked.planes[:])
        now = _digest(queue, checked) if checked.metadata.origin else None
        metadata = checked.metadata.for_picture(now, (checked.width, checked.height))
        return write_planes(queue, replace(checked, metadata=metadata), optimize, progressive)


def open_for_coefficients(source: Source, max_pixels: int | None, partial: bool = False) -> Opened:
    file = open_jpeg(source, max_pixels, partial, to_end=True)
    if file.jpeg.frame.process == "lossless":
        raise DecodeError("a lossless JPEG file has no DCT coefficients")
    if file.jpeg.frame.marker > SOF_PROGRESSIVE:
        raise DecodeError("the coefficients of arithmetic-coded files cannot be read")
    return file


def read_planes(queue: Queue, file: Opened, kept: bool, partial: bool = False) -> Coefficients:
    """The planes are in the queue's memory, and outlive it if they are `kept`."""
    jpeg, frame = file.jpeg, file.jpeg.frame
    shapes = block_counts(frame.width, frame.height, frame.sampling)
    planes = [(queue.empty if kept else queue.temporary)((*s, 8, 8), _INT16) for s in shapes]
    reader = BlockReader(queue, {0: file})
    blocks, _ = reader.finish() or reader.groups[0]
    _move(queue, _EXPORT, blocks, planes)
    if reader.errors and not partial:
        raise reader.errors[0]
    qtables = [np.frombuffer(steps, np.uint16).reshape(8, 8).copy() for steps in jpeg.steps]
    # Nothing follows a picture whose end was not found.
    metadata = (Metadata.read if jpeg.cut_short else Metadata.stated)(jpeg.segments)
    if trailer := trailer_of(jpeg):
        metadata = replace(metadata, trailer=trailer)
    return Coefficients(
        frame.width, frame.height, planes, qtables, frame.sampling, jpeg.mode, metadata
    )


def write_planes(
    queue: Queue, picture: Coefficients, optimize: bool, progressive: bool, negated: int = 0
) -> bytes:
    """The planes are in the queue's memory. `negated` has a bit for each coefficient to negate."""
    steps = tuple(table.tobytes() for table in picture.qtables)
    recipe = recipe_from(picture.mode, picture.sampling, steps, bool(optimize), bool(progressive))
    start = write.start_of_image(picture.metadata.segments(picture.mode))
    frame, count = recipe.layout.frame(0, picture.width, picture.height)
    blocks = Blocks(queue.scratch(count * BLOCK_BYTES), [frame], [count])
    out_of_range = queue.mailbox(1)
    out_of_range.fill(0)
    _move(queue, _IMPORT, blocks, picture.planes, _native.address(out_of_range), negated)
    writer = FileWriter(queue, blocks, [Outgoing(recipe, picture.width, picture.height, start)])
    (data,) = writer.finish()
    if out_of_range[0]:
        for place, plane in enumerate(picture.planes):
            _check_range(place, np.asarray(plane))
    trailer = picture.metadata.trailer
    return with_trailer(data, len(start), trailer) if trailer else data


def _digest(queue: Queue, picture: Coefficients) -> bytes:
    """The planes are in the queue's memory."""
    frame = f"{picture.width} {picture.height} {picture.sampling} {picture.mode}"
    return digest(queue, frame.encode() + np.array(picture.qtables).tobytes(), picture.planes)


def _move(
    queue: Queue,
    kernel: Kernel,
    blocks: Blocks,
    planes: Sequence[Array],
    out_of_range: int = 0,
    negated: int = 0,
) -> None:
    for place, plane in enumerate(planes):
        array = address(plane), *plane.strides
        job = blocks.address, *array, out_of_range, negated, place, blocks.frames[0]
        with_fillers = (plane.shape[0] + 3) * (plane.shape[1] + 3)
        queue.run(kernel, -(-with_fillers // _TILE_BLOCKS), kernel.parameters.pack_in_order(*job))


def _checked(given: Coefficients) -> Coefficients:
    if not isinstance(given, Coefficients):
        raise TypeError(f"coefficients must be a Coefficients, not {type(given).__name__}")
    if not isinstance(given.metadata, Metadata):
        kind = type(given.metadata).__name__
        raise TypeError(f"metadata must be a Metadata, not {kind}: dc.Metadata() is an empty one")
    count = len(IDENTIFIERS[one_of("mode", given.mode, tuple(IDENTIFIERS))])
    for name in "planes", "qtables", "sampling":
        if (length := len(getattr(given, name))) != count:
            raise ValueError(f"{given.mode} has {count} components, and {name} has {length}")
    width = whole_number("width", given.width, 1, LONGEST_SIDE)
    height = whole_number("height", given.height, 1, LONGEST_SIDE)
    sampling = tuple(
        (whole_number("sampling", h, 1, 4), whole_number("sampling", v, 1, 4))
        for h, v in given.sampling
    )
    most_h, most_v = mcu_factors(sampling)
    if any(most_h % h or most_v % v for h, v in sampling):
        raise ValueError(f"the factors in sampling must divide each other, and are {sampling}")
    shapes = block_counts(width, height, sampling)
    planes = [_as_plane(place, given.planes[place], shape) for place, shape in enumerate(shapes)]
    # Some files have steps of 0, which decoders accept, and nothing here divides by them.
    qtables = [as_table(table, 0, 65535) for table in given.qtables]
    metadata = given.metadata.checked()
    return Coefficients(width, height, planes, qtables, sampling, given.mode, metadata)


def _as_plane(place: int, value: Any, blocks: tuple[int, int]) -> Array:
    plane = as_array(value)
    if plane.shape != (*blocks, 8, 8):
        raise ValueError(f"planes[{place}] must have shape {(*blocks, 8, 8)}, not {plane.shape}")
    if plane.dtype == _INT16:
        return plane
    if plane.dtype.kind not in "iuf":
        raise TypeError(f"planes[{place}] must hold whole numbers, not {plane.dtype}")
    _check_range(place, values := np.asarray(plane))
    return values.astype(_INT16)


def _check_range(place: int, plane: NDArray[Any]) -> None:
    least = np.full((8, 8), -_MOST)
    least[0, 0] -= 1
    wrong = np.argwhere((plane < least) | (plane > _MOST) | (plane != np.rint(plane)))
    if len(wrong):
        index = wrong[0].tolist()
        kind = "AC" if any(index[2:]) else "DC"
        raise ValueError(
            f"planes[{place}]{index} is {plane[*index]}, and JPEG holds {kind} coefficients as "
            f"whole numbers from {least[*index[2:]]} to {_MOST}"
        )
