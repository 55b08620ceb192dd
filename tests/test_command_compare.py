"""The command's `compare`, on single files."""

import numpy as np
import pytest
from command import ORIENTATION, PHOTO, camera_file, records, run, save, upright
from PIL import Image
from skimage import metrics

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def test_compare_agrees_with_scikit_image():
    save("a.png"), save("b.jpg")
    a, b = upright("a.png"), upright("b.jpg")
    psnr = metrics.peak_signal_noise_ratio(a, b)
    ssim = metrics.structural_similarity(
        a, b, channel_axis=2, gaussian_weights=True, use_sample_covariance=False
    )
    (record,) = records(run(f"compare a.png b.jpg --json --min-psnr {psnr - 0.001}"))
    assert (record["psnr"], record["mse"]) == pytest.approx(
        (psnr, metrics.mean_squared_error(a, b))
    )
    assert record["ssim"] == pytest.approx(ssim, abs=1e-5)
    assert "below" in run(f"compare a.png b.jpg --min-psnr {psnr + 0.001}", status=1).stderr
    (record,) = records(run("encode a.png -o c.jpg --psnr --json"))
    assert record["psnr"] == pytest.approx(psnr)


def test_compare_sees_what_a_viewer_sees():
    camera_file("turned.png")
    save("upright.png", PHOTO.transpose(Image.Transpose.ROTATE_270).convert("RGBA"))
    assert "identical" in run("compare turned.png upright.png --min-psnr 99").stdout
    grey = np.asarray(PHOTO.convert("L"))
    save("palette.png", Image.fromarray(grey).convert("P"))
    save("deep.png", Image.fromarray(grey * np.uint16(257)))
    (record,) = records(run("compare palette.png deep.png --json"))
    assert (record["mse"], record["psnr"]) == (0, None)
    assert "64x96 and 96x64" in run("compare turned.png deep.png", status=1).stderr


@pytest.mark.parametrize("orientation", range(2, 9))
def test_compare_applies_every_orientation(orientation):
    (exif := Image.Exif())[ORIENTATION] = orientation
    save("tagged.png", exif=exif)
    save("upright.png", Image.fromarray(upright("tagged.png")))
    assert "identical" in run("compare tagged.png upright.png").stdout


def test_compare_keeps_all_sixteen_bits():
    for name, value in ("a.png", 1000), ("b.png", 1003):
        save(name, Image.fromarray(np.full((16, 16), value, np.uint16)))
    assert records(run("compare a.png b.png --json"))[0]["mse"] == 9
