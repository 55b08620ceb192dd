"""Rate-distortion curves, and the command's targets."""

import math
from pathlib import Path

import numpy as np
import pytest
from command import PHOTO, load, records, run, save
from pictures import pillow_decode, pillow_encode
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

import dctcodec as dc
from dctcodec.cli.options import byte_count
from dctcodec.targets.curves import Point

pytestmark = pytest.mark.usefixtures("in_empty_folder")

PIXELS = np.asarray(PHOTO)


def curve(*pairs):
    return [Point(0, size, 0, psnr, None) for size, psnr in pairs]


def test_the_standard_curve_is_pillows(backend):
    result = dc.sweep(PIXELS, [90, 40], backend=backend)
    assert [point.quality for point in result.standard] == [40, 90]
    for standard, optimized in zip(result.standard, result.optimized, strict=True):
        file = pillow_encode(PIXELS, quality=standard.quality)
        assert standard.bytes == len(file) == round(standard.bits_per_pixel * 96 * 64 / 8)
        assert standard.psnr == pytest.approx(peak_signal_noise_ratio(PIXELS, pillow_decode(file)))
        assert standard.ssim == pytest.approx(dc.ssim(PIXELS, pillow_decode(file)), abs=1e-5)
        assert optimized.psnr >= standard.psnr and optimized.bytes < standard.bytes
    assert result.bd_rate < -20


def test_a_folder_counts_as_one_picture():
    save("in/a.png"), save("in/deep/b.png", PHOTO.convert("L"))
    Path("in/notes.txt").touch()
    parts = [dc.sweep(name, [60]).standard[0] for name in ("in/a.png", "in/deep/b.png")]
    (whole,) = dc.sweep("in", [60]).standard
    assert whole.bytes == parts[0].bytes + parts[1].bytes
    errors = [10 ** (-point.psnr / 10) for point in (whole, *parts)]
    assert errors[0] == pytest.approx((3 * errors[1] + errors[2]) / 4)


def test_pictures_may_come_from_a_glob():
    save("a.png")
    assert dc.sweep(Path().glob("*.png"), [60]).standard == dc.sweep("a.png", [60]).standard


def test_bd_rate():
    reference = curve((1000, 30), (2000, 34), (4000, 38))
    assert dc.bd_rate(reference, curve((1600, 34), (6400, 42))) == pytest.approx(-20)
    assert dc.bd_rate(reference, curve((1000, 30), (16000, 38))) == pytest.approx(100)
    with pytest.raises(ValueError, match="in common"):
        dc.bd_rate(reference, curve((9000, 40), (9900, math.inf)))
    with pytest.raises(TypeError, match=r"needs \.bytes and \.psnr"):
        dc.bd_rate(reference, [(1000, 30), (2000, 34)])


def test_wrong_sweeps():
    Path("empty").mkdir()
    with pytest.raises(ValueError, match="no image"):
        dc.sweep("empty")
    for qualities in [], [0]:
        with pytest.raises(ValueError, match="quality"):
            dc.sweep(PIXELS, qualities)
    for qualities in 50, "50,75":
        with pytest.raises(TypeError, match="qualities must be a list"):
            dc.sweep(PIXELS, qualities)
    with pytest.raises(ValueError, match="mode must be"):
        dc.sweep(PIXELS, mode="grey")
    Path("empty/bad.png").write_bytes(b"no picture")
    assert "bad.png" in run("sweep empty", status=1).stderr


@pytest.mark.parametrize("inputs", ["a.png in/{}", "in"])
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("clear.png", "transparent"),
        ("film.gif", "2 frames"),
        ("no.png", "format"),
        ("depth.tif", "float32"),
    ],
)
def test_a_bad_file_is_refused_by_name(name, cause, inputs):
    save("a.png"), save("in/a.png")
    if name == "film.gif":
        PHOTO.save("in/film.gif", save_all=True, append_images=[PHOTO.rotate(180)])
    elif name == "depth.tif":
        PHOTO.convert("F").save("in/depth.tif")
    elif name == "clear.png":
        save("in/clear.png", Image.new("RGBA", (16, 16)))
    else:
        Path("in/no.png").write_bytes(b"no picture")
    message = run(f"sweep {inputs.format(name)} --qualities 50", status=1).stderr
    assert message.count(name) == 1 and cause in message


