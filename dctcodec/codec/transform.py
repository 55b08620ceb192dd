"""Lossless edits: a file's blocks are moved, and its coefficients are never quantised again."""

from dataclasses import replace

import numpy as np

from dctcodec.backends import choose
from dctcodec.checks import one_of, whole_number
from dctcodec.codec.coefficients import (
    Coefficients,
    open_for_coefficients,
    read_planes,
    write_planes,
)
from dctcodec.codec.costs import gpu_saves
from dctcodec.codec.sources import MAX_PIXELS, Source
from dctcodec.jpeg.frame import LONGEST_SIDE, block_counts, mcu_factors
from dctcodec.jpeg.orientation import ORIENTATIONS, combine, inverse

type Box = tuple[int, int, int, int]

# Every turn and flip is one of EXIF's eight orientations.
_ROTATIONS = {0: 1, 90: 6, 180: 3, 270: 8}
_FLIPS = {None: 1, "horizontal": 2, "vertical": 4}
_ODD_COLUMNS, _ODD_ROWS = 0xAAAA_AAAA_AAAA_AAAA, 0xFF00_FF00_FF00_FF00


def transform(
    source: Source,
    rotate: int = 0,
    flip: str | None = None,
    crop: Box | None = None,
    orient: bool = False,
    trim: bool = False,
    grey: bool = False,
    optimize: bool = False,
    progressive: bool = False,
    strip: bool = False,
    max_pixels: int | None = MAX_PIXELS,
    backend: str = "auto",
) -> bytes:
    """A JPEG file, edited without loss as jpegtran would.

    In order: `orient` stands the picture upright, `rotate` turns it clockwise, `flip` is
    "horizontal" or "vertical", and `crop` keeps (left, top, right, bottom). `trim` drops an edge
    that cannot be moved, `grey` drops the chroma, and `strip` drops all metadata but the ICC
    profile and the orientation. A gain map or a video stays only if the picture is just recoded.
    """
    if (rotate := whole_number("rotate", rotate, -360, 360)) % 90:
        raise ValueError(f"rotate must be a multiple of 90 degrees, not {rotate}")
    asked = combine(_ROTATIONS[rotate % 360], _FLIPS[one_of("flip", flip, tuple(_FLIPS))])
    file = open_for_coefficients(source, max_pixels)
    pixels = file.jpeg.frame.width * file.jpeg.frame.height
    with choose(backend, False, gpu_saves(2 * pixels)).queue() as queue:
        picture = read_planes(queue, file, kept=False)
        metadata, stored_size = picture.metadata, (picture.width, picture.height)
        edit = combine(metadata.orientation, asked) if orient else asked
        # With this tag, a viewer shows what it showed before, turned and flipped as asked.
        tag = combine(inverse(edit), metadata.orientation, asked)

        picture, negated = _turned(_grey(picture) if grey else picture, edit, trim)
        if crop is not None:
            picture = _cropped(picture, crop)
        size = picture.width, picture.height
        if edit != 1 or size != stored_size or tag != metadata.orientation:
            metadata = metadata.alone().edited(tag, size, ORIENTATIONS[edit][0], crop is not None)
        metadata = metadata.alone().fitted(picture.mode) if grey else metadata
        picture = replace(picture, metadata=metadata.appearance() if strip else metadata)
        return write_planes(queue, picture, optimize, progressive, negated)


def _mcu_size(picture: Coefficients) -> tuple[int, int]:
    h, v = mcu_factors(picture.sampling)
    return 8 * h, 8 * v


def _grey(picture: Coefficients) -> Coefficients:
    if picture.mode not in ("L", "YCbCr") or picture.sampling[0] != mcu_factors(picture.sampling):
        raise ValueError(f"this {picture.mode} file has no full-size luma: decode it with mode='L'")
    planes, qtables = picture.planes[:1], picture.qtables[:1]
    return replace(picture, planes=planes, qtables=qtables, sampling=((1, 1),), mode="L")


def _turned(picture: Coefficients, edit: int, trim: bool) -> tuple[Coefficients, int]:
    """Views of the planes, and the coefficients to negate: mirroring negates odd frequencies."""
    transposed, mirror_x, mirror_y = ORIENTATIONS[edit]
    mcu_width, mcu_height = _mcu_size(picture)
    width = _mirrorable("width", picture.width, mcu_width, trim) if mirror_x else picture.width
    height = _mirrorable("height", picture.height, mcu_height, trim) if mirror_y else picture.height
    picture = _cropped(picture, (0, 0, width, height))
    planes = [p[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1] for p in picture.planes]
    if not transposed:
        return replace(picture, planes=planes), mirror_x * _ODD_COLUMNS ^ mirror_y * _ODD_ROWS
    picture = replace(
        picture,
        width=height,
        height=width,
        planes=[plane.transpose(1, 0, 3, 2) for plane in planes],
        qtables=[np.transpose(table) for table in picture.qtables],
        sampling=tuple((v, h) for h, v in picture.sampling),
    )
    return picture, mirror_x * _ODD_ROWS ^ mirror_y * _ODD_COLUMNS


def _mirrorable(name: str, length: int, unit: int, trim: bool) -> int:
    """A partial MCU can only be at the right or the bottom."""
    if length < unit:
        raise ValueError(
            f"the {name}, {length}, is less than one MCU of {unit}, and cannot be mirrored"
        )
    if length % unit and not trim:
        raise ValueError(
            f"the edit would be imperfect: the {name}, {length}, is not a multiple of {unit} "
            f"(trim=True drops the last {length % unit} pixels)"
        )
    return length - length % unit


def _cropped(picture: Coefficients, box: Box) -> Coefficients:
    if np.shape(box) != (4,):
        raise ValueError(f"crop must be (left, top, right, bottom), not {box!r}")
    left, top, right, bottom = (whole_number("crop", side, 0, LONGEST_SIDE) for side in box)
    if not (left < right <= picture.width and top < bottom <= picture.height):
        size = f"{picture.width}x{picture.height}"
        raise ValueError(f"crop {tuple(box)} is empty, or is not within the {size} picture")
    mcu_width, mcu_height = _mcu_size(picture)
    x, y = left // mcu_width, top // mcu_height
    if (left, top) != (x * mcu_width, y * mcu_height):
        raise ValueError(
            f"a lossless crop starts on the {mcu_width}x{mcu_height} grid: the nearest box that "
            f"holds this one is {(x * mcu_width, y * mcu_height, right, bottom)}"
        )
    counts = block_counts(right - left, bottom - top, picture.sampling)
    each = zip(picture.planes, picture.sampling, counts, strict=True)
    planes = [
        p[y * v : y * v + rows, x * h : x * h + columns] for p, (h, v), (rows, columns) in each
    ]
    return replace(picture, width=right - left, height=bottom - top, planes=planes)
