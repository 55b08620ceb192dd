"""Holds the encoder's quality and size on the sample photos to test_quality.psnr.json."""

from pathlib import Path

import pytest

import dctcodec as dc

IMAGES = Path(__file__).parent.parent / "images"

every_quality = pytest.mark.parametrize("quality", [30, 75, 95])


@every_quality
@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
@pytest.mark.parametrize("photo", ["astronaut", "chelsea", "coffee"])
def test_colour(psnr_regression, photo, subsampling, quality):
    path = IMAGES / f"{photo}.png"
    psnr_regression.check(path, dc.encode(path, quality, subsampling))


@every_quality
def test_grey(psnr_regression, quality):
    path = IMAGES / "camera.png"
    psnr_regression.check(path, dc.encode(path, quality))


def test_smaller_codings(psnr_regression):
    path = IMAGES / "coffee.png"
    psnr_regression.check(path, dc.encode(path, optimize=True), "optimised")
    psnr_regression.check(path, dc.encode(path, progressive=True), "progressive")
