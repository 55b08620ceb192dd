"""Encoding to a PSNR or a size. Pillow decodes and measures every result."""

import csv
import io
import math
import re

import numpy as np
import pytest
from pictures import IMAGES, KINDS, picture, pillow_decode, pillow_encode
from PIL import Image, JpegImagePlugin

import dctcodec as dc
from dctcodec.structs import Struct
from dctcodec.targets.clues import Clues
from dctcodec.targets.draft import STEP_FIT
from dctcodec.targets.roots import Tracker
from dctcodec.targets.tuning import Tuning

PHOTO = np.asarray(Image.open(IMAGES / "coffee.png"))[60:316, 150:406]
SMALL = PHOTO[80:141, 60:143]


@pytest.fixture(autouse=True)
def cpu_by_default(monkeypatch):
    """Left to itself, "auto" would give the long tests to an emulated GPU."""
    monkeypatch.setenv("DCTCODEC_BACKEND", "cpu")


def psnr(pixels, file, mode=None):
    error = np.square(pillow_decode(file, mode) - pixels.astype(float)).mean()
    return 10 * math.log10(255**2 / error) if error else math.inf


def pillow_curve(pixels):
    """The size and PSNR of everything that Pillow can write with its own tables."""
    for quality in range(1, 101):
        for subsampling in range(3 if pixels.ndim == 3 else 1):
            options = {"quality": quality, "subsampling": subsampling, "optimize": True}
            files = [pillow_encode(pixels, progressive=each, **options) for each in (False, True)]
            yield min(map(len, files)), psnr(pixels, files[0])


@pytest.mark.parametrize("target", [28, 33.3, 39, 45])
def test_psnr_is_met_closely(target, backend):
    file = dc.encode(PHOTO, target_psnr=target, backend=backend)
    assert target <= psnr(PHOTO, file) <= target + 0.05


@pytest.mark.parametrize("target", [3000, 9000, 30_000])
def test_size_is_met_closely_with_metadata(target, backend):
    file = dc.encode(PHOTO, target_bytes=target, comment="x" * 700, backend=backend)
    assert 0.98 * target <= len(file) <= target
    assert Image.open(io.BytesIO(file)).info["comment"] == b"x" * 700


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_never_worse_than_pillow(kind, channels):
    pixels = picture(kind, 120, 90, channels)
    curve = list(pillow_curve(pixels))
    for target in 25, 35, 42:
        file = dc.encode(pixels, target_psnr=target)
        assert psnr(pixels, file) >= target
        assert len(file) <= min(size for size, reached in curve if reached >= target)


def test_a_photo_beats_pillow_by_far():
    curve = list(pillow_curve(PHOTO))
    smallest = min(size for size, reached in curve if reached >= 36)
    assert len(dc.encode(PHOTO, target_psnr=36)) < 0.75 * smallest
    sharpest = max(reached for size, reached in curve if size <= 10_000)
    assert psnr(PHOTO, dc.encode(PHOTO, target_bytes=10_000)) > sharpest + 1.5


@pytest.mark.parametrize("quality", [30, 75, 88])
def test_a_decoded_jpeg_needs_no_more_than_its_own_tables(quality):
    pixels = pillow_decode(pillow_encode(PHOTO, quality=quality))
    again = pillow_encode(pixels, quality=quality, progressive=True)
    target = dc.psnr(pixels, pillow_decode(again))
    assert len(dc.encode(pixels, target_psnr=target)) <= len(again)


@pytest.mark.parametrize("crop", [0, 8])
@pytest.mark.parametrize("quality", [30, 50, 75])
def test_more_room_does_not_make_a_decoded_jpeg_worse(quality, crop):
    file = pillow_encode(PHOTO, quality=quality, optimize=True)
    pixels = pillow_decode(file)[crop:, crop:]
    budgets = [int(share * len(file)) for share in (0.9, 1, 1.1, 1.25, 1.5, 2, 3, 5)]
    reached = [psnr(pixels, dc.encode(pixels, target_bytes=budget)) for budget in budgets]
    assert (reached >= np.maximum.accumulate(reached) - 0.3).all()


