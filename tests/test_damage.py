"""Damaged and hostile files get a clear verdict, and the same one from both backends."""

import io
import struct

import numpy as np
import pytest
from damage import damaged_file, verdict
from pictures import assert_same, picture, pillow_decode, pillow_encode
from PIL import Image

import dctcodec as dc
from dctcodec.codec import entropy_decode, scan_jobs

KINDS = [{}, {"progressive": True}, {"restart_marker_blocks": 3}]


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_every_truncation_is_refused(backend, options):
    data = pillow_encode(picture("photo", 33, 20), **options)
    cuts = [data[:length] for length in range(len(data) - 2)]
    for error in dc.decode_batch(cuts, on_error="return", backend=backend)[2:]:
        assert isinstance(error, dc.DecodeError)
        assert "byte" in str(error)


def test_partial_returns_the_rows_that_arrived_and_grey_for_the_rest(backend):
    data = pillow_encode(picture("photo", 200, 160))
    cut = data[: len(data) * 2 // 3]
    with pytest.raises(dc.DecodeError, match=rf"byte {len(cut)}, \d+ MCUs early.*partial=True"):
        dc.decode(cut, backend=backend)
    dc.decode(pillow_encode(picture("noise", 200, 160)), backend=backend)  # dirties the pools
    recovered = dc.decode(cut, partial=True, backend=backend)
    assert_same(recovered[:47], pillow_decode(data)[:47])
    assert (recovered[-15:] == 128).all()


def test_partial_goes_on_after_a_lost_segment(backend):
    data = pillow_encode(picture("photo", 64, 64, 1), restart_marker_rows=1)
    damaged = data[: data.index(b"\xff\xd2")] + data[data.index(b"\xff\xd3") :]
    with pytest.raises(dc.DecodeError, match="wrong restart marker at byte"):
        dc.decode(damaged, backend=backend)
    expected = pillow_decode(data).copy()
    expected[24:32] = 128
    assert_same(dc.decode(damaged, partial=True, backend=backend), expected)


@pytest.mark.parametrize("seed", range(12))
def test_random_damage(backend, monkeypatch, seed):
    files = [damaged_file(60 * seed + n) for n in range(60)]
    expected = [verdict(data, "cpu") for data in files]
    monkeypatch.setattr(scan_jobs, "piece_bytes", lambda total: 4 + 5 * seed)
    monkeypatch.setattr(entropy_decode, "worth_a_warp_each", lambda sizes: True)
    assert [verdict(data, backend) for data in files] == expected
    sound = pillow_encode(picture())
    assert_same(dc.decode(sound, backend=backend), pillow_decode(sound))


def test_damage_that_leaves_a_valid_stream_decodes_as_in_pillow(backend):
    data, survivors = pillow_encode(picture(), quality=90), 0
    for at in range(len(data) - 400, len(data) - 300):
        changed = data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
        (result,) = dc.decode_batch([changed], on_error="return", backend=backend)
        if not isinstance(result, dc.DecodeError):
            assert_same(result, pillow_decode(changed))
            survivors += 1
    assert survivors > 20


def resized(data, width, height):
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HH", height, width) + data[at + 4 :]


def test_limits():
    data = pillow_encode(picture())
    with pytest.raises(dc.LimitError, match="max_pixels"):
        dc.decode(resized(data, 16385, 16384))
    with pytest.raises(dc.LimitError, match="83x61"):
        dc.transform(data, max_pixels=5000)
    for partial in False, True:
        with pytest.raises(dc.DecodeError, match="far too little data"):
            dc.decode(resized(data, 16384, 16384), partial=partial)
    progressive = pillow_encode(picture(), progressive=True)
    last_scan = progressive[progressive.rindex(b"\xff\xda") : -2]
    with pytest.raises(dc.LimitError, match="500 scans"):
        dc.decode(progressive[:-2] + last_scan * 500 + b"\xff\xd9")


@pytest.mark.parametrize("name", ["PNG", "WebP", "GIF", "TIFF", "BMP"])
def test_other_formats_are_named(name):
    Image.fromarray(picture()).save(file := io.BytesIO(), name)
    with pytest.raises(dc.DecodeError, match=f"this is a {name} file"):
        dc.decode(file.getvalue())


@pytest.mark.parametrize(
    ("change", "feature"),
    [
        (lambda d: d.replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"), "12-bit"),
        (lambda d: d.replace(b"\xff\xc0", b"\xff\xc5"), "hierarchical"),
        (lambda d: resized(d, 83, 0), "DNL"),
    ],
)
def test_unsupported_features_are_named(change, feature):
    data = change(pillow_encode(np.zeros((61, 83, 3), np.uint8)))
    with pytest.raises(dc.DecodeError, match=feature):
        dc.decode(data)
    assert dc.info(data).decoder is None


def test_a_lost_or_repeated_scan_is_damage(backend):
    data = pillow_encode(picture(), progressive=True)
    lost_dc = data.replace(b"\xff\xda", b"\xff\xe5", 1)
    repeated = data[:-2] + data[data.rindex(b"\xff\xda") :]
    for damaged in lost_dc, repeated:
        with pytest.raises(dc.DecodeError, match="out of order, repeated or missing"):
            dc.decode(damaged, backend=backend)
        assert dc.decode(damaged, partial=True, backend=backend).shape == (61, 83, 3)


def test_missing_restart_markers_are_damage(backend):
    data = pillow_encode(picture("flat", 400, 400), restart_marker_rows=99)
    with pytest.raises(dc.DecodeError, match="MCUs early"):
        dc.decode(data.replace(b"\xff\xdd\0\4\x09\xab", b"\xff\xdd\0\4\0\1"), backend=backend)


def test_pillows_pixel_limit_is_a_limit_error(monkeypatch):
    data = pillow_encode(picture(), progressive=True)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(dc.LimitError, match="Pillow's limit"):
        dc.decode(data[: data.rindex(b"\xff\xda")] + b"\xff\xd9")


def test_a_thumbnail_never_passes_for_the_picture():
    exif = b"Exif\0\0" + bytes(70_000) + pillow_encode(picture(width=16, height=16))
    wrapped_length = struct.pack(">H", (len(exif) + 2) % 65536)
    data = b"\xff\xd8\xff\xe1" + wrapped_length + exif + pillow_encode(picture())[2:]
    for read in dc.decode, dc.info, dc.transform:
        with pytest.raises(dc.DecodeError, match="another image starts at byte 70012"):
            read(data)
