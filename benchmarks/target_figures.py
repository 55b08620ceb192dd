"""Draws the figures of docs/targets.md: python -m benchmarks.target_figures"""

from pathlib import Path

import numpy as np
from PIL import Image

import dctcodec as dc
from benchmarks.pictures import IMAGES
from dctcodec.plot import rate_distortion, side_by_side

DOCS = Path(__file__).parent.parent / "docs"
CROPS = {"astronaut": (20, np.s_[70:190, 165:285]), "coffee": (50, np.s_[190:310, 330:450])}


def curves() -> None:
    plain, progressive = dc.sweep(IMAGES), dc.sweep(IMAGES, progressive=True)
    named = {
        "Pillow": plain.standard,
        "Pillow, progressive": progressive.standard,
        "target_psnr": plain.optimized,
    }
    points = {
        name: ([point.bits_per_pixel for point in curve], [point.psnr for point in curve])
        for name, curve in named.items()
    }
    rate_distortion(points).savefig(DOCS / "targets-curves.png", dpi=100)


def crops() -> None:
    shown = {}
    for name, (quality, crop) in CROPS.items():
        picture = np.asarray(Image.open(IMAGES / f"{name}.png"))
        standard = dc.encode(picture, quality, optimize=True)
        files = {
            f"Pillow, quality {quality}": standard,
            "target_bytes": dc.encode(picture, target_bytes=len(standard)),
        }
        shown[f"{name}\noriginal"] = picture[crop]
        for label, file in files.items():
            decoded = dc.decode(file)
            measures = f"{dc.psnr(picture, decoded):.1f} dB, SSIM {dc.ssim(picture, decoded):.3f}"
            shown[f"{label}: {len(file):,} B\n{measures}"] = decoded[crop]
    figure = side_by_side(shown, columns=3)
    figure.savefig(DOCS / "targets-crops.webp", dpi=130, pil_kwargs={"lossless": True})


if __name__ == "__main__":
    curves()
    crops()
