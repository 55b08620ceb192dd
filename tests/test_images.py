"""Any image can be encoded, and still looks the same."""

import gc
import io
import struct
import weakref
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from pictures import assert_same, exif_with, libjpeg, picture, pillow_decode, pillow_encode
from PIL import (
    ExifTags,
    Image,
    ImageCms,
    ImageOps,
    IptcImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
)

import dctcodec as dc
from dctcodec.folders.formats import save
from dctcodec.jpeg.exif import orientation_only
from dctcodec.jpeg.metadata import iptc_segment

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGBA", "RGBX", "HSV", "LAB", "CMYK"])
def test_pillow_modes(mode):
    image = Image.fromarray(picture()).convert(mode)
    plain = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK"}.get(mode, "RGB")
    assert dc.encode(image) == pillow_encode(image.convert(plain))


def test_sixteen_bits_are_scaled(backend, to_backend, tmp_path):
    deep = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    expected = pillow_encode(np.rint(deep / 257).astype(np.uint8), quality=100)
    Image.fromarray(deep).save(tmp_path / "deep.png")
    for image in to_backend(deep), deep.astype(">u2"), tmp_path / "deep.png":
        assert dc.encode(image, 100, backend=backend) == expected


def test_transparency_needs_a_background(backend, to_backend):
    pixels = picture("noise", channels=4)
    with pytest.raises(ValueError, match="background="):
        dc.encode(to_backend(pixels), backend=backend)
    alpha = pixels[:, :, 3:] / 255
    flat = np.rint(pixels[:, :, :3] * alpha + (1 - alpha) * (255, 165, 0)).astype(np.uint8)
    for colour in "orange", (255, 165, 0):
        assert dc.encode(to_backend(pixels), background=colour) == pillow_encode(flat)
    pixels[:, :, 3] = 255
    assert dc.encode(to_backend(pixels), backend=backend) == pillow_encode(pixels[:, :, :3])


@pytest.mark.parametrize("mode", ["P", "L", "I;16"])
def test_a_transparent_colour_counts_as_transparency(tmp_path, mode):
    Image.new(mode, (8, 8), 0).save(path := tmp_path / "clear.png", transparency=0)
    with pytest.raises(ValueError, match="background="):
        dc.encode(path)
    assert (dc.decode(dc.encode(path, background="white")) == 255).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
def test_profile_and_orientation_carry_over_once(tmp_path, suffix):
    path = tmp_path / f"turned.{suffix}"
    Image.fromarray(picture()).save(path, exif=exif_with(6), icc_profile=PROFILE)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(path.read_bytes())))
    for image in path, Image.open(path), upright:
        data = dc.encode(image, 100, "4:4:4")
        assert dc.psnr(pillow_decode(data), np.asarray(upright)) > 45
        assert dc.info(data).icc_profile == PROFILE
        assert b"A camera" not in data


def test_metadata_choices(tmp_path):
    extras = {"exif": exif_with(3), "icc_profile": PROFILE, "xmp": b"<x/>", "comment": b"mine"}
    (path := tmp_path / "a.jpg").write_bytes(pillow_encode(picture(), **extras))
    pixels = pillow_decode(path.read_bytes(), orient=False)
    for image in path, Image.open(path):
        assert dc.encode(image, metadata="all") == pillow_encode(pixels, **extras)
        assert dc.encode(image, metadata="none") == pillow_encode(pixels)


def test_a_profile_for_another_colour_space_is_dropped():
    image = Image.fromarray(picture())
    image.info["icc_profile"] = PROFILE
    grey = dc.encode(image, mode="L")
    assert dc.info(grey).icc_profile is None
    assert_same(pillow_decode(grey), pillow_decode(pillow_encode(image.convert("L"))))


def test_files_that_are_not_images(tmp_path):
    (path := tmp_path / "notes.png").write_text("hello")
    with pytest.raises(dc.DecodeError, match=r"notes\.png is in no image format"):
        dc.encode(path)
    Image.fromarray(picture()).save(path)
    path.write_bytes(path.read_bytes()[:-999])
    with pytest.raises(dc.DecodeError, match="truncated"):
        dc.encode(path)


