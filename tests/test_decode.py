import io
import struct

import numpy as np
import pytest
from pictures import (
    KINDS,
    assert_same,
    exif_with,
    libjpeg,
    picture,
    pillow_decode,
    pillow_encode,
    random_case,
)
from PIL import Image, ImageOps

import dctcodec as dc
from dctcodec.codec import entropy_decode, scan_jobs


def cjpeg(flags, pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PPM")
    return libjpeg(f"cjpeg {flags}", file.getvalue())


def assert_decodes_like_pillow(data, backend):
    smaller_side = min(Image.open(io.BytesIO(data)).size)
    for scale in 1, 2, 4, 8:
        if scale <= smaller_side:
            assert_same(
                dc.decode(data, scale=scale, backend=backend), pillow_decode(data, None, scale)
            )


@pytest.mark.parametrize("seed", range(150))
def test_random_files_give_pillows_pixels(backend, seed):
    pixels, options = random_case(seed)
    assert_decodes_like_pillow(pillow_encode(pixels, **options), backend)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options",
    [{}, {"quality": 100}, {"optimize": True}, {"keep_rgb": True}, {"restart_marker_blocks": 700}],
    ids=str,
)
@pytest.mark.parametrize("piece", [None, 5], ids=["usual pieces", "tiny pieces"])
def test_pieces_fall_into_step_without_help(backend, monkeypatch, kind, options, piece):
    if piece:
        monkeypatch.setattr(scan_jobs, "piece_bytes", lambda total: piece)
    monkeypatch.delattr(entropy_decode, "decode_on_host")  # which would hide a failure
    data = pillow_encode(picture(kind, *((331, 233) if piece else (1031, 533))), **options)
    assert_same(dc.decode(data, backend=backend), pillow_decode(data))


@pytest.mark.parametrize("size", [(65500, 1), (1, 65500), (65500, 17), (1, 1)])
def test_extreme_sizes(backend, size):
    data = pillow_encode(picture("photo", *size))
    assert_same(dc.decode(data, backend=backend), pillow_decode(data))


@pytest.mark.parametrize(
    "sampling",
    ["1x2", "4x1", "4x2", "1x4", "3x1", "2x3", "2x2,2x1,1x2", "1x1,2x2,2x2", "4x1,2x1,1x1"],
)
@pytest.mark.parametrize("flags", ["", "-progressive -restart 2B"])
def test_any_sampling(backend, sampling, flags):
    for size in (83, 61), (3, 9), (33, 2):
        data = cjpeg(f"-sample {sampling} {flags}", picture("photo", *size))
        assert_decodes_like_pillow(data, backend)


SCRIPTS = {
    "one scan each, out of order": "2; 0; 1;",
    "chroma together": "1 2; 0;",
    "spectral selection": "0: 0 0 0 0; 1 2: 0 0 0 0;"
    "0: 9 63 0 0; 0: 1 8 0 0; 2: 1 63 0 0; 1: 1 63 0 0;",
    "many bits": "0 1 2: 0 0 0 2; 0 1 2: 0 0 2 1; 0 1 2: 0 0 1 0;"
    + "".join(f"{c}: 1 63 0 3; {c}: 1 63 3 2; {c}: 1 63 2 1; {c}: 1 63 1 0;" for c in range(3)),
    "unfinished": "0 1 2: 0 0 0 1; 0: 1 5 0 0;",
}


@pytest.mark.parametrize("name", SCRIPTS)
@pytest.mark.parametrize("flags", ["", "-optimize -restart 1"])
def test_any_scan_script(backend, tmp_path, name, flags):
    (script := tmp_path / "scans").write_text(SCRIPTS[name])
    data = cjpeg(f"-quality 95 -scans {script} {flags}", picture())
    assert_decodes_like_pillow(data, backend)
    assert dc.info(data).decoder == ("Pillow" if name == "unfinished" else "dctcodec")


def test_large_arithmetic_files_go_to_pillow(backend):
    data = cjpeg("-arithmetic -quality 95", picture("noise", 400, 300))
    assert len(data) > 65536
    assert dc.info(data).decoder == "Pillow"
    assert_decodes_like_pillow(data, backend)
    with pytest.raises(dc.DecodeError, match="truncated"):
        dc.decode(data[:-999], backend=backend)


