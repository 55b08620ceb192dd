"""Colour spaces that Pillow does not report as a profile. Little CMS reads the JPEG's profile."""

import io
import struct

import pytest
from command import run
from PIL import Image, ImageCms, PngImagePlugin, features

import dctcodec as dc

SRGB = ImageCms.createProfile("sRGB")
P3_POINTS = 0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06
SRGB_POINTS = 0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06
P3_RED = 234, 51, 35  # sRGB's red, in Display P3


def scaled(*values):
    return struct.pack(f">{len(values)}I", *(round(value * 100_000) for value in values))


def save_png(path, mode="RGB", **chunks):
    info = PngImagePlugin.PngInfo()
    for name, data in chunks.items():
        info.add(name.encode(), data)
    Image.new(mode, (8, 8)).save(path, pnginfo=info)
    return path


def shown(jpeg, colour):
    """How a colour looks under the file's profile, in sRGB."""
    profile = ImageCms.ImageCmsProfile(io.BytesIO(dc.info(jpeg).icc_profile))
    image = Image.new("RGB" if isinstance(colour, tuple) else "L", (1, 1), colour)
    return ImageCms.profileToProfile(image, profile, SRGB, outputMode="RGB").getpixel((0, 0))


@pytest.mark.parametrize(
    ("chunks", "stored", "seen"),
    [
        pytest.param({"cICP": bytes([12, 13, 0, 1])}, P3_RED, (255, 0, 0), id="Display P3"),
        pytest.param({"cHRM": scaled(*P3_POINTS)}, P3_RED, (255, 0, 0), id="chromaticities"),
        pytest.param(
            {"cHRM": scaled(*P3_POINTS), "gAMA": scaled(1 / 2.2)}, (12,) * 3, (4,) * 3, id="2.2"
        ),
        pytest.param({"gAMA": scaled(1)}, (55, 128, 255), (128, 188, 255), id="linear"),
        pytest.param({"cICP": bytes([9, 8, 0, 1])}, (84, 235, 22), (0, 255, 0), id="BT.2020"),
        # BT.2408 gives the levels of a grey card, which reflects 18%, and of white.
        pytest.param({"cICP": bytes([9, 16, 0, 1])}, (148,) * 3, (255,) * 3, id="PQ white"),
        pytest.param({"cICP": bytes([9, 16, 0, 1])}, (97,) * 3, (100,) * 3, id="PQ grey"),
        pytest.param({"cICP": bytes([9, 18, 0, 1])}, (191,) * 3, (255,) * 3, id="HLG white"),
        pytest.param({"cICP": bytes([9, 18, 0, 1])}, (97,) * 3, (100,) * 3, id="HLG grey"),
    ],
)
def test_a_png_looks_the_same_as_a_jpeg(tmp_path, chunks, stored, seen):
    jpeg = dc.encode(save_png(tmp_path / "a.png", **chunks))
    assert shown(jpeg, stored) == pytest.approx(seen, abs=5)


def test_a_grey_png_gets_a_grey_profile(tmp_path):
    with Image.open(save_png(tmp_path / "a.png", "L", gAMA=scaled(1))) as image:
        assert shown(dc.encode(image), 55) == pytest.approx((128,) * 3, abs=1)


@pytest.mark.parametrize(("source", "mode", "level"), [("L", "RGB", (55,) * 3), ("RGB", "L", 55)])
def test_the_profile_suits_the_jpegs_mode(tmp_path, source, mode, level):
    jpeg = dc.encode(save_png(tmp_path / "a.png", source, gAMA=scaled(1)), mode=mode)
    assert shown(jpeg, level) == pytest.approx((128,) * 3, abs=1)


@pytest.mark.parametrize(
    "chunks",
    [
        {"gAMA": scaled(0.45455), "cHRM": scaled(*SRGB_POINTS)},
        {"gAMA": scaled(1), "sRGB": b"\0"},
        {"gAMA": scaled(1), "cICP": bytes([1, 13, 0, 1])},
        {"gAMA": scaled(0), "cHRM": bytes(32)},
        {"cHRM": scaled(*[0.3] * 8)},
        {"tEXt": b"gamma\0high"},
    ],
)
def test_srgb_and_nonsense_need_no_profile(tmp_path, chunks):
    assert dc.info(dc.encode(save_png(tmp_path / "a.png", **chunks))).icc_profile is None


@pytest.mark.skipif(not features.check("avif"), reason="Pillow was built without AVIF")
def test_the_command_keeps_an_avifs_colour_space(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (8, 8)).save(path := tmp_path / "a.avif")
    assert dc.info(dc.encode(path)).icc_profile is None
    path.write_bytes(path.read_bytes().replace(b"nclx\0\1", b"nclx\0\x0c"))
    run("encode a.avif -o a.jpg --strip --fit 4x4")
    assert shown((tmp_path / "a.jpg").read_bytes(), P3_RED) == pytest.approx((255, 0, 0), abs=5)


def bmp_with(profile):
    pixels = bytes(8 * 8 * 3)
    header = struct.pack("<IiiHH40x4s52xII4x", 124, 8, 8, 1, 24, b"DEBM", 316, len(profile))
    return struct.pack("<2sI4xI", b"BM", 330 + len(profile), 138) + header + pixels + profile


def jp2_with(profile):
    def box(name, content):
        return (8 + len(content)).to_bytes(4) + name + content

    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), "JPEG2000")
    start, rest = file.getvalue().split(b"jp2h")
    header = box(b"jp2h", rest[:22] + box(b"colr", b"\2\0\0" + profile))
    return start[:-4] + header + rest[rest.index(b"jp2c") - 4 :]


@pytest.mark.parametrize("file_with", [bmp_with, jp2_with])
def test_a_profile_that_pillow_skips_carries_over(tmp_path, file_with):
    profile = ImageCms.ImageCmsProfile(SRGB).tobytes()
    (path := tmp_path / "picture").write_bytes(file_with(profile))
    assert dc.info(dc.encode(path)).icc_profile == profile
    assert profile in run("encode -o - --strip", str(path)).stdout_bytes
    path.write_bytes(file_with(profile[:20]))
    assert dc.info(dc.encode(path)).icc_profile is None