@pytest.mark.parametrize("quality", [60, 92, "web_low", "web_medium"])
def test_a_decoded_jpeg_gains_from_its_steps_short_of_the_cliff(quality, monkeypatch):
    pixels = pillow_decode(pillow_encode(PHOTO, quality=quality))
    file = dc.encode(pixels, target_psnr=44)
    assert 44 <= psnr(pixels, file) <= 44.05
    monkeypatch.setattr("dctcodec.targets.search.find_clues", lambda *_: Clues((), None, False))
    assert len(file) < 0.97 * len(dc.encode(pixels, target_psnr=44))


@pytest.mark.parametrize("quality", [15, 20, 30, 50])
def test_a_decoded_jpeg_meets_its_target_closely(quality):
    pixels = pillow_decode(pillow_encode(PHOTO, quality=quality))
    for target in range(36, 46):
        assert target <= psnr(pixels, dc.encode(pixels, target_psnr=target)) <= target + 0.05


def test_levels_that_change_at_once_are_spliced(backend, monkeypatch):
    pixels = pillow_decode(pillow_encode(PHOTO, quality=20))
    spliced = dc.encode(pixels, target_psnr=45, backend=backend)
    assert spliced == dc.encode(pixels, target_psnr=45, backend="cpu")
    monkeypatch.setattr(Tuning, "_splice", lambda *_: None)
    assert 45 <= psnr(pixels, spliced) < psnr(pixels, dc.encode(pixels, target_psnr=45))


def test_more_room_does_not_make_fixed_tables_worse():
    options = {"qtables": [[90] * 64] * 2, "subsampling": "4:2:0"}
    plain = pillow_encode(PHOTO, **options)
    tight, loose = (dc.encode(PHOTO, target_bytes=n * len(plain), **options) for n in (1, 10))
    assert psnr(PHOTO, loose) > psnr(PHOTO, tight) - 0.05


@pytest.mark.parametrize(("name", "quality", "subsampling"), [("19", 20, 1), ("15", 10, 2)])
def test_a_coarse_jpeg_is_never_worse_than_pillow(name, quality, subsampling, corpus):
    photo = np.asarray(Image.open(corpus / f"photos/kodim{name}.png"))[96:352, 192:448]
    pixels = pillow_decode(pillow_encode(photo, quality=quality, subsampling=subsampling))
    curve = list(pillow_curve(pixels))
    for target in 38, 40, 42, 44:
        file = dc.encode(pixels, target_psnr=target)
        assert psnr(pixels, file) >= target
        assert len(file) <= min(size for size, reached in curve if reached >= target)


def test_the_neighbours_of_an_earlier_quality_are_candidates(corpus, monkeypatch):
    monkeypatch.setattr(Tuning, "close", lambda *_: None)  # which leaves only Pillow's files
    photo = np.asarray(Image.open(corpus / "photos/kodim19.png"))[96:352, 192:448]
    pixels = pillow_decode(pillow_encode(photo, quality=20, subsampling=1))
    neighbour = pillow_encode(pixels, quality=19, subsampling=1, optimize=True)
    assert len(dc.encode(pixels, target_psnr=42)) <= len(neighbour)


def test_room_beyond_the_earlier_tables_does_no_harm(corpus):
    photo = np.asarray(Image.open(corpus / "photos/kodim08.png"))[5:291, 186:469]
    whole = pillow_decode(pillow_encode(photo, quality=50))
    for pixels in whole, whole[8:, 8:]:
        tight, loose = (dc.encode(pixels, target_bytes=size) for size in (15_273, 17_356))
        assert psnr(pixels, loose) > psnr(pixels, tight) - 0.1


@pytest.mark.parametrize("subsampling", [0, 1])
def test_the_earlier_subsampling_is_tried_with_the_earlier_tables(subsampling, corpus):
    photo = np.asarray(Image.open(corpus / "photos/kodim13.png"))[64:448, 64:448]
    earlier = pillow_encode(photo, quality=90, subsampling=subsampling)
    pixels, size = pillow_decode(earlier), len(earlier) * 84 // 100
    told = dc.encode(pixels, target_bytes=size, subsampling=subsampling)
    assert psnr(pixels, dc.encode(pixels, target_bytes=size)) > psnr(pixels, told) - 0.2


