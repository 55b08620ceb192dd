"""The command on single files."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import PHOTO, PROCESS, ROOT, files_in, load, pillow_jpeg, records, run, save, upright
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms, ImageOps
from skimage import metrics

pytestmark = pytest.mark.usefixtures("in_empty_folder")

MAKE, ORIENTATION = 0x010F, 0x0112
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<x:xmpmeta><rdf:Description tiff:Orientation="6" dc:creator="Ada"/></x:xmpmeta>'


def camera_file(name="in.jpg"):
    exif = Image.Exif()
    exif[MAKE], exif[ORIENTATION] = "Acme", 6
    return save(name, exif=exif, icc_profile=PROFILE, xmp=XMP, comment="Hello", dpi=(300, 300))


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


def test_transparency_needs_a_background():
    save("in.png", Image.new("RGBA", (16, 16), (9, 9, 9, 0)))
    for line in "encode in.png -o out.jpg", "sweep in.png", "compare in.png in.png":
        assert "give --background white or another colour" in run(line, status=1).stderr
    run("encode in.png -o out.jpg --background #ff8000")
    assert Path("out.jpg").read_bytes() == pillow_jpeg(Image.new("RGB", (16, 16), "#ff8000"))


@pytest.mark.parametrize("line", ["encode -o out.jpg", "explain -o out.html", "sweep"])
def test_a_float_image_is_refused_in_one_line(line):
    save("in.tif", PHOTO.convert("F"))
    assert re.fullmatch("Error: .*no agreed range.*\n", run(line, "in.tif", status=1).stderr)


@pytest.mark.parametrize("line", ["encode -o out.jpg", "explain -o out.html", "sweep", "info"])
@pytest.mark.parametrize("name", ["quality=90.png", 'a (trim=True) background="white".png'])
def test_names_are_never_rewritten_as_flags(line, name):
    Path(name).write_text("damaged")
    assert name in run(line, name, status=1).stderr


@pytest.mark.parametrize(
    "line",
    ["encode -o out.jpg", "transform -o out.jpg", "explain -o out.html", "sweep", "compare in.jpg"],
)
def test_a_flag_is_not_advised_where_there_is_none(line):
    Path("in.jpg").write_bytes(pillow_jpeg()[:-200])
    assert run(line, "in.jpg", status=1).stderr.endswith("the file is truncated\n")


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


def test_netpbm_files_hold_what_their_suffix_says():
    save("colour.jpg"), save("grey.jpg", PHOTO.convert("L"))
    for flags in "", "--format ppm":
        assert "give --mode L" in run(f"decode colour.jpg -o out.pgm {flags}", status=1).stderr
    run("decode colour.jpg -o out.pgm --mode L")
    run("decode grey.jpg -o out.ppm")
    run("decode grey.jpg -o out.pnm")
    assert [Path(f"out.p{kind}m").read_bytes()[:2] for kind in "gpn"] == [b"P5", b"P6", b"P5"]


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


@pytest.mark.parametrize("flag", ["--exif", "--icc-profile"])
def test_a_picture_is_not_stored_as_metadata(flag):
    camera_file("in.jpg")
    assert "alone" in run(f"encode in.jpg -o out.jpg {flag} in.jpg", status=2).stderr


def test_standard_output_may_be_named_while_it_goes_to_a_file():
    save("in.png")
    with open("out", "wb") as out:
        subprocess.run([*PROCESS, "encode", "in.png", "-o", "/dev/stdout"], stdout=out, check=True)
    assert Path("out").read_bytes() == pillow_jpeg()


def test_no_page_is_dropped():
    save("in.tif", save_all=True, append_images=[PHOTO])
    assert "2 frames" in run("encode in.tif -o out.jpg", status=1).stderr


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


@pytest.mark.parametrize("source", ["in.jpg", "in.png"])
def test_broken_exif_does_not_block_fitting_or_comparing(source):
    save(source, exif=b"Exif\0\0nonsense")
    run(f"encode {source} -o out.jpg --fit 48x48")
    assert load("out.jpg").size == (48, 32)
    assert "identical" in run(f"compare {source} {source}").stdout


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


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        ("decode cut.jpg -o out.png", "(--partial returns the rest)"),
        ("decode rgb.jpg -o out --max-pixels 9", "and --max-pixels is 9"),
        ("transform rgb.jpg -o out --grey", "decode it with --mode L"),
        ("compare cut.jpg rgb.jpg", "the file is truncated"),
    ],
)
def test_json_words_an_error_as_the_terminal_does(line, ending):
    Path("cut.jpg").write_bytes(pillow_jpeg()[:-200])
    save("rgb.jpg", keep_rgb=True)
    result = run(line, "--json", status=1)
    (record,) = records(result)
    assert record["error"].endswith(ending) and record["error"] in result.stderr


@pytest.mark.parametrize("line", ["compare in.jpg -", "explain - -o out.html", "sweep -"])
def test_an_error_names_a_stream_and_not_its_copy(line):
    save("in.jpg")
    assert run(line, status=1, input=b"damaged").stderr.startswith("Error: -")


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


@pytest.mark.skipif(not shutil.which("jpegtran"), reason="needs jpegtran")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("--rotate 90", "-rotate 90"),
        ("--flip vertical --progressive", "-flip vertical -progressive"),
        ("--crop 16,0,70,40 --grey --optimize", "-crop 54x40+16+0 -grayscale"),
    ],
)
def test_transform_gives_jpegtrans_pixels(ours, theirs):
    save("in.jpg")
    run(f"transform in.jpg -o out.jpg {ours}")
    expected = subprocess.check_output(["jpegtran", *theirs.split(), "in.jpg"])
    assert_array_equal(load("out.jpg"), Image.open(BytesIO(expected)))
    assert ("progressive" in load("out.jpg").info) == ("progressive" in ours)


def test_an_imperfect_transform_needs_trim():
    save("in.jpg", PHOTO.crop((0, 0, 90, 64)))
    assert "--trim" in run("transform in.jpg -o out.jpg --flip horizontal", status=1).stderr
    run("transform in.jpg -o out.jpg --flip horizontal --trim")
    assert load("out.jpg").size == (80, 64)


@pytest.mark.parametrize("command", ["encode -q 10", "transform --grey"])
def test_a_file_is_replaced_only_by_force_and_stays_private(command):
    original = save("in.jpg")
    os.chmod("in.jpg", 0o600)
    assert "--force" in run(f"{command} in.jpg -o in.jpg", status=1).stderr
    assert Path("in.jpg").read_bytes() == original
    run(f"{command} in.jpg -o in.jpg --force")
    assert Path("in.jpg").read_bytes() != original
    assert (files_in("."), os.stat("in.jpg").st_mode & 0o777) == (["in.jpg"], 0o600)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner():
    save("in.jpg")
    os.chown("in.jpg", 1234, 2345)
    run("transform in.jpg -o in.jpg --force")
    assert (os.stat("in.jpg").st_uid, os.stat("in.jpg").st_gid) == (1234, 2345)


def test_standard_input_and_output_carry_images():
    jpeg = subprocess.check_output([*PROCESS, "encode", "-", "-o", "-"], input=save("in.png"))
    assert jpeg == pillow_jpeg()
    image = Image.open(BytesIO(run("decode - -o - --format bmp", input=jpeg).stdout_bytes))
    assert image.format == "BMP"
    assert_array_equal(image, Image.open(BytesIO(jpeg)))
    assert records(run("info - --json", input=jpeg))[0]["source"] == "-"


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("encode missing.png -o out.jpg", 1, "missing.png: No such file"),
        ("encode text.png -o out.jpg", 1, "text.png: this is not an image"),
        ("encode cut.png -o out.jpg", 1, "cut.png: image file is truncated"),
        ("encode in.png -o in.png/out.jpg", 1, "cannot write in.png/out.jpg"),
        ("encode in.png -o out.jpg --exif missing", 1, "missing: No such file"),
        ("decode in.png -o out.png", 1, "PNG"),
        ("info in.png", 1, "PNG"),
        ("encode in.png -o out.png", 2, "must end in"),
        ("decode in.png -o out.jpg", 2, "must end in"),
        ("decode in.png -o out.png --format bmp", 2, "contradicts"),
        ("encode in.png -o out.jpg --fit 256", 2, "WxH"),
        ("encode in.png -o out.jpg --fit 0x5", 2, "at least 1"),
        ("encode in.png -o out.jpg --qtables text.png", 2, "64 whole numbers"),
        ("encode in.png cut.png -o out.jpg", 2, "must name a folder"),
        ("encode - in.png -o out", 2, "only input"),
        ("encode in.png -o - --json", 2, "standard output"),
        ("encode in.png -o out.jpg --scheduler 127.0.0.1", 2, "must name a folder"),
        ("encode in.png cut.png -o out --dpi 1x99999", 1, "dpi must be"),
        ("encode in.png -o out.jpg -q 9 --target-psnr 30", 1, "give it or --quality, not"),
        ("encode in.png -o out --target-psnr 9 --target-bytes 9", 1, "-psnr or --target-bytes,"),
        ("compare - -", 2, "only one of A and B"),
        ("compare in.png .", 2, "two files or two folders"),
    ],
)
def test_errors_name_their_cause_and_write_nothing(line, status, cause):
    Path("cut.png").write_bytes(save("in.png")[:-2000])
    Path("text.png").write_text("Dear reader")
    error = run(line, status=status).stderr
    assert cause in error.splitlines()[-1]
    assert status == 2 or error.count("\n") == 1
    assert sorted(os.listdir()) == ["cut.png", "in.png", "text.png"]


def test_info_describes_the_header():
    camera_file()
    text = run("info in.jpg --verbose").stdout
    for fact in "96x64", "YCbCr 4:2:0", "baseline", "about 75", "300x300", "Hello", "scan 1":
        assert fact in text
    (record,) = records(run("info in.jpg --json"))
    expected = {"width": 96, "orientation": 6, "comments": ["Hello"], "xmp_bytes": len(XMP)}
    assert expected.items() <= record.items()
    assert record["qtables"][0] == list(load("in.jpg").quantization[0])


def test_control_characters_are_escaped():
    save("a\x1b[2J.jpg", comment="é\x1b]0;title\x07\n\u202e".encode() + b"\xff")
    Path("b\x1b[2J.jpg").write_text("not a JPEG")
    result = run("info .", status=1)
    assert r"a\x1b[2J.jpg" in result.stdout
    assert r"é\x1b]0;title\x07\n\u202e\xff" in result.stdout
    assert r"b\x1b[2J.jpg" in result.stderr


@pytest.mark.parametrize(
    ("line", "needless"),
    [
        ("--version", "numpy"),
        ("info in.jpg", "PIL|concurrent|dctcodec.ops"),
        ("transform in.jpg -o out.jpg", "PIL"),
        ("encode in.jpg -o out --fit 8x8", "PIL"),
        ("decode in.jpg -o out.png", "distributed"),
    ],
)
def test_a_command_starts_without_needless_imports(line, needless):
    save("in.jpg")
    command = [sys.executable, "-X", "importtime", *PROCESS[1:], *line.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imports
    assert not re.search(rf"\b({needless}|pycuda|dctcodec.stages)\b", imports)


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs /proc")
def test_a_command_runs_with_the_collector_and_without_blas_threads(monkeypatch):
    save("in.jpg")
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    script = """if True:
        import atexit, gc, os, dctcodec.cli
        atexit.register(lambda: print(gc.isenabled(), len(os.listdir("/proc/self/task"))))
        dctcodec.cli.main()
    """
    assert subprocess.check_output([sys.executable, "-c", script, "info", "in.jpg"]).endswith(
        b"\nTrue 1\n"
    )


def test_a_wrong_setting_is_reported_in_one_line():
    command = ["env", "DCTCODEC_THREADS=many", *PROCESS, "info", "in.jpg"]
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    assert errors == "Error: DCTCODEC_THREADS must be a whole number, not 'many'\n"


def test_compare_agrees_with_scikit_image():
    save("a.png"), save("b.jpg")
    a, b = upright("a.png"), upright("b.jpg")
    psnr = metrics.peak_signal_noise_ratio(a, b)
    ssim = metrics.structural_similarity(
        a, b, channel_axis=2, gaussian_weights=True, use_sample_covariance=False
    )
    (record,) = records(run(f"compare a.png b.jpg --json --min-psnr {psnr - 0.001}"))
    assert (record["psnr"], record["mse"]) == pytest.approx(
        (psnr, metrics.mean_squared_error(a, b))
    )
    assert record["ssim"] == pytest.approx(ssim, abs=1e-5)
    assert "below" in run(f"compare a.png b.jpg --min-psnr {psnr + 0.001}", status=1).stderr
    (record,) = records(run("encode a.png -o c.jpg --psnr --json"))
    assert record["psnr"] == pytest.approx(psnr)


def test_compare_sees_what_a_viewer_sees():
    camera_file("turned.png")
    save("upright.png", PHOTO.transpose(Image.Transpose.ROTATE_270).convert("RGBA"))
    assert "identical" in run("compare turned.png upright.png --min-psnr 99").stdout
    grey = np.asarray(PHOTO.convert("L"))
    save("palette.png", Image.fromarray(grey).convert("P"))
    save("deep.png", Image.fromarray(grey * np.uint16(257)))
    (record,) = records(run("compare palette.png deep.png --json"))
    assert (record["mse"], record["psnr"]) == (0, None)
    assert "64x96 and 96x64" in run("compare turned.png deep.png", status=1).stderr


@pytest.mark.parametrize("orientation", range(2, 9))
def test_compare_applies_every_orientation(orientation):
    (exif := Image.Exif())[ORIENTATION] = orientation
    save("tagged.png", exif=exif)
    save("upright.png", Image.fromarray(upright("tagged.png")))
    assert "identical" in run("compare tagged.png upright.png").stdout


def test_compare_keeps_all_sixteen_bits():
    for name, value in ("a.png", 1000), ("b.png", 1003):
        save(name, Image.fromarray(np.full((16, 16), value, np.uint16)))
    assert records(run("compare a.png b.png --json"))[0]["mse"] == 9


def test_doctor_checks_each_backend(backend):
    (report,) = records(run("doctor --json"))
    assert "Pillow's bytes and pixels" in report["checks"][backend]


def test_doctor_says_why_there_is_no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.delenv("DCTCODEC_BACKEND", raising=False)
    report = subprocess.check_output([*PROCESS, "doctor"], text=True)
    assert re.match(r"backend +cpu\nGPU +not usable: .*(driver|CUDA|nvcc)", report)
    monkeypatch.setenv("DCTCODEC_BACKEND", "cuda")
    assert subprocess.run([*PROCESS, "doctor"], capture_output=True).returncode == 1


def test_a_driver_without_its_tools_gets_one_warning():
    save("in/a.bmp", PHOTO.resize((2000, 2000))), save("in/b.bmp", PHOTO.resize((2000, 2000)))
    script = """if True:
        import sys
        from dctcodec import backends, cli
        sys.modules["pycuda"] = None
        backends._has_driver = lambda: True
        backends._forgone = backends.CUDA_START_UP  # as after much work on the CPU
        cli.main()
    """
    command = [sys.executable, "-W", "always", "-c", script, "encode", "in", "-o", "out", "--quiet"]
    environment = os.environ | {"DCTCODEC_BACKEND": ""}
    errors = subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stderr
    assert re.fullmatch(r"Warning: dctcodec is using the CPU: PyCUDA is not installed.*\n", errors)


def test_the_manuals_commands_run():
    shutil.copytree(ROOT / "images", "images")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/command.md").read_text(), re.DOTALL)
    script = "".join([f'dctcodec() {{ {shlex.join(PROCESS)} "$@"; }}\n', *blocks])
    subprocess.run(["bash", "-e", "-o", "pipefail", "-c", script], check=True)
    assert load("pixels/thumbnails/coffee.tiff").size == (256, 171)
