"""The command's `encode`, on single files."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import (
    MAKE,
    PHOTO,
    PROFILE,
    XMP,
    camera_file,
    load,
    pillow_jpeg,
    records,
    run,
    save,
    upright,
)
from PIL import Image, ImageOps
from skimage import metrics

pytestmark = pytest.mark.usefixtures("in_empty_folder")

GUID = b"0123456789ABCDEF" * 2


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("", {}),
        (
            "-q 92 --subsampling 4:2:2 --optimize",
            {"quality": 92, "subsampling": "4:2:2", "optimize": True},
        ),
        ("--restart-marker-blocks 3", {"restart_marker_blocks": 3}),
        ("--restart-marker-rows 1 --keep-rgb", {"restart_marker_rows": 1, "keep_rgb": True}),
        ("--dpi 72x96 --comment café", {"dpi": (72, 96), "comment": "café"}),
        ("--icc-profile profile --xmp xmp", {"icc_profile": PROFILE, "xmp": XMP}),
        ("--qtables tables", {"qtables": [list(range(1, 65)), [9] * 64]}),
    ],
)
def test_encode_writes_pillows_bytes(backend, flags, keywords):
    save("in.png")
    Path("profile").write_bytes(PROFILE)
    Path("xmp").write_bytes(XMP)
    Path("tables").write_text(f"# luma 1\n{' '.join(map(str, range(1, 65)))}\n{'9, ' * 64}")
    run(f"encode in.png -o out.jpg --backend {backend} {flags}")
    assert Path("out.jpg").read_bytes() == pillow_jpeg(**keywords)


@pytest.mark.parametrize("fit", ["", "--fit 48x48"])
@pytest.mark.parametrize("source", ["in.jpg", "in.png"])
def test_encode_keeps_the_metadata_that_is_asked_for(source, fit):
    camera_file(source)
    size = (32, 48) if fit else (64, 96)
    for flags, make in [("", "Acme"), ("--strip", None)]:
        run(f"encode {source} -o out.jpg --force {fit} {flags}")
        image = load("out.jpg")
        assert (image.getexif().get(MAKE), image.info.get("icc_profile")) == (make, PROFILE)
        assert ImageOps.exif_transpose(image).size == size
        if source == "in.jpg":
            expected = (XMP, b"Hello") if make else (None, None)
            assert (image.info.get("xmp"), image.info.get("comment")) == expected


@pytest.mark.parametrize("source", ["in.jpg", "in.png"])
@pytest.mark.parametrize(("box", "size"), [("32x500", (32, 48)), ("500x24", (16, 24))])
def test_fit_bounds_the_upright_picture(backend, source, box, size):
    camera_file(source)
    run(f"encode {source} -o out.jpg --fit {box} -q 100 --subsampling 4:4:4 --backend {backend}")
    expected = Image.fromarray(upright(source)).resize(size, Image.Resampling.BILINEAR)
    assert metrics.peak_signal_noise_ratio(np.asarray(expected), upright("out.jpg")) > 27


@pytest.mark.parametrize("source", ["in.jpg", "in.tif"])
@pytest.mark.parametrize("mode", ["L", "CMYK"])
def test_fit_keeps_the_colour_space_and_measures_its_own_loss(source, mode):
    save(source, PHOTO.convert(mode))
    (record,) = records(run(f"encode {source} -o out.jpg --fit 48x48 -q 100 --psnr --json"))
    assert load("out.jpg").mode == mode
    assert record["psnr"] > 50  # what rounding alone costs


def test_fit_never_enlarges():
    save("in.png")
    run("encode in.png -o out.jpg --fit 500x500")
    assert Path("out.jpg").read_bytes() == pillow_jpeg()


@pytest.mark.parametrize("mode", ["1", "P", "I;16"])
def test_fit_averages_every_kind_of_sample(mode):
    stripes = np.tile(np.uint8([0, 255]), (64, 32))
    if mode == "I;16":
        save("in.png", Image.fromarray(stripes * np.uint16(257)))
    else:
        save("in.png", Image.fromarray(stripes).convert(mode))
    run("encode in.png -o out.jpg --fit 8x8")
    assert np.abs(upright("out.jpg")[:, 2:-2] - 127.5).max() < 1  # an edge has one colour more


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [("utf-8", ""), ("utf-8-sig", ""), ("utf-16", "not UTF-8"), ("cp1252", "not UTF-8")],
)
def test_qtables_are_utf_8(encoding, cause):
    save("in.png")
    Path("tables").write_text(f"# café\r\n{'10 ' * 64}\r\n", encoding)
    result = run("encode in.png -o - --qtables tables", status=2 if cause else 0)
    assert cause in result.stderr
    assert cause or result.stdout_bytes == pillow_jpeg(qtables=[[10] * 64])


def test_a_tiffs_preview_is_no_page():
    with tifffile.TiffWriter("in.tif") as tiff:
        tiff.write(np.asarray(PHOTO))
        tiff.write(np.asarray(PHOTO)[::4, ::4], subfiletype=1)
    assert run("encode in.tif -o - --strip").stdout_bytes == pillow_jpeg()


def test_fit_keeps_exif_that_spans_segments():
    exif = Image.Exif()
    exif[MAKE] = "Acme" * 20_000
    save("in.png", exif=exif)
    run("encode in.png -o out.jpg --fit 32x32")
    assert load("out.jpg").getexif()[MAKE] == exif[MAKE]


def test_fit_keeps_dots_per_centimetre():
    file = bytearray(pillow_jpeg(dpi=(118, 118)))
    file[13] = 2  # JFIF's unit
    Path("in.jpg").write_bytes(file)
    assert run("encode in.jpg -o - --fit 32x32").stdout_bytes[:20] == file[:20]


def test_metadata_that_cannot_be_held_has_a_remedy():
    save("in.webp", xmp=b"<x/>" * 20_000)
    assert "--strip" in run("encode in.webp -o out.jpg", status=1).stderr
    run("encode in.webp -o out.jpg --strip")


@pytest.mark.parametrize("flag", ["--exif", "--icc-profile", "--xmp"])
def test_a_picture_is_not_stored_as_metadata(flag):
    camera_file("in.jpg")
    assert "alone" in run(f"encode in.jpg -o out.jpg {flag} in.jpg", status=2).stderr


def test_no_page_is_dropped():
    save("in.tif", save_all=True, append_images=[PHOTO])
    assert "2 frames" in run("encode in.tif -o out.jpg", status=1).stderr


@pytest.mark.parametrize("xmp", [b"", b"<new/>", b'<new xmpNote:HasExtendedXMP="%s"/>' % GUID])
def test_new_xmp_replaces_every_part_of_the_old(xmp):
    bodies = (
        b"http://ns.adobe.com/xap/1.0/\0<SECRET/>",
        b'http://ns.adobe.com/xap/1.0/\0<SECRET xmpNote:HasExtendedXMP="%s"/>' % GUID,
        b"http://ns.adobe.com/xmp/extension/\0%s\0\0\0\7\0\0\0\0<MORE/>" % GUID,
        b"a vendor's segment",
    )
    extra = b"".join(b"\xff\xe1" + (len(body) + 2).to_bytes(2) + body for body in bodies)
    save("in.jpg", extra=extra)
    Path("xmp").write_bytes(xmp)
    run("encode in.jpg -o out.jpg --xmp xmp")
    file = Path("out.jpg").read_bytes()
    assert xmp in file and bodies[-1] in file and b"SECRET" not in file
    assert (b"<MORE/>" in file) == (GUID in xmp)
