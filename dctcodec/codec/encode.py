"""Encoding: from pixels to files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from dctcodec.arrays import Array, DeviceArray, as_array, is_array, on_device
from dctcodec.backends import choose
from dctcodec.checks import one_of
from dctcodec.codec.analyse import analyse
from dctcodec.codec.batches import Pipeline, Work, without_frames
from dctcodec.codec.costs import gpu_saves
from dctcodec.codec.entropy_encode import FileWriter, Outgoing
from dctcodec.codec.images import Colour, read_image
from dctcodec.codec.recipe import as_factors, as_tables, recipe_for
from dctcodec.errors import LimitError, TargetError
from dctcodec.jpeg import write
from dctcodec.jpeg.exif import rewrite_exif, stated_orientation
from dctcodec.jpeg.frame import LONGEST_SIDE
from dctcodec.jpeg.metadata import NO_METADATA, Metadata, given_fields
from dctcodec.jpeg.tables import as_quality
from dctcodec.ops import decimate
from dctcodec.targets.goals import check_targets, goal_for

MODES = None, "L", "RGB", "YCbCr", "CMYK", "LA", "RGBA"

_AT_REST = (tuple, list, np.ndarray, DeviceArray, Sequence)  # the last is slow to test for


def encode(
    image: Any,
    quality: int | None = None,
    subsampling: str | int | None = None,
    optimize: bool = False,
    progressive: bool | None = None,
    mode: str | None = None,
    qtables: Any = None,
    restart_marker_blocks: int = 0,
    restart_marker_rows: int = 0,
    keep_rgb: bool = False,
    exif: Any = None,
    icc_profile: bytes | None = None,
    xmp: bytes | str | None = None,
    dpi: tuple[float, float] | float | None = None,
    comment: bytes | str | None = None,
    background: Colour | None = None,
    target_psnr: float | None = None,
    target_bytes: int | None = None,
    layout: str = "HWC",
    backend: str = "auto",
    metadata: str = "appearance",
) -> bytes:
    """An image as a JPEG file: the same bytes as Pillow's `save` gives with the same options.

    `image` is a NumPy or GPU array, a Pillow image or a path. `mode` names an array's colour space
    if that is "YCbCr" or "CMYK". `background` is the colour behind transparent pixels.
    `metadata` says what a Pillow image or a path passes on: "appearance", which is its ICC profile
    and its orientation, "all" or "none".

    `target_psnr` asks for the smallest file that has at least that many decibels, and
    `target_bytes` for the best PSNR in at most that many bytes. The encoder then chooses whichever
    of `qtables`, `subsampling` and `progressive` are not given. It raises TargetError if no file
    will do.
    """
    options = locals()
    del options["image"]
    return _Encoder(**options).pipeline().one(image)


def encode_batch(images: Iterable[Any], on_error: str = "raise", **options: Any) -> list[Any]:
    """`encode` of each image, in order. `on_error="return"` puts an exception in its slot."""
    images = _as_batch(images, options.get("layout"))
    return _Encoder(**options).pipeline(images).batch(images, on_error)


def encode_iter(
    images: Iterable[Any], on_error: str = "raise", *, batch_size: int = 16, **options: Any
) -> Iterator[Any]:
    """Like `encode_batch`, for endless input: it takes `batch_size` images at a time."""
    images = _as_batch(images, options.get("layout"))
    return _Encoder(**options).pipeline(images).stream(images, on_error, batch_size)


def _as_batch(images: Any, layout: str | None) -> Any:
    """An array is a stack of images, unless it can only be meant as one."""
    if not is_array(images):
        return images
    stack = as_array(images)
    channel_axes = (0, 2) if layout == "CHW" else (2,)
    has_channels = stack.ndim == 3 and any(stack.shape[i] in (1, 3, 4) for i in channel_axes)
    if stack.ndim == 2 or has_channels:
        raise TypeError(f"a batch is a list of images, not one image of shape {stack.shape}")
    return stack


class _Picture(NamedTuple):
    pixels: int
    array: Array
    mode: str
    file: Outgoing


@cache
def _plain_start(mode: str) -> bytes:
    return write.start_of_image(NO_METADATA.segments(mode))


@dataclass(slots=True)
class _Encoder:
    quality: int | None = None
    subsampling: str | int | None = None
    optimize: bool = False
    progressive: bool | None = None
    mode: str | None = None
    qtables: Any = None
    restart_marker_blocks: int = 0
    restart_marker_rows: int = 0
    keep_rgb: bool = False
    exif: Any = None
    icc_profile: bytes | None = None
    xmp: bytes | str | None = None
    dpi: tuple[float, float] | float | None = None
    comment: bytes | str | None = None
    background: Colour | None = None
    target_psnr: float | None = None
    target_bytes: int | None = None
    layout: str = "HWC"
    backend: str = "auto"
    metadata: str = "appearance"
    _choices: tuple[Any, ...] = field(init=False)
    _given: dict[str, Any] = field(init=False)

    def __post_init__(self) -> None:
        one_of("mode", self.mode, MODES)
        one_of("layout", self.layout, ("HWC", "CHW"))
        one_of("metadata", self.metadata, ("appearance", "all", "none"))
        self._given = given_fields(self.exif, self.icc_profile, self.xmp, self.dpi, self.comment)
        self._choices = (
            None if self.quality is None else as_quality(self.quality),
            self.subsampling,
            None if self.qtables is None else as_tables(self.qtables),
            bool(self.keep_rgb),
            bool(self.optimize),
            bool(self.progressive),
            self.restart_marker_blocks,
            self.restart_marker_rows,
        )
        recipe_for("L", *self._choices)  # wrong options are the call's fault, and not an image's

    def pipeline(self, images: Iterable[Any] = ()) -> Pipeline[_Picture, bytes]:
        plan = self._plan if isinstance(images, _AT_REST) else self._plan_a_copy
        if self.target_psnr is None and self.target_bytes is None:
            return Pipeline(plan, self._encode)
        check_targets(self.target_psnr, self.target_bytes, self.quality)
        return Pipeline(plan, self._search)

    def _plan_a_copy(self, image: Any, index: int) -> _Picture:
        """A capture loop may refill one buffer for each frame that it yields."""
        array = (picture := self._plan(image, index)).array
        copy = array.copy("K") if isinstance(array, np.ndarray) else decimate(array, 1, 1)
        return picture._replace(array=copy)

    def _plan(self, image: Any, index: int) -> _Picture:
        array, mode, found = read_image(
            image, self.mode, self.layout, self.background, self.backend, self.metadata == "all"
        )
        height, width, _ = array.shape
        if not width * height:
            raise ValueError(f"the image is empty: it has {width}x{height} pixels")
        if width > LONGEST_SIDE or height > LONGEST_SIDE:
            raise LimitError(
                f"the image is {width}x{height}, and a side is at most {LONGEST_SIDE:,}"
            )
        recipe = recipe_for(mode, *self._choices)
        plain = found is NO_METADATA and not self._given
        start = _plain_start(recipe.mode) if plain else self._start(found, recipe.mode)
        return _Picture(width * height, array, mode, Outgoing(recipe, width, height, start))

    def _start(self, found: Metadata, mode: str) -> bytes:
        if mode == "RGB" and self.dpi:
            raise ValueError("dpi cannot go with keep_rgb: its JFIF segment would mean YCbCr")
        if self.icc_profile:  # first, since it outranks a camera's mark of Adobe RGB
            found = replace(found, icc_profile=self._given["icc_profile"])
        kept = {"all": found, "appearance": found.appearance(), "none": NO_METADATA}[self.metadata]
        merged = kept.fitted(mode).replaced(self._given)
        if merged.orientation < kept.orientation and not stated_orientation(merged.exif):
            merged = replace(merged, exif=rewrite_exif(merged.exif or b"", kept.orientation))
        return write.start_of_image(merged.segments(mode))

    def _encode(self, pictures: list[_Picture]) -> Work[bytes]:
        pixels, arrays, modes, files = zip(*pictures, strict=True)
        with choose(self.backend, on_device(*arrays), gpu_saves(sum(pixels))).queue() as queue:
            blocks = analyse(queue, queue.read_all(arrays), modes, [file.recipe for file in files])
            writer = FileWriter(queue, blocks, files)
            if queue.is_wide:
                yield None
            results = writer.finish()
        yield [*results]

    def _search(self, pictures: list[_Picture]) -> Work[bytes]:
        from dctcodec.targets.forms import Freedom
        from dctcodec.targets.search import PASSES, search

        progressive = None if self.progressive is None else bool(self.progressive)
        freedom = Freedom(self.qtables is None, as_factors(self.subsampling) is None, progressive)
        results: list[bytes | Exception] = []
        for pixels, array, mode, file in pictures:
            backend = choose(self.backend, on_device(array), PASSES * gpu_saves(pixels))
            goal = goal_for(self.target_psnr, self.target_bytes, array.size)
            try:
                results.append(search(backend, array, mode, file, freedom, goal))
            except TargetError as error:
                results.append(without_frames(error))
        yield results