@pytest.mark.parametrize("restarts", [{"restart_marker_rows": 1}, {"restart_marker_blocks": 4}])
def test_restart_markers_count_against_many_scans(restarts):
    free, baseline = (
        dc.encode(PHOTO, target_psnr=36, progressive=each, **restarts) for each in (None, False)
    )
    assert len(free) < 1.01 * len(baseline)


def test_a_tracker_settles_at_a_cliff():
    tracker = Tracker(3, -5, 15)
    for _ in range(12):
        tracker.see(-9 if tracker.x < 6.5 else 3)
        tracker.move(0.8)
    assert tracker.x == pytest.approx(6.5, abs=0.2)


@pytest.mark.parametrize("size", [(1, 1), (2, 9), (9, 2), (17, 16), (300, 5), (5, 300)])
@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_any_size(size, subsampling):
    pixels = picture("photo", *size)
    assert psnr(pixels, dc.encode(pixels, subsampling=subsampling, target_psnr=30)) >= 30


CASES = {
    "colour": (SMALL, {}),
    "decoded": (pillow_decode(pillow_encode(SMALL, quality=40)), {}),
    "grey": (SMALL[:, :, 1], {}),
    "strided": (SMALL[::-1, ::2, ::-1], {}),
    "4:2:2": (SMALL, {"subsampling": "4:2:2"}),
    "4:2:0 baseline": (SMALL, {"subsampling": "4:2:0", "progressive": False}),
    "progressive restarts": (SMALL, {"progressive": True, "restart_marker_blocks": 5}),
    "RGB": (SMALL, {"keep_rgb": True}),
    "YCbCr": (SMALL, {"mode": "YCbCr"}),
    "CMYK": (picture(channels=4), {"mode": "CMYK"}),
    "noise": (picture("noise", 50, 40), {}),
    "overshoot": (picture("sparse") & picture("stripes"), {}),
}


@pytest.mark.parametrize("case", CASES)
def test_kinds_of_picture_and_file(case):
    pixels, options = CASES[case]
    file = dc.encode(pixels, target_psnr=33, **options)
    assert psnr(pixels, file, options.get("mode")) >= 33
    assert len(dc.encode(pixels, target_bytes=len(file), **options)) <= len(file)


@pytest.mark.parametrize("target", [{"target_psnr": 33}, {"target_bytes": 1500}], ids=str)
@pytest.mark.parametrize("case", CASES)
def test_backends_give_the_same_bytes(case, target, cuda):
    pixels, options = CASES[case]
    expected = dc.encode(pixels, backend="cpu", **options, **target)
    assert dc.encode(pixels, backend="cuda", **options, **target) == expected


def test_threads_do_not_change_the_bytes():
    try:
        files = {dc.set_threads(n) or dc.encode(PHOTO, target_psnr=35) for n in (1, 2, 5)}
    finally:
        dc.set_threads()
    assert len(files) == 1


def test_a_large_picture_is_tuned_on_a_sample(backend, to_backend):
    pixels = picture("photo", 1203, 1501)
    file = dc.encode(to_backend(pixels), target_psnr=37, backend=backend)
    assert 37 <= psnr(pixels, file) <= 37.05
    assert file == dc.encode(pixels, target_psnr=37, backend="cpu")
    assert 98_000 <= len(dc.encode(pixels, target_bytes=100_000, backend=backend)) <= 100_000


def test_detail_that_the_sample_misses_is_still_kept():
    pixels = np.full((2400, 800, 3), 120, np.uint8)
    pixels[:32] = picture("noise", 800, 32)
    assert psnr(pixels, dc.encode(pixels, target_psnr=50)) >= 50


