"""Decoding: from files to pixels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dctcodec.arrays import Array, DeviceArray, as_array
from dctcodec.backends import Queue, choose
from dctcodec.checks import one_of
from dctcodec.codec.batches import Pipeline, Work
from dctcodec.codec.canvas import Canvas, Hwc, as_stored
from dctcodec.codec.costs import gpu_saves
from dctcodec.codec.entropy_decode import BlockReader
from dctcodec.codec.layout import Blocks
from dctcodec.codec.rare_kinds import decode_with_pillow
from dctcodec.codec.reconstruct import CHANNELS, Rendering, reconstruct
from dctcodec.codec.sources import MAX_PIXELS, Opened, Source, open_jpeg
from dctcodec.errors import LimitError
from dctcodec.jpeg.metadata import orientation_of
from dctcodec.jpeg.orientation import ORIENTATIONS
from dctcodec.ops.images import as_size
from dctcodec.ops.resampling import antialias_all
from dctcodec.ops.separable import Margins


def decode(
    source: Source,
    mode: str | None = None,
    orient: bool = True,
    scale: int = 1,
    size: tuple[int, int] | None = None,
    partial: bool = False,
    max_pixels: int | None = MAX_PIXELS,
    layout: str = "HWC",
    output: str = "numpy",
    backend: str = "auto",
) -> Any:
    """A JPEG file's pixels, the same as Pillow's: (H, W) for a grey file, else (H, W, 3) RGB.

    `source` is bytes, a path or a binary file. `mode` asks for "L", "RGB", "YCbCr" or "CMYK".
    `orient` applies the EXIF orientation. `scale` divides the size by 2, 4 or 8, and `size`
    resizes to (width, height). `partial` returns what can be recovered from a damaged file.
    `layout="CHW"` puts the channels first, and `output="cuda"` leaves the result on the GPU.
    """
    decoder = _Decoder(mode, orient, scale, size, partial, max_pixels, layout, output, backend)
    return decoder.pipeline().one(source)


def decode_batch(
    sources: Iterable[Source], on_error: str = "raise", *, out: Any = None, **options: Any
) -> list[Any]:
    """`decode` of each source, in order. `on_error="return"` puts an exception in its slot.

    With `size`, the pictures can go into `out`: one uint8 array, NHWC or NCHW as `layout` says.
    """
    decoder = _Decoder(**options, out=None if out is None else as_array(out))
    return decoder.pipeline().batch(sources, on_error)


def decode_iter(
    sources: Iterable[Source], on_error: str = "raise", *, batch_size: int = 64, **options: Any
) -> Iterator[Any]:
    """Like `decode_batch`, for endless input: it takes `batch_size` sources at a time."""
    return _Decoder(**options, out=None).pipeline().stream(sources, on_error, batch_size)


@dataclass(slots=True)
class _Picture:
    pixels: int
    file: Opened
    rendering: Rendering
    orientation: int
    shape: Hwc  # scaled and upright
    from_pillow: Array | None
    destination: Array | None  # its part of `out`

    def margins(self) -> Margins:
        """What scaling adds to the upright picture by rounding its size up."""
        frame, scale = self.file.jpeg.frame, self.rendering.scale
        if frame.process == "lossless":  # it has no blocks, and is resized to fill its shape
            return 0, 0
        transposed, mirror_x, mirror_y = ORIENTATIONS[self.orientation]
        x = -frame.width % scale / (-scale if mirror_x else scale)
        y = -frame.height % scale / (-scale if mirror_y else scale)
        return (y, x) if transposed else (x, y)


@dataclass(slots=True)
class _Decoder:
    mode: str | None = None
    orient: bool = True
    scale: int = 1
    size: tuple[int, int] | None = None
    partial: bool = False
    max_pixels: int | None = MAX_PIXELS
    layout: str = "HWC"
    output: str = "numpy"
    backend: str = "auto"
    out: Array | None = None

    def __post_init__(self) -> None:
        one_of("mode", self.mode, (None, *CHANNELS))
        self.scale = int(one_of("scale", self.scale, (1, 2, 4, 8)))
        one_of("layout", self.layout, ("HWC", "CHW"))
        one_of("output", self.output, ("numpy", "cuda"))
        if self.size is not None:
            self.size = width, height = as_size(self.size)
            if self.max_pixels is not None and width * height > self.max_pixels:
                raise LimitError(f"size {self.size} is past max_pixels, {self.max_pixels:,}")
        if self.out is not None:
            self._adopt(self.out)

    def _adopt(self, out: Array) -> None:
        if self.size is None:
            raise ValueError("out needs size=(width, height), so that every picture fits")
        if out.dtype != np.uint8 or out.ndim != 4:
            raise TypeError(f"out must be uint8 with 4 axes, not {out.dtype} with {out.ndim}")
        if out.readonly if isinstance(out, DeviceArray) else not out.flags.writeable:
            raise ValueError("out is read-only")
        channels = out.shape[3 if self.layout == "HWC" else 1]
        self.mode = self.mode or {1: "L", 4: "CMYK"}.get(channels, "RGB")
        shape = *self.size[::-1], CHANNELS[self.mode]
        shape = shape if self.layout == "HWC" else (shape[2], *shape[:2])
        if out.shape[1:] != shape:
            raise ValueError(f"out holds arrays of shape {out.shape[1:]}, and these are {shape}")
        if self.output == "cuda" and not isinstance(out, DeviceArray):
            raise ValueError('output="cuda" needs an out that is on the GPU')
        self.output = "cuda" if isinstance(out, DeviceArray) else "numpy"

    def pipeline(self) -> Pipeline[_Picture, Array]:
        return Pipeline(self._plan, self._decode)

    def _plan(self, source: Source, index: int) -> _Picture:
        file = open_jpeg(source, self.max_pixels, self.partial)
        jpeg = file.jpeg
        width, height = jpeg.frame.width, jpeg.frame.height
        orientation = orientation_of(jpeg.segments) if self.orient else 1
        if orientation > 4:
            width, height = height, width
        scale, mode = self.scale, self.mode or ("L" if jpeg.mode == "L" else "RGB")
        if self.size and scale == 1:
            room = min(width // self.size[0], height // self.size[1])
            scale = next(divisor for divisor in (8, 4, 2, 1) if divisor <= max(room, 1))
        if self.out is not None and index >= len(self.out):
            raise ValueError(f"out has room for only {len(self.out)} pictures")
        pixels = max(width * height, len(jpeg.data) // 4)  # a video may follow a small picture
        return _Picture(
            pixels + (self.size[0] * self.size[1] if self.size else 0),
            file,
            Rendering(b"".join(jpeg.steps), jpeg.mode, mode, scale),
            orientation,
            (-(-height // scale), -(-width // scale), CHANNELS[mode]),
            decode_with_pillow(file, mode, scale, self.partial) if file.for_pillow else None,
            None if self.out is None else self.out[index],
        )

    def _decode(self, pictures: list[_Picture]) -> Work[Array]:
        on_gpu, planar = self.output == "cuda", self.layout == "CHW"
        saves = gpu_saves(sum([picture.pixels for picture in pictures]))
        with choose(self.backend, on_gpu, saves).queue() as queue:
            files = {i: p.file for i, p in enumerate(pictures) if p.from_pillow is None}
            reader = BlockReader(queue, files)
            shapes = [picture.shape for picture in pictures]
            canvas = Canvas(queue, shapes, planar and not self.size, on_gpu and not self.size)
            stored = [
                shown if picture.orientation == 1 else as_stored(shown, picture.orientation)
                for picture, shown in zip(pictures, canvas.pictures, strict=True)
            ]

            def paint(blocks: Blocks, places: Sequence[int]) -> None:
                renderings = [pictures[place].rendering for place in places]
                reconstruct(queue, blocks, renderings, [stored[place] for place in places])

            for group in reader.groups:
                paint(*group)
            if len(files) < len(pictures):
                rare = [i for i in range(len(pictures)) if i not in files]
                decoded = queue.read_all([np.asarray(pictures[i].from_pillow) for i in rare])
                antialias_all(queue, decoded, [stored[i] for i in rare])  # mostly a plain copy
            results = self._deliver(queue, pictures, canvas)
            if queue.is_wide:
                yield None
            if recovered := reader.finish():
                paint(*recovered)
                results = self._deliver(queue, pictures, canvas)
        if isinstance(self.out, np.ndarray):
            for place, picture in enumerate(pictures):
                assert isinstance(picture.destination, np.ndarray)
                picture.destination[...] = np.reshape(results[place], picture.destination.shape)
                results[place] = picture.destination
        outcomes: list[Array | Exception] = [*results]
        for place, error in () if self.partial else reader.errors.items():
            outcomes[place] = error
        yield outcomes

    def _deliver(self, queue: Queue, pictures: list[_Picture], canvas: Canvas) -> list[Array]:
        if not self.size:
            return canvas.results()
        margins = [picture.margins() for picture in pictures]
        if isinstance(self.out, DeviceArray):
            queue.read(self.out)  # waits for whoever may still be using it
            results = [as_array(picture.destination) for picture in pictures]
            targets = results if self.layout == "HWC" else [r.transpose(1, 2, 0) for r in results]
            antialias_all(queue, canvas.pictures, targets, margins)
            return results
        shapes = [(*self.size[::-1], picture.shape[2]) for picture in pictures]
        resized = Canvas(queue, shapes, self.layout == "CHW", self.output == "cuda")
        antialias_all(queue, canvas.pictures, resized.pictures, margins)
        return resized.results()
