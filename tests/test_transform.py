import io
import struct

import numpy as np
import pytest
from pictures import assert_same, exif_with, libjpeg, picture, pillow_decode, pillow_encode
from PIL import Image, ImageCms

import dctcodec as dc

EDITS = {
    "": {},
    "-rotate 90": {"rotate": 90},
    "-rotate 180": {"rotate": 180},
    "-rotate 270": {"rotate": -90},
    "-flip horizontal": {"flip": "horizontal"},
    "-flip vertical": {"flip": "vertical"},
    "-transpose": {"rotate": 90, "flip": "horizontal"},
    "-transverse": {"rotate": 90, "flip": "vertical"},
    "-crop 27x19+16+32": {"crop": (16, 32, 43, 51)},
    "-rotate 90 -crop 20x31+16+16": {"rotate": 90, "crop": (16, 16, 36, 47)},
    "-grayscale -rotate 180": {"grey": True, "rotate": 180},
    "-optimize": {"optimize": True},
    "-progressive -rotate 270": {"progressive": True, "rotate": 270},
}


@pytest.mark.parametrize("flags", EDITS)
@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
@pytest.mark.parametrize("size", [(96, 64), (91, 61)])
def test_edits_give_jpegtrans_bytes(backend, flags, subsampling, size):
    data = pillow_encode(picture("photo", *size), subsampling=subsampling)
    ours = dc.transform(data, trim=True, backend=backend, **EDITS[flags])
    assert ours == libjpeg(f"jpegtran -trim {flags}", data)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("orient", [False, True])
def test_the_picture_as_shown_gets_the_edit(orientation, orient):
    squares = np.kron(picture("noise", 6, 4, 1), np.ones((8, 8), np.uint8))  # free of rounding
    data = pillow_encode(squares, exif=exif_with(orientation))
    shown = pillow_decode(data)
    for edit, expected in [
        ({}, shown),
        ({"rotate": 90}, np.rot90(shown, -1)),
        ({"flip": "horizontal"}, shown[:, ::-1]),
        ({"rotate": 270, "flip": "vertical"}, np.rot90(shown)[::-1]),
    ]:
        result = dc.transform(data, orient=orient, **edit)
        assert_same(pillow_decode(result), expected)
        assert (dc.info(result).orientation == 1) == (orient or orientation == 1)


def test_metadata_is_kept_unless_stripped():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    extras = {"icc_profile": profile, "xmp": b"<x/>", "comment": b"mine", "dpi": (300, 100)}
    data = pillow_encode(picture("photo", 96, 64), exif=exif_with(3), **extras)
    kept = Image.open(io.BytesIO(dc.transform(data, rotate=90)))
    assert {key: kept.info[key] for key in extras} == {**extras, "dpi": (100, 300)}
    assert kept.getexif()[0x010F] == "A camera"
    stripped = Image.open(io.BytesIO(dc.transform(data, strip=True)))
    assert dict(stripped.getexif()) == {0x0112: 3}
    assert stripped.info["icc_profile"] == profile
    assert not {"xmp", "comment"} & set(stripped.info)
    assert dc.info(dc.transform(data, grey=True)).icc_profile is None


def test_a_crop_leaves_no_preview_in_camera_files(corpus):
    with_previews = 0
    for path in corpus.glob("jpeg/exif-samples/**/*.jpg"):
        with_previews += path.read_bytes().count(b"\xff\xd8\xff") > 1
        cropped = dc.transform(path, crop=(0, 0, 8, 8))
        segments = Image.open(io.BytesIO(cropped)).applist
        assert not any(b"\xff\xd8\xff" in body for _, body in segments), path
        assert dc.info(cropped).orientation == dc.info(path).orientation
    assert with_previews


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"rotate": 90}, "height, 61, is not a multiple of 16 .trim=True drops the last 13"),
        ({"rotate": 45}, "multiple of 90"),
        ({"flip": "both"}, "flip must be"),
        ({"crop": (20, 3, 50, 40)}, r"\(16, 0, 50, 40\)"),
        ({"crop": (0, 0, 500, 40)}, "not within the 83x61"),
    ],
)
def test_impossible_edits_are_explained(edit, message):
    with pytest.raises(ValueError, match=message):
        dc.transform(pillow_encode(picture()), **edit)


