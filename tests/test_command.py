"""What the subcommands share (files, streams, errors and start-up), and the small ones."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import pytest
from command import (
    PHOTO,
    PROCESS,
    ROOT,
    XMP,
    camera_file,
    files_in,
    load,
    pillow_jpeg,
    records,
    run,
    save,
)
from numpy.testing import assert_array_equal
from PIL import Image

pytestmark = pytest.mark.usefixtures("in_empty_folder")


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


def test_standard_output_may_be_named_while_it_goes_to_a_file():
    save("in.png")
    with open("out", "wb") as out:
        subprocess.run([*PROCESS, "encode", "in.png", "-o", "/dev/stdout"], stdout=out, check=True)
    assert Path("out").read_bytes() == pillow_jpeg()


@pytest.mark.parametrize("source", ["in.jpg", "in.png"])
def test_broken_exif_does_not_block_fitting_or_comparing(source):
    save(source, exif=b"Exif\0\0nonsense")
    run(f"encode {source} -o out.jpg --fit 48x48")
    assert load("out.jpg").size == (48, 32)
    assert "identical" in run(f"compare {source} {source}").stdout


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
