"""The whole of JPEG's lossy pipeline, there and back, from the stages."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dctcodec.arrays import Array, as_array
from dctcodec.codec.coefficients import Coefficients, write_coefficients
from dctcodec.codec.images import Colour, read_image
from dctcodec.codec.recipe import as_tables
from dctcodec.jpeg.tables import quant_table, scale_steps
from dctcodec.measures import psnr
from dctcodec.stages.blocks import unzigzag
from dctcodec.stages.colour import (
    Subsampling,
    cell_of,
    downsample,
    rgb_to_ycbcr,
    upsample,
    ycbcr_to_rgb,
)
from dctcodec.stages.quantisation import LARGEST_STEP, dequantize, quantize
from dctcodec.stages.samples import centred_blocks, clamped_plane, copy_into, widen
from dctcodec.stages.transform import dct, idct


@dataclass(frozen=True, eq=False)
class Roundtrip:
    """A picture before and after JPEG. The arrays live where the picture did."""

    original: Array = field(repr=False)  # uint8, (H, W) or (H, W, 3)
    blocks: list[Array] = field(repr=False)  # each plane's, less 128: what the DCT is given
    coefficients: Coefficients  # quantised, with their tables
    data: bytes = field(repr=False)  # the JPEG file
    planes: list[Array] = field(repr=False)  # as decoded, in whole blocks and before upsampling
    image: Array = field(repr=False)  # what a decoder makes of the file
    psnr: float
    bits_per_pixel: float  # of the whole file


def roundtrip(
    image: Any,
    quality: int | None = None,
    subsampling: Subsampling = "4:2:0",
    *,
    qtables: Any = None,
    keep: Any = None,
    optimize: bool = False,
    background: Colour | None = None,
    backend: str = "auto",
) -> Roundtrip:
    """Takes a grey or RGB image through JPEG's stages and back, with the real codec's results.

    The options are those of `encode`, so the quality is 75 unless `qtables` is given, with one
    table for luma and one for chroma. `keep` zeroes all but the first so many coefficients in
    zig-zag order, or all but those of an 8x8 mask.

    >>> roundtrip(np.full((16, 16), 200, np.uint8), keep=1).psnr
    inf
    """
    pixels, mode, metadata = read_image(image, None, "HWC", background)
    height, width, _ = pixels.shape
    if mode not in ("L", "RGB") or not width * height:
        raise ValueError(f"roundtrip takes a grey or RGB picture, not {width}x{height} of {mode}")
    luma_table, chroma_table = _tables(quality, qtables)
    cell, kept, colour = cell_of(subsampling), _mask(keep), mode == "RGB"
    original = pixels if colour else pixels[..., 0]

    # Colour conversion and chroma subsampling.
    planes, tables = [original], [luma_table]
    if colour:
        ycbcr = rgb_to_ycbcr(original, backend=backend)
        chroma = [widen(ycbcr[..., i], 8 * cell[0], backend) for i in (1, 2)]
        planes = [ycbcr[..., 0], *(downsample(c, subsampling, backend=backend) for c in chroma)]
        tables = [luma_table, chroma_table, chroma_table]

    # Tile, DCT, quantise; dequantise, inverse DCT, untile.
    blocks, levels, decoded = [], [], []
    for plane, table in zip(planes, tables, strict=True):
        # The exact DCT is 8 times too large. A step that nothing reaches drops a frequency.
        steps = np.where(kept, 8 * table.astype(int), LARGEST_STEP)
        blocks.append(centred_blocks(plane, backend))
        spectra = dct(blocks[-1], exact=True, backend=backend)
        levels.append(quantize(spectra, steps, backend=backend))
        spectra = dequantize(levels[-1], table, backend=backend)
        decoded.append(clamped_plane(idct(spectra, exact=True, backend=backend), backend))

    # Chroma upsampling and colour conversion.
    result = decoded[0][:height, :width]
    if colour:
        copy_into(ycbcr[..., 0], result, backend)
        for i in 1, 2:
            small = decoded[i][: -(-height // cell[1]), : -(-width // cell[0])]
            large = upsample(small, subsampling, (height, width), backend=backend)
            copy_into(ycbcr[..., i], large, backend)
        result = ycbcr_to_rgb(ycbcr, backend=backend)

    # Entropy coding loses nothing, and is needed only to count the bits.
    sampling, space = ((cell, (1, 1), (1, 1)), "YCbCr") if colour else (((1, 1),), "L")
    looks = metadata.appearance().fitted(space)
    coefficients = Coefficients(width, height, levels, tables, sampling, space, looks)
    data = write_coefficients(coefficients, optimize, backend=backend)
    distortion, rate = psnr(original, result, backend=backend), 8 * len(data) / (width * height)
    return Roundtrip(original, blocks, coefficients, data, decoded, result, distortion, rate)


def _tables(quality: int | None, qtables: Any) -> list[NDArray[np.uint16]]:
    """Luma's and chroma's."""
    if qtables is None:
        return [quant_table(75 if quality is None else quality, chroma) for chroma in (False, True)]
    given = [np.frombuffer(table, np.uint16).reshape(8, 8).copy() for table in as_tables(qtables)]
    if any((table != given[1]).any() for table in given[2:]):  # a file lists chroma's twice
        raise ValueError(
            "qtables has a table for luma and one for chroma, but Cb's and Cr's differ"
        )
    return [t if quality is None else scale_steps(t, quality) for t in (given[0], given[-1])]


def _mask(keep: Any) -> NDArray[np.bool_]:
    given = np.asarray(as_array(64 if keep is None else keep))
    if given.shape == () and given.dtype.kind in "iu" and 0 <= given <= 64:
        return np.asarray(unzigzag(np.arange(64) < given, backend="cpu"))
    if given.shape != (8, 8) or not np.isin(given, (0, 1)).all():
        raise ValueError(f"keep is a count from 0 to 64 or an 8x8 mask of booleans, not {keep!r}")
    return given.astype(bool)