def directory(*entries, following=0):
    packed = b"".join(struct.pack(">HHII", *entry) for entry in entries)
    return struct.pack(">H", len(entries)) + packed + struct.pack(">I", following)


def test_a_crop_leaves_no_preview_in_strips_or_in_xmp():
    turned = directory((0x112, 3, 1, 6 << 16), following=26)
    strips = directory((0x111, 4, 2, 56), (0x117, 4, 2, 64)) + struct.pack(">4I", 72, 132, 60, 60)
    exif = b"Exif\0\0MM\0*\0\0\0\x08" + turned + strips + b"SECRET" * 20
    xmp = b"""<r GDepth:Data='SECRET' a="kept"><xmp:Thumbnails xmlns:a="http://a/">SECRET
        </xmp:Thumbnails><xmp:PageInfo><xmpGImg:image>/9j/&#xA;SECRET</xmpGImg:image></r>"""
    cropped = dc.transform(pillow_encode(picture(), exif=exif, xmp=xmp), crop=(0, 0, 16, 16))
    assert b"SECRET" not in cropped
    assert b'a="kept"' in cropped
    assert dc.info(cropped).orientation == 6


def test_a_crop_keeps_the_cameras_fields():
    cropped = dc.transform(pillow_encode(picture(), exif=exif_with(3)), crop=(0, 0, 16, 16))
    assert dict(Image.open(io.BytesIO(cropped)).getexif()) == {0x0112: 3, 0x010F: "A camera"}


def exif_fields(data):
    exif = Image.open(io.BytesIO(data)).getexif()
    found = {**exif, **exif.get_ifd(0x8769), **exif.get_ifd(0x8825), **exif.get_ifd(0xA005)}
    return {tag: value for tag, value in found.items() if tag not in (0x8769, 0x8825, 0xA005)}


@pytest.mark.parametrize("order", "<>")
def test_a_crop_keeps_long_text_and_drops_hidden_pictures(order):
    preview = pillow_encode(picture("flat", 8, 8, 1), optimize=True)
    exif = Image.Exif()
    exif.endian = order
    exif.update({0x010E: "word " * 200, 0x011A: 72.5, 0x9C9C: ("note " * 200).encode("utf-16le")})
    exif[0x8769] = {0x9286: b"ASCII\0\0\0" + b"c" * 601, 0xA005: {1: "R98"}}
    exif[0x8769].update(dict.fromkeys([0x9003, 0x9004], "2020:01:01 00:00:00"))
    exif[0x8825] = {2: (51.0, 30.0, 0.0), 0x1C: b"ASCII\0\0\0" + b"a" * 600}
    expected = exif_fields(pillow_encode(picture(), exif=exif))
    exif.update({0x9C9B: preview, 0xD000: preview, 0xD001: b"SECRET" * 100})
    exif[0x8769][0x927C] = b"SECRET"
    cropped = dc.transform(pillow_encode(picture(), exif=exif), crop=(0, 0, 16, 16))
    assert exif_fields(cropped) == expected
    assert b"SECRET" not in cropped
    assert preview not in cropped


def test_fields_that_share_their_bytes_do_not_multiply():
    fields = directory((0x112, 3, 1, 6 << 16), *[(0xD000 + i, 3, 30000, 8) for i in range(300)])
    exif = b"Exif\0\0MM\0*\0\0\0\x08" + fields + bytes(60000)
    cropped = dc.info(dc.transform(pillow_encode(picture(), exif=exif), crop=(0, 0, 8, 8)))
    assert len(cropped.exif) <= len(exif)
    assert cropped.orientation == 6