@pytest.mark.parametrize(("side", "has_ssim"), [(10, False), (11, True)])
def test_ssim_needs_a_whole_window(side, has_ssim):
    assert (dc.sweep(PIXELS[:side], [50]).standard[0].ssim is not None) == has_ssim


def test_the_command_prints_a_table_or_json_and_plots():
    save("a.png")
    expected = dc.sweep("a.png", [50, 80])
    assert run("sweep a.png --qualities 50,80 --plot curve.png").stdout == f"{expected}\n"
    assert load("curve.png").format == "PNG"
    assert "--force" in run("sweep a.png --plot curve.png", status=1).stderr
    (record,) = records(run("sweep a.png --qualities 50,80 --json"))
    assert record["optimized"] == [point._asdict() for point in expected.optimized]
    assert record["bd_rate"] == expected.bd_rate


@pytest.mark.parametrize("force", ["", "--force"])
@pytest.mark.parametrize("source", ["in/k.png", "in/../in/k.png", "in", "link.png", "links"])
def test_the_plot_never_replaces_an_input(source, force):
    original = save("in/k.png")
    Path("link.png").symlink_to("in/k.png")
    Path("links").mkdir()
    Path("links/a.png").symlink_to("../in/k.png")
    errors = run(f"sweep {source} --plot in/k.png {force}", status=1).stderr
    assert "would replace an input, in/k.png" in errors and "--force" not in errors
    assert Path("in/k.png").read_bytes() == original


@pytest.mark.parametrize("plot", ["curve.png", "in/curve.svg", "in/.curve.png"])
def test_a_plot_that_is_no_input_can_be_replaced(plot):
    save("in/k.png")
    Path(plot).write_bytes(b"old")
    run(f"sweep in --qualities 50,80 --plot {plot} --force")
    assert Path(plot).read_bytes() != b"old"


def test_a_tiny_exact_picture_has_no_ssim_and_no_bd_rate():
    save("flat.png", PHOTO.convert("L").resize((4, 4)).point(lambda _: 128))
    (record,) = records(run("sweep flat.png --qualities 50,90 --json"))
    assert (
        record["bd_rate"] is record["standard"][0]["psnr"] is record["standard"][0]["ssim"] is None
    )


def test_the_command_encodes_to_a_target():
    save("in/a.png")
    run("encode in -o out --target-psnr 36.5")
    assert Path("out/a.jpg").read_bytes() == dc.encode(PIXELS, target_psnr=36.5)
    run("encode in/a.png -o a.jpg --target-bytes 1.5KB --no-progressive")
    assert Path("a.jpg").read_bytes() == dc.encode(PIXELS, target_bytes=1500, progressive=False)
    assert "can be had" in run("encode in -o tiny --target-bytes 50", status=1).stderr
    assert "--quality" in run("encode in -o both --target-psnr 30 -q 80", status=1).stderr
    run("encode in -o wrong --target-bytes lots", status=2)


def test_sizes():
    texts = "50000", "50KB", "50k", "50 KiB", "1.1MB", "7b"
    assert list(map(byte_count, texts)) == [50_000, 50_000, 50_000, 51_200, 1_100_000, 7]


def test_a_set_or_a_dictionarys_values_are_swept_as_a_list_is():
    save("a.png"), save("b.png", PHOTO.rotate(180))
    expected = dc.sweep(["a.png", "b.png"], [50])
    assert dc.sweep({"a.png", "b.png"}, [50]) == expected
    assert dc.sweep({"a": PIXELS, "b": "b.png"}.values(), [50]) == expected