def test_pillows_codec_is_not_in_the_path(backend, monkeypatch):
    pixels = picture()
    data = pillow_encode(pixels, progressive=True)
    expected = pillow_decode(data)
    monkeypatch.delattr(Image.core, "jpeg_decoder")
    monkeypatch.delattr(Image.core, "jpeg_encoder")
    assert dc.encode(pixels, progressive=True, backend=backend) == data
    assert_same(dc.decode(data, backend=backend), expected)


def without_huffman_tables(data):
    return data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xdd") :]


def after_start(extra):
    return lambda data: data[:2] + extra + data[2:]


QUIRKS = {
    "no Huffman tables": without_huffman_tables,
    "fill bytes": lambda d: d.replace(b"\xff\xdb", b"\xff\xff\xff\xdb").replace(
        b"\xff\xd1", b"\xff\xff\xd1"
    ),
    "stray bytes": lambda d: d.replace(b"\xff\xc0", b"stray\0\xff\0\xff\xc0", 1),
    "no end marker": lambda d: d[:-2],
    "needless DNL": lambda d: d[:-2] + b"\xff\xdc\0\4\0\x3d\xff\xd9",
    "another picture follows": lambda d: d + pillow_encode(picture("noise")),
    "video follows": lambda d: d + picture("noise", 300, 300).tobytes(),
    "empty segments": after_start(b"\xff\xe1\0\2\xff\xe2\0\2\xff\xfe\0\2\xff\xe0\0\0"),
    "broken EXIF": after_start(b"\xff\xe1\0\x12Exif\0\0II*\0\xff\xff\xff\x7f\1\0"),
    "broken profile": after_start(b"\xff\xe2\0\x0eICC_PROFILE\0"),
    "odd identifiers": lambda d: d.replace(
        b"\3\1\x22\0\2\x11\1\3", b"\3\0\x22\0\x99\x11\1\xfe"
    ).replace(b"\3\1\0\2\x11\3\x11", b"\3\0\0\x99\x11\xfe\x11"),
}


@pytest.mark.parametrize("name", QUIRKS)
def test_what_cameras_really_write(backend, name):
    clean = pillow_encode(picture(), restart_marker_rows=1)
    data = QUIRKS[name](clean)
    assert data != clean
    assert_same(dc.decode(data, backend=backend), pillow_decode(clean))
    assert dc.info(data).width == 83


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("channels", [1, 3])
def test_orientation(backend, orientation, channels):
    data = pillow_encode(picture("photo", 301, 45, channels), exif=exif_with(orientation))
    assert_decodes_like_pillow(data, backend)
    planes = np.atleast_3d(pillow_decode(data)).transpose(2, 0, 1)
    assert_same(dc.decode(data, layout="CHW", backend=backend), planes)
    assert_same(dc.decode(data, orient=False, backend=backend), pillow_decode(data, orient=False))


