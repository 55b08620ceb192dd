"""What is done to each file: encoding, decoding or a lossless edit."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dctcodec.codec.decode import decode, decode_batch
from dctcodec.codec.encode import encode_batch
from dctcodec.codec.images import Pixels, decoded_mode, read_image
from dctcodec.codec.transform import transform
from dctcodec.folders.formats import FORMATS, save
from dctcodec.folders.pictures import Picture
from dctcodec.jpeg.frame import Jpeg
from dctcodec.jpeg.metadata import Metadata, orientation_of
from dctcodec.measures import psnr
from dctcodec.ops import resize
from dctcodec.ops.images import Size, as_size
from dctcodec.walk import IMAGE_SUFFIXES, JPEG_SUFFIXES


class Converted(NamedTuple):
    data: bytes
    psnr: float | None = None


class _Call(NamedTuple):
    input: Any
    keywords: dict[str, Any]


@dataclass(frozen=True)
class Job(ABC):
    """`keywords` go to the function that has the job's name."""

    keywords: Mapping[str, Any] = field(default_factory=dict)
    reads: ClassVar[frozenset[str]] = JPEG_SUFFIXES

    @property
    def writes(self) -> str:
        return ".jpg"

    @property
    def backend(self) -> str:
        return str(self.keywords.get("backend", "auto"))

    @property
    def strips(self) -> bool:
        """Whether it was asked to drop what a file holds besides its picture."""
        return bool(self.keywords.get("strip"))

    def pixels_held(self, picture: Picture) -> int:
        """How many pixels a picture keeps in memory until its batch is done."""
        return picture.pixels

    @abstractmethod
    def convert(self, pictures: Sequence[Picture]) -> Iterator[Converted | Exception]:
        """The new file, or the error, for each picture in turn."""


@dataclass(frozen=True)
class Transform(Job):
    def convert(self, pictures: Sequence[Picture]) -> Iterator[Converted | Exception]:
        return (_attempt(self._transform, picture.data) for picture in pictures)

    def _transform(self, data: bytes) -> Converted:
        return Converted(transform(data, **self.keywords))


@dataclass(frozen=True)
class Decode(Job):
    """Writes the lossless format that `suffix` names. `strip` drops EXIF, XMP and comments."""

    suffix: str = ".png"
    strip: bool = False

    def __post_init__(self) -> None:
        if self.suffix not in FORMATS:
            raise ValueError(f"suffix must be one of {', '.join(FORMATS)}, not {self.suffix!r}")
        if self.keywords.get("layout", "HWC") != "HWC":
            raise ValueError("a job writes picture files, so it takes no layout")
        decode_batch([], **self.keywords)  # wrong options fail once, and not for each file

    @property
    def writes(self) -> str:
        return self.suffix

    def convert(self, pictures: Sequence[Picture]) -> Iterator[Converted | Exception]:
        calls = [_Call(picture.data, {}) for picture in pictures]
        decoded = _batched(decode_batch, calls, self.keywords)
        for pixels, picture in zip(decoded, pictures, strict=True):
            yield _attempt(self._save, pixels, picture)

    def _save(self, pixels: Any, picture: Picture) -> Converted:
        assert isinstance(picture.content, Jpeg)
        mode = self.keywords.get("mode") or ("L" if pixels.ndim == 2 else "RGB")
        size = pixels.shape[1::-1]
        metadata = Metadata.read(picture.content.segments)
        stored = metadata.orientation
        tag = 1 if self.keywords.get("orient", True) else stored
        if tag != stored or size != picture.size:
            metadata = metadata.edited(tag, size, tag < 5 <= stored, cropped=False)
        metadata = metadata.appearance() if self.strip else metadata
        return Converted(save(pixels, mode, self.suffix, metadata))