def test_what_the_caller_fixes_stays():
    tables = [[7] * 64, [9] * 64, [11] * 64]
    file = dc.encode(PHOTO, subsampling="4:2:2", qtables=tables, progressive=False, target_psnr=34)
    image = Image.open(io.BytesIO(file))
    assert list(image.quantization.values()) == tables
    assert JpegImagePlugin.get_sampling(image) == 1
    assert b"\xff\xc0" in file and "progressive" not in image.info
    assert 34 <= psnr(PHOTO, file) <= 34.05
    assert dc.info(dc.encode(SMALL[:8, :8], progressive=True, target_psnr=30)).progressive


def test_huge_steps_do_not_overflow_pillows_decoder():
    white = np.full((16, 16), 255, np.uint8)
    file = dc.encode(white, qtables=[[20_000] * 64], target_bytes=1000)
    np.testing.assert_array_equal(dc.decode(file), pillow_decode(file))


def test_a_refusal_gives_a_psnr_that_can_be_had():
    with pytest.raises(dc.TargetError, match="cannot reach 80 dB") as refusal:
        dc.encode(SMALL, target_psnr=80)
    most = float(re.search(r"is ([\d.]+) dB", str(refusal.value))[1])
    assert most >= psnr(SMALL, pillow_encode(SMALL, quality=100, subsampling=0)) - 0.01
    assert psnr(SMALL, dc.encode(SMALL, target_psnr=most)) >= most


def test_a_refusal_gives_a_size_that_can_be_had():
    with pytest.raises(dc.TargetError, match="cannot fit in 100 bytes") as refusal:
        dc.encode(SMALL, target_bytes=100)
    least = int(re.search(r"takes (\d+)", str(refusal.value))[1])
    assert least <= len(pillow_encode(SMALL, quality=1, optimize=True))
    assert len(dc.encode(SMALL, target_bytes=least)) <= least


def test_loose_targets_give_the_ends_of_the_curve():
    assert len(dc.encode(SMALL, target_psnr=1)) < 300
    best = psnr(SMALL, pillow_encode(SMALL, quality=100, subsampling=0))
    assert psnr(SMALL, dc.encode(SMALL, target_bytes=10**9)) >= best


def test_batches_keep_their_order_and_their_errors(backend):
    images = [SMALL, picture("noise"), SMALL[:, :, 0]]
    options = {"target_psnr": 33, "subsampling": "4:2:0", "backend": backend}
    first, refused, last = dc.encode_batch(images, on_error="return", **options)
    assert isinstance(refused, dc.TargetError)
    assert [first, last] == [dc.encode(image, **options) for image in images[::2]]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"target_psnr": 38, "target_bytes": 9000}, ValueError, "not both"),
        ({"target_psnr": 38, "quality": 80}, ValueError, "not both"),
        ({"target_bytes": 9000, "quality": 80}, ValueError, "not both"),
        ({"target_psnr": math.nan}, ValueError, "positive and finite"),
        ({"target_psnr": math.inf}, ValueError, "positive and finite"),
        ({"target_psnr": 0}, ValueError, "positive and finite"),
        ({"target_psnr": "38"}, TypeError, "decibels"),
        ({"target_bytes": 0}, ValueError, "target_bytes"),
        ({"target_bytes": "50KB"}, TypeError, "whole number"),
    ],
)
def test_wrong_targets(options, error, message):
    with pytest.raises(error, match=message):
        dc.encode_batch([], **options)


def test_step_fit_has_the_layout_of_its_struct():
    offsets = {name: offset for name, (_, offset) in STEP_FIT.fields.items()}
    assert (offsets, STEP_FIT.itemsize) == (Struct("StepFit").offsets, Struct("StepFit").size)


def test_smaller_than_mozjpeg_on_the_corpus(corpus):
    with open(corpus / "photos/peer-sizes.tsv") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    ratios = []
    for row in rows:
        pixels, target = (
            np.asarray(Image.open(corpus / "photos" / row["photo"])),
            int(row["psnr_db"]),
        )
        file = dc.encode(pixels, target_psnr=target)
        assert target <= psnr(pixels, file) <= target + 0.05
        ratios.append(len(file) / int(row["mozjpeg_tune_psnr"]))
    assert max(ratios) < 1
    assert np.exp(np.log(ratios).mean()) <= 0.907