def test_new_exif_keeps_the_orientation_unless_it_has_its_own(tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(pillow_encode(picture(), exif=exif_with(6)))
    (author := Image.Exif())[0x013B] = "me"
    assert dict(Image.open(io.BytesIO(dc.encode(path, exif=author))).getexif()) == {
        274: 6,
        315: "me",
    }
    assert dc.info(dc.encode(path, exif=b"")).orientation == 6
    assert dc.info(dc.encode(path, exif=exif_with(1))).orientation == 1


def test_damaged_exif_never_blocks_the_pixels(tmp_path):
    Image.fromarray(picture()).save(path := tmp_path / "a.png", exif=b"Exif\0\0II*\0")
    assert dc.encode(path) == pillow_encode(picture())


def test_a_tiffs_captions_carry_over_but_not_its_layout(tmp_path):
    Image.fromarray(picture()).save(path := tmp_path / "a.tiff", artist="me", icc_profile=PROFILE)
    assert dict(Image.open(io.BytesIO(dc.encode(path, metadata="all"))).getexif()) == {315: "me"}


@pytest.mark.parametrize("size", [30, 100_000])
@pytest.mark.parametrize("kind", [1, 7])
@pytest.mark.parametrize("tag", [37724, 34377], ids=["layers", "resources"])
def test_a_tiffs_hidden_layers_stay_behind(tmp_path, tag, kind, size):
    tags = [(tag, kind, size, b"secret....." * (size // 11) + bytes(size % 11))]
    tags.append((33432, "s", 0, "Copyright Ada"))
    tifffile.imwrite(path := tmp_path / "a.tif", picture(), extratags=tags)
    file = dc.encode(path, metadata="all")
    assert b"secret" not in file and b"Copyright Ada" in file


def test_a_tiffs_place_and_exposure_carry_over(tmp_path):
    exif = Image.Exif()
    exif[0x8825], exif[0x8769] = {1: "N", 2: (51.0, 30.0, 0.0)}, {0x8827: 400}
    Image.fromarray(picture()).save(path := tmp_path / "a.tif", exif=exif.tobytes())
    kept = Image.open(io.BytesIO(dc.encode(path, metadata="all"))).getexif()
    assert (kept.get_ifd(0x8825), kept.get_ifd(0x8769)) == (exif[0x8825], exif[0x8769])


def test_a_tiffs_text_keeps_its_bytes(tmp_path):
    notice = "© 2026 Zoë 李".encode()
    Image.fromarray(picture()).save(path := tmp_path / "a.tif", tiffinfo={33432: notice})
    assert notice + b"\0" in dc.encode(path, metadata="all")


def test_a_tiffs_bytes_do_not_wait_for_the_garbage_collector():
    Image.fromarray(picture()).save(file := io.BytesIO(), "TIFF", artist="me")
    gc.disable()
    try:
        dc.encode(Image.open(file), metadata="all")
        file = weakref.ref(file)
        assert file() is None
    finally:
        gc.enable()


def test_a_tiffs_inner_text_stays_text(tmp_path):
    exif = Image.Exif()
    exif[0x8769] = {0x9003: "2024:05:06 07:08:09", 0xA434: "Nikkor xx/2.8"}
    Image.fromarray(picture()).save(file := io.BytesIO(), "TIFF", exif=exif.tobytes())
    (path := tmp_path / "a.tif").write_bytes(file.getvalue().replace(b"r xx", "r ƒ".encode()))
    kept = Image.open(io.BytesIO(dc.encode(path, metadata="all"))).getexif().get_ifd(0x8769)
    assert kept[0x9003] == "2024:05:06 07:08:09"
    assert kept[0xA434].encode("latin-1").decode() == "Nikkor ƒ/2.8"


@pytest.mark.filterwarnings("error::UserWarning")
def test_edits_to_a_pillow_images_exif_count(tmp_path):
    exif = Image.Exif()
    exif.update(
        {
            0x013B: "Old",
            0x8825: {1: "N"},
            0x8769: {0x829A: TiffImagePlugin.IFDRational(0, 0), 0x927C: b"maker"},
        }
    )
    stated = exif.tobytes() + b"spare bytes"
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=stated)
    with Image.open(tmp_path / "a.jpg") as image:
        assert dc.info(dc.encode(image, metadata="all")).exif == stated
        del image.getexif()[0x8825]
        image.getexif()[0x013B] = "New"
        kept = Image.open(io.BytesIO(dc.encode(image, metadata="all"))).getexif()
        image.getexif()[0x013B] = None
        with pytest.raises(ValueError, match="cannot write the image's EXIF"):
            dc.encode(image, metadata="all")
    assert (kept[0x013B], 0x8825 in kept) == ("New", False)
    assert list(kept.get_ifd(0x8769)) == [0x829A]


def test_a_pillow_jpegs_iptc_carries_over():
    records = b"\x1c\x02\x19\x00\x03cat"
    source = dc.read_coefficients(dc.encode(np.zeros((8, 8), np.uint8)))
    tagged = replace(source, metadata=replace(source.metadata, others=(iptc_segment(records),)))
    image = Image.open(io.BytesIO(dc.write_coefficients(tagged)))
    assert records in dc.encode(image, metadata="all")
    assert records not in dc.encode(image)


def test_a_loaded_tiff_needs_no_open_file(tmp_path):
    image = Image.new("RGB", (8, 8), "red")
    image.save(tmp_path / "a.tif", tiffinfo={0x83BB: b"\x1c\x02\x19\x00\x03cat"})
    with Image.open(tmp_path / "a.tif") as closed:
        closed.load()
    assert dc.encode(closed) == dc.encode(image)


def test_deep_fits_files_are_refused_as_signed(tmp_path):
    fields = {"SIMPLE": "T", "BITPIX": 16, "NAXIS": 2, "NAXIS1": 8, "NAXIS2": 8, "BZERO": 32768}
    header = "".join(f"{name:8}= {value:<70}" for name, value in fields.items()) + "END"
    (tmp_path / "a.fits").write_bytes(header.ljust(2880).encode() + b"\x7f" * 2880)
    with pytest.raises(ValueError, match="signed"):
        dc.encode(tmp_path / "a.fits")


def test_a_tiffs_iptc_goes_where_a_jpeg_keeps_it(tmp_path):
    records = np.frombuffer(b"\x1c\x02\x19\0\x07kestrel", np.uint32)
    tifffile.imwrite(path := tmp_path / "a.tif", picture(), extratags=[(33723, 4, 3, records)])
    result = Image.open(io.BytesIO(dc.encode(path, metadata="all")))
    assert IptcImagePlugin.getiptcinfo(result) == {(2, 25): b"kestrel"}
    assert 33723 not in result.getexif()


@pytest.mark.parametrize(("digits", "xmp"), [("3c78\n2f3e", b"<x/>"), ("damaged", None)])
def test_xmp_is_read_as_imagemagick_stores_it(tmp_path, digits, xmp):
    text = PngImagePlugin.PngInfo()
    text.add_text("Raw profile type xmp", f"\nxmp\n       4\n{digits}\n", zip=True)
    Image.fromarray(picture()).save(path := tmp_path / "a.png", pnginfo=text)
    assert dc.info(dc.encode(path, metadata="all")).xmp == xmp


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_cameras_mark_of_adobe_rgb_is_part_of_how_it_looks(tmp_path, orientation):
    exif = Image.Exif()
    exif.update({271: "Acme", 274: orientation, 0x8825: {1: "N"}})
    exif[0x8769] = {0x8827: 400, 0xA001: 65535, 0xA005: {1: "R03"}}
    (path := tmp_path / "a.jpg").write_bytes(pillow_encode(picture(), exif=exif))
    for file in dc.encode(path), dc.transform(path, strip=True):
        kept = Image.open(io.BytesIO(file)).getexif()
        assert (set(kept) - {274}, kept.get(274, 1)) == ({0x8769}, orientation)
        assert set(kept.get_ifd(0x8769)) == {0xA001, 0xA005}
        assert kept.get_ifd(0xA005) == {1: "R03"}
    assert b"R03" not in (dc.info(dc.encode(path, icc_profile=PROFILE)).exif or b"")
    tiff = save(picture(), "RGB", ".tif", dc.read_coefficients(path).metadata)
    assert 0x8769 not in Image.open(io.BytesIO(tiff)).getexif()


def test_a_preview_is_not_taken_for_the_picture(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.dng") as tiff:
        tiff.write(picture()[::8, ::8], subfiletype=1, subifds=1)
        tiff.write(picture())
    with pytest.raises(dc.DecodeError, match="starts with a preview"):
        dc.encode(path)
    tifffile.imwrite(path, picture(), subfiletype=1)  # with nothing larger behind it
    assert dc.encode(path) == pillow_encode(picture())


@pytest.mark.parametrize("channels", [3, 4, 5])
def test_a_photoshop_file_may_have_only_its_colours(tmp_path, channels):
    planes = np.resize(picture().transpose(2, 0, 1), (channels, *picture().shape[:2]))
    header = struct.pack(">4sH6xHIIHH", b"8BPS", 1, *planes.shape, 8, 3)
    (path := tmp_path / "a.psd").write_bytes(header + bytes(14) + planes.tobytes())
    if channels == 3:
        assert dc.encode(path) == pillow_encode(picture())
    else:
        with pytest.raises(dc.DecodeError, match="alpha or spot channels"):
            dc.encode(path, background="white")


def test_deep_jpeg_2000_that_pillow_would_blacken_is_refused(tmp_path):
    (path := tmp_path / "a.jp2").write_bytes(
        bytes.fromhex(  # a red and a white pixel of 16 bits, from ImageMagick
            "ff4fff51002f00000000000200000001000000000000000000000002000000010000000000000000"
            "00030f01010f01010f0101ff52000c00000001010004040001ff5c00044080"
            "ff90000a00000000001e0001ff93cffc30140a2c4e480f80dff89010042bffd9"
        )
    )
    assert np.asarray(Image.open(path)).shape == (1, 2, 3)
    with pytest.raises(dc.DecodeError, match="white as black"):
        dc.encode(path)


@pytest.mark.parametrize("white", [np.uint16([[65535]]), np.uint8([[[255, 255, 255]]])])
def test_other_jpeg_2000_keeps_its_white(tmp_path, white):
    Image.fromarray(white).save(path := tmp_path / "a.jp2")
    assert (dc.decode(dc.encode(path)) == 255).all()


def test_wide_integers_are_not_told_to_drop_their_top_bits():
    with pytest.raises(TypeError, match=r'"uint16"\) if it is 65535'):
        dc.encode(np.full((8, 8), 4096, np.int32))


@pytest.mark.parametrize("value", [200, 70000, -1])
def test_32_bit_images_of_unclear_range_are_refused(value):
    with pytest.raises(ValueError, match="32-bit"):
        dc.encode(Image.new("I", (8, 8), value))


def test_a_jpeg_path_is_read_by_the_chosen_backend(tmp_path, monkeypatch):
    (path := tmp_path / "a.jpg").write_bytes(data := pillow_encode(picture()))
    monkeypatch.setenv("DCTCODEC_BACKEND", "not to be consulted")
    assert dc.encode(path, backend="cpu") == pillow_encode(pillow_decode(data))


@pytest.mark.parametrize("step", ["_open", "load"])
def test_any_failure_in_pillow_is_one_images_error(tmp_path, monkeypatch, step):
    def fail(self):
        raise error

    Image.fromarray(picture()).save(path := tmp_path / "a.png")
    with Image.open(path) as opened:
        monkeypatch.setattr(PngImagePlugin.PngImageFile, step, fail)
        error = RuntimeError("no luck")
        bad = opened if step == "load" else path
        good, *failures = dc.encode_batch([picture(), path, bad], on_error="return")
    assert good == pillow_encode(picture())
    assert all(isinstance(e, dc.DecodeError) and "a.png: no luck" in str(e) for e in failures)
    error = MemoryError()
    with pytest.raises(MemoryError):
        dc.encode(path)


def grey_tiff(values, bits, photometric):
    if bits == 12:
        data = bytes.fromhex("".join(f"{value:03x}" for value in values.flat))
    else:
        data = values.astype("<u2").tobytes()
    height, width = values.shape
    tags = {256: width, 257: height, 258: bits, 262: photometric, 273: 8, 279: len(data)}
    fields = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    start = b"II*\0" + struct.pack("<I", 8 + len(data))
    return start + data + struct.pack("<H", len(tags)) + fields + bytes(4)


@pytest.mark.parametrize(("bits", "photometric"), [(12, 1), (16, 0), (16, 1)])
def test_deep_tiffs_look_the_same(tmp_path, bits, photometric):
    values = np.arange(1 << bits).reshape(-1, 64)
    (path := tmp_path / "a.tif").write_bytes(grey_tiff(values, bits, photometric))
    light = values / values.max() if photometric else 1 - values / values.max()
    expected = pillow_encode(np.rint(255 * light).astype(np.uint8), quality=100)
    assert dc.encode(path, 100) == expected
    assert dc.encode(Image.open(io.BytesIO(path.read_bytes())), 100) == expected


def test_no_density_is_made_up():
    data = pillow_encode(picture(), exif=exif_with(1))
    Image.fromarray(picture()).save(tiff := io.BytesIO(), "TIFF")
    for file in io.BytesIO(data[:2] + data[20:]), tiff:  # the JPEG has no JFIF segment
        assert dc.info(dc.encode(Image.open(file), metadata="all")).dpi is None
    stated = Image.open(io.BytesIO(pillow_encode(picture(), exif=exif_with(1), dpi=(72, 72))))
    assert dc.info(dc.encode(stated, metadata="all")).dpi == (72, 72)


def test_a_cropped_pillow_image_leaves_its_previews_behind():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "A camera", 0x8769: {0x927C: b"SECRET"}})
    xmp = b"<r><xmp:Thumbnails>SECRET</xmp:Thumbnails></r>"
    data = pillow_encode(picture(), exif=exif.tobytes() + b"SECRET", xmp=xmp)
    image = Image.open(io.BytesIO(data))
    assert dc.encode(image, metadata="all").count(b"SECRET") == 3
    cropped = dc.encode(image.crop((0, 0, 20, 20)), metadata="all")
    assert b"SECRET" not in cropped
    assert dict(Image.open(io.BytesIO(cropped)).getexif()) == {0x0112: 6, 0x010F: "A camera"}


@pytest.mark.parametrize("size", [(3, 100), (7, 7), (100, 5), (1, 1)])
@pytest.mark.parametrize("scale", [2, 4, 8])
def test_pillow_scales_an_arithmetic_file_with_a_short_side(size, scale):
    data = libjpeg("jpegtran -arithmetic", pillow_encode(picture("noise", *size)))
    expected = Image.open(io.BytesIO(libjpeg(f"djpeg -scale 1/{scale}", data)))
    assert_same(dc.decode(data, scale=scale), np.asarray(expected))


@pytest.mark.parametrize("block", [None, orientation_only(1)], ids=["deleted", "another"])
def test_replaced_exif_does_not_come_back(block):
    (exif := Image.Exif())[0x8825] = {1: "N"}
    image = Image.open(io.BytesIO(pillow_encode(picture(), exif=exif)))
    del image.info["exif"]
    if block:
        image.info["exif"] = block
    assert dc.info(dc.encode(image, metadata="all")).exif == block
    (blank := Image.new("RGB", (8, 8))).getexif()
    blank.info["exif"] = orientation_only(6)
    assert dc.info(dc.encode(blank, metadata="all")).orientation == 6


@pytest.mark.parametrize("exif", [b"", exif_with(6)], ids=["none", "some"])
@pytest.mark.parametrize(
    ("tag", "fields"), [(0x8769, {0x9003: "2024:05:06 07:08:09"}), (0x8825, {1: "N"})]
)
def test_fields_in_a_new_directory_count(exif, tag, fields):
    image = Image.open(io.BytesIO(pillow_encode(picture(), exif=exif)))
    image.getexif().get_ifd(tag).update(fields)
    kept = Image.open(io.BytesIO(dc.encode(image, metadata="all"))).getexif()
    assert fields.items() <= kept.get_ifd(tag).items()


def test_a_pngs_text_named_dpi_is_no_density(tmp_path):
    (text := PngImagePlugin.PngInfo()).add_text("dpi", "300")
    Image.fromarray(picture()).save(path := tmp_path / "a.png", pnginfo=text)
    assert dc.encode(path, metadata="all") == pillow_encode(picture())


GPS = ExifTags.IFD.GPSInfo


def located(orientation=1):
    """A photo that says where it was taken."""
    exif = Image.Exif()
    exif.update({0x010F: "Cafe", 0x0112: orientation, 0x8769: {0x927C: b"A note"}})
    exif[GPS] = {18: "SECRET"}
    block = exif.tobytes().replace(b"Cafe", b"Caf\xe9")
    return pillow_encode(picture(), exif=block)


def test_looking_up_a_field_by_name_is_no_edit():
    image = Image.open(io.BytesIO(located()))
    assert image.getexif()[ExifTags.Base.Orientation] == 1
    assert dc.info(dc.encode(image, metadata="all")).exif == image.info["exif"]
    del image.info["exif"]
    assert b"SECRET" not in dc.encode(image, metadata="all")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damage_to_another_field_hides_no_edit():
    text, past_the_end = (struct.pack(">HHI", 0x010F, *size) for size in [(2, 5), (3, 5000)])
    image = Image.open(io.BytesIO(located().replace(text, past_the_end)))
    assert dc.info(dc.encode(image, metadata="all")).exif == image.info["exif"]
    del image.getexif()[GPS]
    assert b"SECRET" not in dc.encode(image, metadata="all")


@pytest.mark.parametrize("nothing", [None, 0, {}])
def test_a_directory_that_was_read_can_be_set_to_nothing(nothing):
    image = Image.open(io.BytesIO(located()))
    assert image.getexif().get_ifd(GPS)
    image.getexif()[GPS] = nothing
    assert b"SECRET" not in dc.encode(image, metadata="all")


@pytest.mark.parametrize("block", [None, b"", orientation_only(1)])
def test_replaced_exif_stays_out_when_the_fields_changed_too(block):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(located(6))))
    image.getexif()[0x013B] = "New"
    image.info["exif"] = block
    data = dc.encode(image, metadata="all")
    assert b"SECRET" not in data
    assert b"New" in data


def test_fields_can_be_edited_after_exif_transpose():
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(located(6))))
    assert b"SECRET" in dc.encode(image, metadata="all")
    image.getexif().get_ifd(GPS).clear()
    data = dc.encode(image, metadata="all")
    assert b"SECRET" not in data
    assert b"Caf\xe9" in data


def test_emptied_exif_stays_out_of_a_tiff():
    Image.fromarray(picture()).save(file := io.BytesIO(), "TIFF", tiffinfo={GPS: {18: "SECRET"}})
    image = Image.open(file)
    assert b"SECRET" in dc.encode(image, metadata="all")
    image.info["exif"] = b""
    assert b"SECRET" not in dc.encode(image, metadata="all")


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_an_image_that_was_closed_unread_is_told_so(tmp_path, name):
    Image.fromarray(picture()).save(tmp_path / name)
    with Image.open(tmp_path / name) as image:
        pass
    with pytest.raises(dc.DecodeError, match=r"closed.*load\(\)"):
        dc.encode(image)
