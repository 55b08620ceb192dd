"""What a file's headers say, without decoding it."""

from dataclasses import dataclass, field

import numpy as np

from dctcodec.codec.sources import Source, needs_pillow, read_source, unsupported_feature
from dctcodec.jpeg.exif import density
from dctcodec.jpeg.frame import subsampling_name
from dctcodec.jpeg.metadata import Metadata
from dctcodec.jpeg.parse import parse
from dctcodec.jpeg.tables import estimate_quality


@dataclass(frozen=True)
class ScanInfo:
    components: tuple[int, ...]  # by their places in the frame
    first: int  # the band of coefficients, in zig-zag order
    last: int
    high_bit: int
    low_bit: int
    restart_interval: int
    offset: int  # of its entropy-coded data in the file
    size: int


@dataclass(frozen=True)
class Info:
    """The width and height are as stored, before any orientation."""

    width: int
    height: int
    mode: str  # the file's colour space: "L", "YCbCr", "RGB", "CMYK" or "YCCK"
    precision: int
    process: str  # "baseline", "extended", "progressive" or "lossless"
    arithmetic: bool
    progressive: bool
    subsampling: str | None  # such as "4:2:0", if the sampling has a name
    sampling: tuple[tuple[int, int], ...]  # each component's factors, (h, v)
    qtables: tuple[tuple[int, ...], ...] = field(repr=False)  # each component's, row by row
    quality: int | None  # the Pillow quality with the nearest table
    scans: tuple[ScanInfo, ...] = field(repr=False)
    decoder: str | None  # "dctcodec", "Pillow", or None if neither can decode it
    orientation: int
    exif: bytes | None = field(repr=False)
    icc_profile: bytes | None = field(repr=False)
    xmp: bytes | None = field(repr=False)
    dpi: tuple[float, float] | None
    comments: tuple[bytes, ...]


def info(source: Source) -> Info:
    """The size, sampling, tables, scans and metadata of a JPEG file."""
    jpeg = parse(read_source(source), to_end=True)
    frame, metadata = jpeg.frame, Metadata.stated(jpeg.segments)
    qtables = tuple(tuple(np.frombuffer(steps, np.uint16).tolist()) for steps in jpeg.steps)
    scans = tuple(
        ScanInfo(s.header.components, *s.header.band, s.restart_interval, s.offset, s.size)
        for s in jpeg.scans
    )
    decoder = "Pillow" if needs_pillow(jpeg) else "dctcodec"
    lossless = frame.process == "lossless"
    return Info(
        width=frame.width,
        height=frame.height,
        mode=jpeg.mode,
        precision=frame.precision,
        process=frame.process,
        arithmetic=frame.arithmetic,
        progressive=frame.process == "progressive",
        subsampling=subsampling_name(frame.sampling),
        sampling=frame.sampling,
        qtables=() if lossless else qtables,
        quality=None if lossless else estimate_quality(np.reshape(qtables[0], (8, 8))),
        scans=scans,
        decoder=None if unsupported_feature(frame) else decoder,
        orientation=metadata.orientation,
        exif=metadata.exif,
        icc_profile=metadata.icc_profile,
        xmp=metadata.xmp,
        dpi=metadata.dpi or density(metadata.exif),
        comments=metadata.comments,
    )