def test_a_crop_keeps_the_whole_fields_of_damaged_exif():
    broken = (0x10E, 2, 99, 9999), (0x110, 77, 1, 0), (0x8769, 4, 1, 8), (0x8825, 4, 1, 9999)
    fields = directory((0x10F, 2, 3, int.from_bytes(b"me\0\0")), *broken, (0x131, 2, 1, 0))
    data = pillow_encode(picture(), exif=b"Exif\0\0MM\0*\0\0\0\x08" + fields[:-9], dpi=(72, 72))
    cropped = Image.open(io.BytesIO(dc.transform(data, crop=(0, 0, 8, 8))))
    assert cropped.getexif()[0x10F] == "me"


def test_nothing_points_to_a_trailer_that_is_dropped():
    xmp = b"""<r GCamera:MotionPhoto="1" GCamera:MicroVideoOffset='5' a="kept" hdrgm:Version="1.0">\
<Container:Directory><rdf:li><Container:Item Item:Length="50"/></rdf:li></Container:Directory>\
<Camera:MotionPhoto>1</Camera:MotionPhoto><b>kept</b></r>"""
    announcement = b"\xff\xe2\0\x22urn:iso:std:iso:ts:21496:-1" + bytes(5)
    data = pillow_encode(picture(), xmp=xmp, extra=announcement) + bytes(50)
    assert dc.info(data).xmp == xmp
    edited = (dc.transform(data, **edit) for edit in ({"rotate": 90, "trim": True}, {"grey": True}))
    for copy in *edited, dc.encode(Image.open(io.BytesIO(data)), metadata="all"):
        assert dc.info(copy).xmp == b'<r a="kept"><b>kept</b></r>'
        assert b"21496" not in copy
        assert copy.endswith(b"\xff\xd9")


@pytest.mark.parametrize("recoding", [{"optimize": True}, {"progressive": True}, {"orient": True}])
def test_recoding_keeps_what_follows_the_picture(backend, recoding):
    first, second = (Image.fromarray(picture("noise", seed=seed)) for seed in range(2))
    xmp, video = b'<r Camera:MotionPhoto="1"/>', b"\0\0\0\x18ftypmp42"
    first.save(file := io.BytesIO(), "MPO", save_all=True, append_images=[second], xmp=xmp)
    data = file.getvalue() + video
    copy = dc.transform(data, backend=backend, **recoding)
    assert copy.endswith(video)
    assert dc.info(copy).xmp == xmp
    (image := Image.open(io.BytesIO(copy))).seek(1)
    assert_same(np.asarray(image), pillow_decode(pillow_encode(np.asarray(second))))


@pytest.mark.parametrize("edit", [{"strip": True}, {"crop": (0, 0, 8, 8)}, {"grey": True}])
def test_an_edit_drops_a_trailer_that_nothing_announces(edit):
    assert b"SECRET" not in dc.transform(pillow_encode(picture()) + b"SECRET", **edit)


def test_a_gain_map_keeps_its_own_description():
    data = pillow_encode(picture(), xmp=b'<r hdrgm:Version="1.0" hdrgm:GainMapMax="2"/>')
    assert dc.transform(data) == data


def test_dots_per_centimetre_are_kept():
    data = bytearray(pillow_encode(picture("photo", 96, 64), dpi=(118, 40)))
    data[13] = 2  # JFIF's unit
    image = Image.open(io.BytesIO(data))
    for copy, expected in [
        (dc.transform(data, rotate=90), (2, (40, 118))),
        (dc.encode(image, metadata="all"), (2, (118, 40))),
        (dc.encode(image, metadata="all", dpi=300), (1, (300, 300))),
    ]:
        info = Image.open(io.BytesIO(copy)).info
        assert (info["jfif_unit"], info["jfif_density"]) == expected


def test_a_comment_after_the_scan_is_kept():
    data = pillow_encode(picture())[:-2] + b"\xff\xfe\0\6late\xff\xd9"
    assert dc.info(data).comments == (b"late",)
    assert Image.open(io.BytesIO(dc.transform(data, optimize=True))).info["comment"] == b"late"


def test_the_angle_may_be_a_numpy_byte():
    data = pillow_encode(picture("noise", 32, 16))
    assert dc.transform(data, np.uint8(90)) == dc.transform(data, 90)