@pytest.mark.parametrize("stored", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("mode", ["L", "RGB", "YCbCr", "CMYK"])
def test_modes(backend, stored, mode):
    data = pillow_encode(picture(channels=len(stored)), stored)
    ours, expected = dc.decode(data, mode, backend=backend), pillow_decode(data, mode)
    if (stored, mode) == ("CMYK", "YCbCr"):  # Pillow's convert truncates where JFIF rounds
        assert np.abs(ours - expected.astype(int)).max() <= 1
    else:
        assert_same(ours, expected)


@pytest.mark.parametrize(("size", "scale"), [((40, 50), 8), ((100, 133), 4), ((500, 300), 1)])
def test_size_is_a_scaled_decode_and_an_antialiased_resize(backend, size, scale):
    data = pillow_encode(picture("photo", 640, 480), exif=exif_with(6))
    scaled = Image.fromarray(pillow_decode(data, scale=scale))
    expected = np.asarray(scaled.resize(size, Image.Resampling.BILINEAR), int)
    assert np.abs(dc.decode(data, size=size, backend=backend) - expected).max() <= 1


@pytest.mark.parametrize("orientation", range(1, 9))
def test_size_keeps_the_geometry_where_the_scale_rounds_up(backend, orientation):
    data, size = pillow_encode(picture("photo", 401, 323), exif=exif_with(orientation)), (39, 39)
    stored = Image.open(io.BytesIO(data))
    _, box = stored.draft("RGB", size)
    expected = ImageOps.exif_transpose(stored.resize(size, Image.Resampling.BILINEAR, box))
    result = dc.decode(data, size=size, backend=backend)
    assert np.abs(result - np.asarray(expected, int)).max() <= 1


def test_results_can_stay_on_the_gpu(cuda):
    data = pillow_encode(picture())
    result = dc.decode(data, output="cuda")
    for seed in range(5):
        dc.decode(pillow_encode(picture("noise", seed=seed)), output="cuda")
    assert isinstance(result, dc.DeviceArray)
    assert_same(result, pillow_decode(data))


def test_sources(tmp_path):
    data = pillow_encode(picture())
    (path := tmp_path / "été 1.JPG").write_bytes(data)
    buffers = bytearray(data), memoryview(data), np.frombuffer(data, np.uint8), io.BytesIO(data)
    for source in path, str(path), *buffers:
        assert_same(dc.decode(source), pillow_decode(data))
    with pytest.raises(TypeError, match="bytes, a path or a binary file"):
        dc.decode(7)


def test_a_file_is_read_from_where_it_stands_unless_that_is_its_end():
    data = pillow_encode(picture())
    (saved := io.BytesIO()).write(data)
    (wrapped := io.BytesIO(b"head" + data)).seek(4)
    for source in saved, saved, wrapped:
        assert_same(dc.decode(source), pillow_decode(data))


@pytest.mark.parametrize(
    "option",
    [{"mode": "RGBA"}, {"scale": 3}, {"layout": "WHC"}, {"output": "gpu"}, {"size": (0, 4)}],
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        dc.decode(pillow_encode(picture()), **option)


def test_info():
    extras = {"icc_profile": bytes(range(256)) * 600, "xmp": b"<x/>", "dpi": (300, 150)}
    coding = {"quality": 83, "subsampling": "4:2:2", "progressive": True}
    data = pillow_encode(picture(), exif=exif_with(6), comment=b"hello", **extras, **coding)
    info = dc.info(data)
    assert {name: getattr(info, name) for name in extras | coding} == extras | coding
    assert (info.width, info.height, info.mode, info.orientation) == (83, 61, "YCbCr", 6)
    assert (info.exif, info.comments) == (exif_with(6), (b"hello",))
    assert list(info.qtables[0]) == Image.open(io.BytesIO(data)).quantization[0]
    assert len(info.scans) == data.count(b"\xff\xda") == 10
    assert info.scans[-1].offset + info.scans[-1].size == len(data) - 2


ODD_EXIF = {
    "doubled prefix": b"Exif\0\0" + exif_with(6),
    "rational": b"Exif\0\0MM\0*" + struct.pack(">IHHHIIIII", 8, 1, 274, 5, 1, 26, 0, 12, 2),
    "no value": b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 274, 3, 0, 6, 0, 0),
    "no header": exif_with(6).replace(b"MM\0*", b"MM??"),
}


@pytest.mark.parametrize("name", ODD_EXIF)
def test_odd_orientations_are_read_as_pillow_reads_them(name):
    data = pillow_encode(picture(), exif=ODD_EXIF[name])
    assert_same(dc.decode(data), pillow_decode(data))
    assert dc.info(dc.transform(data, orient=True, trim=True)).orientation == 1


def test_exif_after_the_first_scan_is_too_late():
    data = pillow_encode(picture(), progressive=True)
    at, block = data.rindex(b"\xff\xda"), exif_with(6)
    late = data[:at] + b"\xff\xe1" + (len(block) + 2).to_bytes(2) + block + data[at:]
    assert_same(dc.decode(late), pillow_decode(late))


def test_density_may_come_from_exif():
    (exif := Image.Exif()).update({0x011A: 100, 0x011B: 50, 0x0128: 3})
    assert dc.info(pillow_encode(picture(), exif=exif)).dpi == (254, 127)


def test_tables_and_restart_intervals_may_change_between_scans(backend):
    planes = [picture(channels=1, seed=seed) for seed in range(3)]
    files = [
        pillow_encode(plane, quality=30 * n + 20, optimize=True, restart_marker_blocks=n * 5 + 1)
        for n, plane in enumerate(planes)
    ]
    data = b"\xff\xd8\xff\xc0\0\x11\x08\0\x3d\0\x53\3\1\x11\0\2\x11\0\3\x11\0"
    for n, file in enumerate(files):
        steps, scan = file[file.index(b"\xff\xdb") :][:69], file[file.index(b"\xff\xc4") : -2]
        data += steps + scan.replace(b"\xda\0\x08\1\1", b"\xda\0\x08\1%c" % (n + 1))
    data += b"\xff\xd9"
    assert_same(
        dc.decode(data, "YCbCr", backend=backend), np.dstack(list(map(pillow_decode, files)))
    )
    assert_decodes_like_pillow(data, backend)
