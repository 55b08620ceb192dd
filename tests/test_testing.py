"""dctcodec.testing without pytest's machinery: what it reads as pictures and as baselines."""

import io
import json
import math
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

import dctcodec as dc
from dctcodec.testing import assert_psnr
from dctcodec.testing.baselines import BaselineError, load

PATH = Path(__file__).parent.parent / "images/chelsea.png"
PHOTO = np.asarray(Image.open(PATH))
GREY = PHOTO[..., 1]


def saved(pixels, format, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, **options)
    return file


def assert_measures(a, b, expected, **options):
    assert_psnr(a, b, at_least=expected - 1e-6, **options)
    with pytest.raises(AssertionError, match=f"PSNR {expected:.3f} dB"):
        assert_psnr(a, b, at_least=expected + 1e-6, **options)


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "GIF"])
def test_a_result_is_read_as_pillow_reads_it(format, tmp_path):
    file, path = saved(PHOTO, format), tmp_path / "résultat 1"
    data = file.getvalue()
    path.write_bytes(data)
    pixels = np.asarray(Image.open(path).convert("RGB"))
    for result in data, memoryview(data), file, path, str(path), Image.open(path), pixels:
        assert_measures(PATH, result, peak_signal_noise_ratio(PHOTO, pixels))


def test_an_open_file_is_read_whole_and_left_where_it_stood(tmp_path):
    with open(tmp_path / "result", "w+b") as file:
        Image.fromarray(PHOTO).save(file, "PNG")
        end = file.tell()
        assert_psnr(PHOTO, file, at_least=math.inf)
        assert file.tell() == end


def test_a_truncated_result_gets_no_advice_that_cannot_be_followed():
    with pytest.raises(dc.DecodeError, match=r"the file is truncated$"):
        assert_psnr(PHOTO, saved(PHOTO, "JPEG").getvalue()[:-500], at_least=0)


def test_pictures_that_look_the_same_are_identical():
    exif = Image.Exif()
    exif[0x0112] = 6
    clear = np.dstack([PHOTO, GREY])
    for a, b in [
        (np.rot90(PHOTO, -1), saved(PHOTO, "PNG", exif=exif)),
        (np.rot90(clear, -1), saved(clear, "PNG", exif=exif)),
        (GREY, np.dstack([GREY] * 3)),
        (GREY, saved(GREY * np.uint16(257), "PNG")),
        (PHOTO, Image.fromarray(PHOTO).convert("RGBA")),
    ]:
        assert_psnr(a, b, at_least=math.inf)


def test_deep_pictures_keep_their_precision():
    deep = GREY * np.uint16(256)
    assert_measures(saved(deep, "PNG"), saved(deep + 1, "PNG"), 20 * math.log10(65535))
    floats = (GREY / 256).astype(np.float32)
    assert_measures(saved(floats, "TIFF"), floats + 1 / 256, 20 * math.log10(256), data_range=1)


def test_alpha_counts_unless_there_is_a_background():
    clear = np.dstack([PHOTO, np.where(GREY < 100, 0, 255).astype(np.uint8)])
    opaque = np.dstack([PHOTO, np.full_like(GREY, 255)])
    on_white = np.where(clear[..., 3:], PHOTO, np.uint8(255))
    for picture in clear, saved(clear, "PNG"):
        assert_measures(picture, PHOTO, peak_signal_noise_ratio(clear, opaque))
        assert_psnr(picture, on_white, at_least=math.inf, background="white")


def test_a_bad_block_is_found_even_in_a_partial_corner():
    result = PHOTO.copy()
    result[-1, -1] ^= 128
    assert_psnr(PHOTO, result, at_least=50)
    with pytest.raises(AssertionError, match="x=448, y=296"):
        assert_psnr(PHOTO, result, at_least=50, block_at_least=30)


def test_gpu_arrays_are_read(to_device):
    assert_psnr(to_device(PHOTO), PHOTO, at_least=math.inf)


