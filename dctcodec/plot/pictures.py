"""Figures of whole pictures."""

import os
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

import dctcodec as dc
from dctcodec.codec.images import read_image
from dctcodec.explain.symbols import coded_planes


def side_by_side(pictures: Mapping[str, Any], columns: int = 4) -> Figure:
    """Pillow images, or grey or RGB arrays from 0 to 255, under their titles, unsmoothed."""
    if not pictures or columns < 1:
        raise ValueError("there must be at least one picture and one column")
    columns = min(columns, len(pictures))
    rows = -(-len(pictures) // columns)
    figure = plt.figure(figsize=(2.6 * columns, 3.1 * rows), layout="compressed")
    for number, (title, picture) in enumerate(pictures.items(), 1):
        _show(figure.add_subplot(rows, columns, number), title, picture)
    return figure


def heat_maps(trip: dc.Roundtrip) -> Figure:
    """The decoded picture, and the bits and the error in each 8x8 block of it.

    A subsampled block's bits are shared evenly among the blocks that it covers.
    """
    errors = np.sqrt(dc.mse(trip.original, trip.image, by="block"))
    sampling = trip.coefficients.sampling
    y, x = np.indices(errors.shape)
    bits = np.zeros(errors.shape)
    for plane, (h, v) in zip(coded_planes(trip), sampling, strict=True):
        covering = y * v // sampling[0][1] * plane.bits.shape[1] + x * h // sampling[0][0]
        bits += (plane.bits.ravel() / np.bincount(covering.ravel()))[covering]

    figure, row = plt.subplots(1, 3, figsize=(11, 4), layout="compressed")
    _show(row[0], f"{trip.bits_per_pixel:.2f} bits per pixel, {trip.psnr:.1f} dB", trip.image)
    for axes, title, values in (row[1], "Bits", bits), (row[2], "RMS error", errors):
        image = axes.imshow(values, "viridis", vmin=0, interpolation="nearest")
        figure.colorbar(image, ax=axes, location="bottom")
        axes.set(title=f"{title} in each block", xticks=[], yticks=[])
    return figure


def _show(axes: Axes, title: str, picture: Any) -> None:
    if isinstance(picture, str | os.PathLike):
        raise TypeError("a picture is an array or a Pillow image: use dc.decode or Image.open")
    # Pillow holds plain numbers in these two modes, but opens 16-bit files in "I" too.
    if isinstance(picture, Image.Image) and (picture.format or picture.mode not in ("F", "I")):
        picture = read_image(picture, "RGB", "HWC", "white").array
    pixels = np.rint(np.asarray(picture)).clip(0, 255).astype(np.uint8)
    axes.imshow(pixels, "gray", vmin=0, vmax=255, interpolation="nearest")
    axes.set_title(title, parse_math=False, size=11)
    axes.set(xticks=[], yticks=[])
