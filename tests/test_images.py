"""Any image can be encoded, and still looks the same."""

import io

import numpy as np
import pytest
from pictures import assert_same, exif_with, picture, pillow_decode, pillow_encode
from PIL import Image, ImageCms, ImageOps

import dctcodec as dc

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


@pytest.mark.parametrize("value", [200, 70000, -1])
def test_32_bit_images_of_unclear_range_are_refused(value):
    with pytest.raises(ValueError, match="32-bit"):
        dc.encode(Image.new("I", (8, 8), value))


def test_a_jpeg_path_is_read_by_the_chosen_backend(tmp_path, monkeypatch):
    (path := tmp_path / "a.jpg").write_bytes(data := pillow_encode(picture()))
    monkeypatch.setenv("DCTCODEC_BACKEND", "not to be consulted")
    assert dc.encode(path, backend="cpu") == pillow_encode(pillow_decode(data))
