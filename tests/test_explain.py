"""What goes into the teaching page, and the command that writes it."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
from command import PHOTO, pillow_jpeg, run, save
from pictures import assert_same, exif_with, picture, pillow_decode, pillow_encode, random_case
from PIL import Image
from reference_scan import read_blocks

import dctcodec as dc
from dctcodec.explain.subject import choose_subject
from dctcodec.explain.symbols import NO_SYMBOL, coded_planes

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def assert_blocks_are_found(trip):
    planes, expected = coded_planes(trip), read_blocks(trip.data)
    assert sum(plane.bits.size for plane in planes) == len(expected)
    for (place, *at), block in expected.items():
        plane = planes[place]
        assert (plane.starts[*at], plane.bits[*at]) == (block.start, len(block.bits))
        first, *rest = plane.symbols[*at].tolist()
        codes = [plane.dc_codes[first], *(plane.ac_codes[s] for s in rest if s != NO_SYMBOL)]
        assert all(bits.startswith(code) for bits, code in zip(block.symbols, codes, strict=True))


@pytest.mark.parametrize("seed", range(40))
def test_every_block_is_where_a_decoder_finds_it(seed):
    pixels, options = random_case(seed, longest=70)
    assert_blocks_are_found(
        dc.roundtrip(pixels, options["quality"], options["subsampling"], optimize=seed % 3 == 0)
    )


@pytest.mark.parametrize("rank", [15, 16, 17, 32, 33, 48, 49, 62, 63])
def test_long_runs_of_zeros(rank):
    keep = dc.unzigzag(np.arange(64) == rank)
    assert_blocks_are_found(dc.roundtrip(picture("noise", 20, 20), 95, keep=keep))


def test_both_backends_make_the_same_page(to_device):
    pixels = picture(width=20, height=9)
    assert dc.explain(to_device(pixels), backend="cuda") == dc.explain(pixels, backend="cpu")


def test_the_least_compressible_picture_makes_under_10_mb():
    noise = 255 * np.random.default_rng(0).integers(0, 2, (480, 480, 3), np.uint8)
    assert len(dc.explain(noise, backend="cpu").html.encode()) < 10_000_000


@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_upright(orientation):
    data = save("turned.jpg", exif=exif_with(orientation))
    with Image.open("turned.jpg") as image:
        for given in data, "turned.jpg", image:
            assert_same(choose_subject(given, None, None, None).pixels, pillow_decode(data))


def test_cmyk_becomes_rgb():
    Path("ink.jpg").write_bytes(data := pillow_encode(picture(channels=4), "CMYK"))
    assert_same(choose_subject("ink.jpg", None, None, None).pixels, pillow_decode(data))


def test_a_large_picture_is_cropped_and_a_large_region_is_shrunk():
    pixels = picture(width=600, height=200)
    middle = choose_subject(pixels, None, None, None)
    assert_same(middle.pixels, pixels[:, 160:416])
    assert "600x200" in middle.note and "160,0,416,200." in middle.note
    assert_same(choose_subject(pixels, (3, 5, 40, 50), None, None).pixels, pixels[5:50, 3:40])
    assert "shrunk to 256x85" in choose_subject(pixels, (0, 0, 600, 200), None, None).note
    assert choose_subject(pixels[:, :256], None, None, None).note == ""


@pytest.mark.parametrize(
    ("region", "error"),
    [
        ((0, 0, 84, 8), ValueError),
        ((8, 0, 8, 8), ValueError),
        ((-1, 0, 8, 8), ValueError),
        ((0, 0, 8), TypeError),
        ((0, 0, 8.5, 8), TypeError),
    ],
)
def test_wrong_regions(region, error):
    with pytest.raises(error, match="left, top, right, bottom"):
        dc.explain(picture(), region)


def test_a_page_is_saved_once_and_shown_in_a_frame():
    page = dc.explain(PHOTO, backend="cpu")
    page.save("page.html")
    with pytest.raises(FileExistsError):
        page.save("page.html")
    assert Path("page.html").read_text("utf-8") == page.html
    assert html.unescape(re.search('srcdoc="([^"]*)"', page._repr_html_())[1]) == page.html


def test_the_command_replaces_a_page_only_with_force():
    save("photo.png")
    run("explain -o page.html --backend cpu")
    assert "--force" in run("explain photo.png -o page.html", status=1).stderr
    assert "astronaut.png" in Path("page.html").read_text("utf-8")
    result = run("explain photo.png -o page.html --force --region 0,8,32,40 --backend cpu")
    assert "region 0,8,32,40" in result.stderr
    expected = dc.explain("photo.png", (0, 8, 32, 40), backend="cpu")
    assert Path("page.html").read_text("utf-8") == expected.html


def test_the_command_in_a_pipe():
    result = run("explain - -o - --backend cpu", input=pillow_jpeg())
    assert result.stdout.startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("missing.png -o page.html", 1, "missing.png"),
        ("text.png -o page.html", 1, "text.png: this is not an image"),
        ("moving.gif -o page.html", 1, "moving.gif: this has 2 frames"),
        ("cut.jpg -o page.html", 1, "truncated"),
        ("clear.png -o page.html", 1, "--background"),
        ("-o page.html --region 0,0,300,10", 1, "256x256"),
        ("-o nowhere/page.html", 1, "no folder nowhere"),
        ("clear.png -o clear.png --force", 2, ".html"),
    ],
)
def test_the_command_says_what_is_wrong(line, status, message):
    Path("text.png").write_text("not a picture")
    Path("cut.jpg").write_bytes(pillow_jpeg()[:900])
    save("moving.gif", save_all=True, append_images=[PHOTO.rotate(9)])
    save("clear.png", Image.new("RGBA", (8, 8)))
    assert message in run(f"explain {line}", status=status).stderr
    assert not Path("page.html").exists()