@dataclass(frozen=True)
class Encode(Job):
    """Shrinks pictures that are larger than `fit`, and with `psnr` measures the encoding's loss."""

    fit: Size | None = None
    psnr: bool = False
    strip: bool = False
    reads = IMAGE_SUFFIXES

    def __post_init__(self) -> None:
        if self.fit is not None:
            as_size(self.fit)
        encode_batch([], **self.keywords)  # wrong options fail once, and not for each file

    @property
    def strips(self) -> bool:
        return self.strip

    def pixels_held(self, picture: Picture) -> int:
        if self.fit and isinstance(picture.content, Jpeg):
            return min(picture.pixels, self.fit[0] * self.fit[1])
        return picture.pixels

    def convert(self, pictures: Sequence[Picture]) -> Iterator[Converted | Exception]:
        started = [_attempt(self._start_shrinking, picture) for picture in pictures]
        images = _batched(decode_batch, started, {"orient": False, "backend": self.backend})
        calls = [_attempt(self._encoding, *each) for each in zip(images, pictures, strict=True)]
        keywords = {"metadata": "appearance" if self.strip else "all", **self.keywords}
        for file, call in zip(_batched(encode_batch, calls, keywords), calls, strict=True):
            yield _attempt(self._measure, file, call)

    def _start_shrinking(self, picture: Picture) -> _Call | Pixels | None:
        """The call that decodes a JPEG small, or another image's small pixels. None if it fits."""
        content, box = picture.content, self.fit
        if not box:
            return None
        if isinstance(content, Jpeg):
            size = _fitted(picture.size, orientation_of(content.segments), box)
            mode = decoded_mode(content, self.keywords.get("mode"))
            return _Call(picture.data, {"size": size, "mode": mode}) if size else None
        array, mode, metadata = self._read(content)
        if not (size := _fitted(picture.size, metadata.orientation, box)):
            return None
        return Pixels(resize(array, size, "antialias", backend=self.backend), mode, metadata)

    def _encoding(self, small: Any, picture: Picture) -> _Call:
        content = picture.content
        if small is None:
            return _Call(picture.path if isinstance(content, Jpeg) else content, {})
        if isinstance(content, Jpeg):
            mode = decoded_mode(content, self.keywords.get("mode"))
            small = Pixels(np.atleast_3d(small), mode, Metadata.read(content.segments))
        array, mode, metadata = small
        size = array.shape[1::-1]
        metadata = metadata.edited(metadata.orientation, size, transposed=False, cropped=False)
        return _Call(Pixels(array, mode, replace(metadata, others=())), {})

    def _measure(self, file: bytes, call: _Call) -> Converted:
        if not self.psnr:
            return Converted(file)
        before, mode, _ = self._read(call.input)
        after = np.atleast_3d(decode(file, mode, orient=False, backend=self.backend))
        return Converted(file, psnr(before, after, backend=self.backend))

    def _read(self, image: Any) -> Pixels:
        mode, background = map(self.keywords.get, ("mode", "background"))
        return read_image(image, mode, "HWC", background, self.backend)


def _fitted(size: Size, orientation: int, box: Size) -> Size | None:
    """The stored size at which a picture, shown upright, just fits. None if it fits as it is."""
    (width, height), (across, down) = size, box[::-1] if orientation > 4 else box
    scale = max(width / across, height / down)
    return (max(round(width / scale), 1), max(round(height / scale), 1)) if scale > 1 else None


def _batched(
    function: Callable[..., list[Any]], items: Sequence[Any], keywords: Mapping[str, Any]
) -> list[Any]:
    """The items, with each call replaced by its result. Calls that are alike share a batch."""
    results = list(items)
    alike = defaultdict(list)
    for index, item in enumerate(items):
        if isinstance(item, _Call):
            alike[tuple(item.keywords.items())].append(index)
    for own, indices in alike.items():
        inputs = [items[index].input for index in indices]
        done = _attempt(function, inputs, "return", **{**dict(own), **keywords})
        for place, index in enumerate(indices):
            results[index] = done if isinstance(done, Exception) else done[place]
    return results


def _attempt[Result](
    function: Callable[..., Result], value: Any, /, *more: Any, **keywords: Any
) -> Result | Exception:
    """The function's result or its error. A value that is already an error stays one."""
    if isinstance(value, Exception):
        return value
    try:
        return function(value, *more, **keywords)
    except Exception as error:  # Pillow raises errors of every kind
        return error