@pytest.mark.parametrize(
    ("a", "b", "at_least", "error", "message"),
    [
        (PHOTO, PHOTO, math.nan, ValueError, "not NaN"),
        (PHOTO, PHOTO[:1], 0, AssertionError, "451x300 pixels, but the result 451x1"),
        (PHOTO, PHOTO.transpose(2, 0, 1), 0, ValueError, "the result must have shape"),
        (PHOTO, PHOTO / 255, 0, TypeError, "differ in type"),
        (PHOTO / 255, PHOTO / 255, 0, ValueError, "need data_range"),
        (b"", PHOTO, 0, dc.DecodeError, "cannot read the reference"),
        (PHOTO, PATH.read_bytes()[:999], 0, dc.DecodeError, "result.*Truncated"),
        (PHOTO, "absent.png", 0, FileNotFoundError, "absent.png"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_never_passes(a, b, at_least, error, message):
    with pytest.raises(error, match=message):
        assert_psnr(a, b, at_least)


def baseline(**changes):
    entry = {"bytes": 9, "psnr": 30.5, "reference": "", "worst_block_psnr": None}
    entry |= {"worst_block_psnr_by_cell": ["  inf  9.25", "31.00 -2.50"], **changes}
    return json.dumps({"tests": {"test_it": {"#1": entry}}, "version": 1})


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"tests": {}}',
        '{"tests": {"test_it": []}, "version": 1}',
        baseline()[:-9],
        baseline().replace('"psnr"', '"psnr": 1, "psnr"'),
        baseline().replace('"psnr"', '"PSNR"'),
        baseline(psnr=math.nan),
        baseline(psnr="30.5"),
        baseline(bytes=0),
        baseline(worst_block_psnr_by_cell=[]),
        baseline(worst_block_psnr_by_cell=[30.5]),
        baseline(worst_block_psnr_by_cell=["30.5 nan"]),
        baseline(note="an update would drop this"),
    ],
)
def test_a_damaged_baseline_is_refused(text, tmp_path):
    path = tmp_path / "test_it.psnr.json"
    path.write_text(baseline())
    cells = [[math.inf, 9.25], [31, -2.5]]
    assert load(path) == {("test_it", "#1"): (30.5, math.inf, cells, 9, "")}
    path.write_text(text)
    with pytest.raises(BaselineError, match=r"test_it\.psnr\.json is damaged"):
        load(path)


@pytest.mark.parametrize("mode", ["wb", "r"])
def test_a_file_in_the_wrong_mode_is_told_the_right_one(tmp_path, mode):
    (path := tmp_path / "a.jpg").write_bytes(dc.encode(PHOTO))
    with open(path, mode) as file:
        with pytest.raises(TypeError, match=r'"w\+b"'):
            assert_psnr(PHOTO, file, at_least=0)
        with pytest.raises(TypeError, match='"rb"'):
            dc.decode(file)


@pytest.mark.parametrize(
    ("dtype", "white", "data_range"),
    [("u2", 65535, None), ("u2", 65535, 65535), ("u2", 4095, 4095), ("f4", 1, 1)],
)
def test_a_background_keeps_an_arrays_depth(dtype, white, data_range):
    options = {"data_range": data_range, "background": (255, 0, 51)}
    fifth = white / 5
    alpha = np.where(GREY < 100, 0, white)[..., None]
    clear = np.dstack([PHOTO / 255 * 4 * fifth, alpha]).astype(dtype)
    flat = np.where(alpha, clear[..., :3], (white, 0, fifth)).astype(dtype)
    assert_psnr(clear, flat, at_least=140, **options)

    opaque = np.dstack([flat, np.full_like(alpha, white)]).astype(dtype)
    assert_psnr(opaque, flat, at_least=math.inf, **options)

    veil = np.full((8, 8, 2), (0, fifth), dtype)
    seen = np.full((8, 8, 3), (4 * fifth, 0, 4 * fifth / 5))
    assert_psnr(veil, (seen if white == 1 else seen.round()).astype(dtype), 140, **options)


def test_a_deep_range_is_refused_for_files_that_are_read_at_8_bits(tmp_path):
    clear = np.dstack([PHOTO, GREY]) * np.uint16(257)
    for name, pixels in ("a.tif", clear), ("b.tif", clear // 2):
        tifffile.imwrite(tmp_path / name, pixels, photometric="rgb")
    with pytest.raises(ValueError, match="data_range is 65535, but both pictures"):
        assert_psnr(tmp_path / "a.tif", tmp_path / "b.tif", at_least=40, data_range=65535)
