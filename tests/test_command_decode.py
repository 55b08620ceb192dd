"""The command's `decode`, on single files."""

import re
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from command import (
    MAKE,
    PHOTO,
    PROFILE,
    XMP,
    camera_file,
    files_in,
    load,
    pillow_jpeg,
    run,
    save,
    upright,
)
from numpy.testing import assert_array_equal
from PIL import Image

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def test_netpbm_files_hold_what_their_suffix_says():
    save("colour.jpg"), save("grey.jpg", PHOTO.convert("L"))
    for flags in "", "--format ppm":
        assert "give --mode L" in run(f"decode colour.jpg -o out.pgm {flags}", status=1).stderr
    run("decode colour.jpg -o out.pgm --mode L")
    run("decode grey.jpg -o out.ppm")
    run("decode grey.jpg -o out.pnm")
    assert [Path(f"out.p{kind}m").read_bytes()[:2] for kind in "gpn"] == [b"P5", b"P6", b"P5"]


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "bmp", "ppm"])
def test_decode_writes_pillows_upright_pixels(backend, suffix):
    camera_file()
    run(f"decode in.jpg -o out.{suffix} --backend {backend}")
    assert_array_equal(upright(f"out.{suffix}"), upright("in.jpg"))
    if suffix in ("png", "tif", "webp"):
        assert load(f"out.{suffix}").info["icc_profile"] == PROFILE


@pytest.mark.parametrize("strip", ["", "--strip"])
@pytest.mark.parametrize("suffix", ["png", "webp"])
def test_decode_without_orienting_leaves_that_to_the_viewer(suffix, strip):
    camera_file()
    run(f"decode in.jpg -o out.{suffix} --no-orient {strip}")
    assert_array_equal(load(f"out.{suffix}"), load("in.jpg"))
    assert_array_equal(upright(f"out.{suffix}"), upright("in.jpg"))


def test_decode_keeps_metadata_unless_stripped():
    camera_file()
    run("decode in.jpg -o all.png")
    image = load("all.png")
    assert (image.getexif()[MAKE], image.info["Comment"]) == ("Acme", "Hello")
    assert image.info["xmp"] == XMP.replace(b'"6"', b'"1"')
    stripped = run("decode in.jpg -o - --strip").stdout_bytes
    assert not re.search(b"Acme|Ada|Hello", stripped)


def test_broken_exif_does_not_block_decoding():
    save("in.jpg", exif=b"Exif\0\0nonsense")
    run("decode in.jpg -o out.png")
    assert_array_equal(load("out.png"), Image.open(BytesIO(pillow_jpeg())))


def test_decode_keeps_a_profile_only_where_it_fits():
    profile = PROFILE[:16] + b"CMYK" + PROFILE[20:]
    save("in.jpg", PHOTO.convert("CMYK"), icc_profile=profile)
    run("decode in.jpg -o out.png")
    assert "icc_profile" not in load("out.png").info
    run("decode in.jpg -o out.tif --mode CMYK")
    assert load("out.tif").info["icc_profile"] == profile
    assert_array_equal(load("out.tif"), load("in.jpg"))
    assert "TIFF" in run("decode in.jpg -o cmyk.png --mode CMYK", status=1).stderr


def test_decode_scales_as_pillows_draft_mode_does():
    save("in.jpg")
    run("decode in.jpg -o out.png --scale 4 --mode L")
    (expected := load("in.jpg")).draft("L", (24, 16))
    assert_array_equal(load("out.png"), expected)


@pytest.mark.parametrize("fit", ["", "--fit 8x8"])
def test_a_comment_survives_a_trip_through_png(fit):
    save("in.jpg", comment="crème")
    run("decode in.jpg -o between.png")
    run(f"encode between.png -o out.jpg {fit}")
    assert load("out.jpg").info["comment"].decode() == "crème"


def test_a_truncated_file_needs_partial():
    Path("in.jpg").write_bytes(pillow_jpeg()[:-200])
    error = run("decode in.jpg -o out.png", status=1).stderr
    assert re.fullmatch(r"Error: in\.jpg: .*truncated.*--partial.*\n", error)
    assert files_in(".") == ["in.jpg"]
    run("decode in.jpg -o out.png --partial")
    assert_array_equal(upright("out.png")[:15], np.asarray(Image.open(BytesIO(pillow_jpeg())))[:15])
