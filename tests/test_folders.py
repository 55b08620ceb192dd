"""The command on many files."""

import errno
import gc
import os
import pty
import signal
import subprocess
import sys
from contextlib import closing
from itertools import count, islice
from pathlib import Path

import pytest
from command import PHOTO, PROCESS, files_in, load, pillow_jpeg, records, run, save, upright
from numpy.testing import assert_array_equal
from pictures import exif_with
from PIL import Image, ImageOps

from dctcodec.backends.host import threads
from dctcodec.files import write_whole
from dctcodec.folders import Decode, Encode, Transform, batch, convert
from dctcodec.folders.pictures import Picture
from dctcodec.folders.pool import in_threads
from dctcodec.folders.steps import Task

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def statuses(result):
    return {record["source"]: record["status"] for record in records(result)}


def test_a_tree_is_mirrored(backend):
    names = ["a.b.PNG", "a/a.Tif", "a/deep/crème brûlée.bmp", "a.png", os.fsdecode(b"caf\xe9.png")]
    for name in names:
        save(f"in/{name}")
    summary = run(f"encode in -o out --backend {backend}").stderr
    before = sum(os.path.getsize(f"in/{name}") for name in names)
    assert f"Wrote 5 files: {before:,} bytes to {5 * len(pillow_jpeg()):,}" in summary
    assert files_in("out") == sorted(str(Path(name).with_suffix(".jpg")) for name in names)
    run(f"decode out -o back --backend {backend}")
    assert files_in("back") == sorted(str(Path(name).with_suffix(".png")) for name in names)
    assert_array_equal(upright("back/a/a.png"), upright("out/a/a.jpg"))


def test_each_file_of_a_mixed_batch_gets_its_own_result(backend):
    pictures = [
        PHOTO.crop((n, 0, 96, 64 - n % 3)).convert("L" if n % 4 else "RGB") for n in range(40)
    ]
    for number, picture in enumerate(pictures):
        save(f"in/{number}.png", picture)
    Path("in/17.png").write_text("damaged")
    result = run(f"encode in -o out --threads 2 --backend {backend}", status=1)
    assert "Error: in/17.png: " in result.stderr
    assert "Wrote 39 files" in result.stderr and "Failed on 1 file" in result.stderr
    Path("out/17.jpg").write_bytes(pillow_jpeg()[:-200])
    for line in "decode out -o back", "encode out -o small --fit 32x32":
        assert "out/17.jpg: " in run(f"{line} --threads 2 --backend {backend}", status=1).stderr
    for number, picture in enumerate(pictures):
        if number != 17:
            assert Path(f"out/{number}.jpg").read_bytes() == pillow_jpeg(picture)
            assert_array_equal(upright(f"back/{number}.png"), upright(f"out/{number}.jpg"))
            small, fitted = load(f"small/{number}.jpg"), ImageOps.contain(picture, (32, 32))
            assert (small.size, small.mode) == (fitted.size, fitted.mode)


def test_among_several_inputs_folders_keep_their_names():
    save("cats/1.png"), save("dogs/1.png"), save("else/1.png")
    run("encode cats dogs/ else/1.png else/1.png -o out")
    assert files_in("out") == ["1.jpg", "cats/1.jpg", "dogs/1.jpg"]


def test_one_file_can_go_into_a_folder():
    save("in.png")
    run("encode in.png -o out")
    run("encode in.png -o v1.2/")
    assert files_in(".") == ["in.png", "out/in.jpg", "v1.2/in.jpg"]


@pytest.mark.parametrize("force", ["", "--force"])
def test_inputs_that_share_an_output_are_reported(force):
    for name in "x/in/a.png", "x/in/a.q.png", "x/in/a.tif", "x/in/b.png", "y/in/b.png":
        save(name)
    result = run(f"encode x/in y/in -o out --json {force}", status=1)
    assert list(statuses(result).values()).count("failed") == 4
    assert "x/in/b.png: not converted, since y/in/b.png would also be written" in result.stderr
    assert files_in("out") == ["in/a.q.jpg"]


def test_other_entries_are_counted_and_broken_links_reported():
    save("in/a.png"), save("in/._a.png"), save("in/.cache/b.png")
    Path("in/a.txt").write_text("notes")
    os.mkfifo("in/pipe.png")
    os.symlink(".", "in/loop")
    os.symlink("nowhere", "in/gone.png")
    result = run("encode in -o out", status=1)
    assert "Ignored 5 items" in result.stderr and "in/gone.png: No such file" in result.stderr
    assert files_in("out") == ["a.jpg"]


@pytest.mark.parametrize("line", ["encode in -o out", "info in", "compare in out"])
def test_a_folder_that_cannot_be_listed_is_reported(monkeypatch, line):
    save("in/locked/a.jpg"), save("in/z.jpg"), save("out/z.jpg")
    scandir = os.scandir

    def refuse(path):
        if path == Path("in/locked"):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    assert "Error: in/locked: Permission denied" in run(line, status=1).stderr


@pytest.mark.parametrize("line", ["decode in -o out", "info in", "compare in in"])
def test_finding_nothing_is_a_failure(line):
    os.mkdir("in")
    assert "found no" in run(line, status=1).stderr


def test_a_second_run_leaves_outputs_alone():
    save("in/a.png"), save("in/b.png")
    kept = save("out/a.jpg", quality=5)
    assert "Left 1 existing output alone" in run("encode in -o out").stderr
    assert Path("out/a.jpg").read_bytes() == kept
    assert set(statuses(run("encode in -o out --json")).values()) == {"kept"}
    run("encode in -o out --force")
    assert Path("out/a.jpg").read_bytes() == pillow_jpeg()


@pytest.mark.parametrize(("output", "target"), [("in", "a.jpg"), ("in/out", "out/a.jpg")])
def test_outputs_among_the_inputs_are_not_converted_again(output, target):
    save("in/a.png")
    run(f"encode in -o {output}")
    summary = run(f"encode in -o {output}").stderr
    assert "Wrote 0 files" in summary and "Left 1 existing output alone; --force" in summary
    assert "Wrote 1 file" in run(f"encode in -o {output} --force").stderr
    assert files_in("in") == sorted(["a.png", target])


@pytest.mark.parametrize("force", ["", "--force"])
def test_an_unrelated_input_is_not_taken_for_an_output(force):
    save("in/b.png")
    unrelated = save("in/b.jpg", PHOTO.rotate(180))
    errors = run(f"encode in -o in {force}", status=1).stderr
    assert "in/b.png: not converted" in errors and "another input, in/b.jpg" in errors
    assert "--force" not in errors
    assert Path("in/b.jpg").read_bytes() == unrelated


@pytest.mark.parametrize("force", ["", "--force"])
@pytest.mark.parametrize(
    ("line", "source", "other"),
    [
        ("transform out/in -o out", "out/in/in/a.jpg", "out/in/a.jpg"),
        ("encode out/in -o link", "out/in/in/x/a.png", "out/in/x/a.jpg"),
        ("transform a.jpg out -o out", "a.jpg", "out/a.jpg"),
        ("transform in x/b.jpg out/in/a.jpg -o out", "in/a.jpg", "out/in/a.jpg"),
    ],
)
def test_an_input_inside_the_output_folder_is_not_replaced(line, source, other, force):
    save(source), save("x/b.jpg")
    original = save(other, PHOTO.rotate(180))
    os.symlink("out", "link")
    result = run(f"{line} --json {force}", status=1)
    assert f"{source}: not converted, since its output would replace another input" in result.stderr
    assert Path(other).read_bytes() == original
    assert statuses(result)[other] == "written"


@pytest.mark.parametrize("line", ["out/in -o out", "out/in out/more -o out", "out -o out/new"])
def test_nested_folders_are_converted_again_where_no_input_is_at_stake(line):
    save("out/in/a.jpg"), save("out/more/b.jpg")
    for quality in 90, 10:
        assert set(statuses(run(f"encode {line} -q {quality} -f --json")).values()) == {"written"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_running_again_finishes_a_stopped_job(stop, capfd):
    save("in/0.png")
    for number in range(1, 1000):
        os.link("in/0.png", f"in/{number}.png")
    line = "encode in -o out --json --threads 2"

    def heed_signals():  # background jobs and nohup ignore them
        for number in signal.SIGINT, signal.SIGHUP:
            signal.signal(number, signal.SIG_DFL)

    # The report fills the pipe long before the job's end, so the job is still running.
    with subprocess.Popen(
        [*PROCESS, *line.split()], stdout=subprocess.PIPE, pipesize=4096, preexec_fn=heed_signals
    ) as job:
        job.stdout.readline()
        job.send_signal(stop)
        job.communicate()
    done = list(Path("out").glob("*.jpg"))
    assert stop == signal.SIGKILL or "Wrote at least " in capfd.readouterr().err
    assert job.returncode and 0 < len(done) < 1000
    assert stop == signal.SIGKILL or len(files_in("out")) == len(done)
    assert f"Left {len(done)} existing" in run(line).stderr
    assert [path.read_bytes() for path in Path("out").glob("*.jpg")] == [pillow_jpeg()] * 1000


def test_a_kill_during_a_write_leaves_nothing():
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except (AttributeError, OSError):
        pytest.skip("needs a file system with unnamed files")
    save("in/a.png")
    script = """if True:
        import os, dctcodec.cli
        os.link = lambda *_, **__: os.kill(os.getpid(), 9)
        dctcodec.cli.main()
    """
    killed = subprocess.run([sys.executable, "-c", script, "encode", "in", "-o", "out"])
    assert (killed.returncode, os.listdir("out")) == (-9, [])


@pytest.mark.parametrize("job", [Encode(), Encode(fit=(8, 8)), Decode(), Transform()])
def test_failed_files_are_freed_without_the_collector(job):
    save("in/clear.png", PHOTO.convert("LA").rotate(45))
    Path("in/cut.jpg").write_bytes(pillow_jpeg()[:-200])
    gc.collect()
    gc.disable()
    try:
        assert "failed" in [outcome.status for outcome in convert(job, ["in"], "out")]
        assert not [each.path for each in gc.get_objects() if type(each) is Picture]
    finally:
        gc.enable()


def test_a_write_that_fails_half_way_leaves_nothing():
    save("in/large.jpg"), save("in/small.jpg", PHOTO.resize((8, 8)))
    limited = ["bash", "-c", 'ulimit -f 4; exec "$@"', "-", *PROCESS]
    result = subprocess.run([*limited, "decode", "in", "-o", "out"], capture_output=True, text=True)
    assert result.returncode == 1 and "cannot write out/large.png" in result.stderr
    assert files_in("out") == ["small.png"]


def test_a_full_disk_ends_the_run(monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    save("in/a.png"), save("in/b.png")
    monkeypatch.setattr(os, "link", full)
    monkeypatch.setattr(os, "replace", full)
    errors = run("encode in -o out --quiet", status=1).stderr
    assert errors == "Error: cannot write out/a.jpg: No space left on device\n"
    assert files_in("out") == []


def test_progress_shows_only_on_a_terminal():
    save("in/a.png"), save("in/b.png")
    assert "2/2" not in run("encode in -o piped").stderr
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        subprocess.run([*PROCESS, "encode", "in", "-o", "out"], stderr=stderr, check=True)
        assert any(b"2/2" in line for line in islice(shown, 1))


def test_compare_pairs_folders_by_name():
    for name in "a/x/same.png", "b/x/same.bmp", "a/lossy.png", "b/lossy.jpg":
        save(name)
    for name in "a/twin.png", "a/twin.jpg", "b/twin.png", "b/twin.jpg":
        save(name)
    assert "Compared 4 pairs: 0 failed" in run("compare a b --min-psnr 20").stderr
    save("a/lone.png")
    result = run("compare a b --min-psnr 60 --json", status=1)
    failed = [(record["a"], record["b"]) for record in records(result) if record["error"]]
    assert failed == [("a/lone.png", None), ("a/lossy.png", "b/lossy.jpg")]


def test_endless_work_is_taken_only_a_little_ahead():
    numbers = count()
    with closing(in_threads(lambda number: [number], numbers)) as results:
        assert list(islice(results, 100)) == list(range(100))
    assert next(numbers) <= 100 + 4 * threads()


@pytest.mark.parametrize(
    ("job", "suffix", "sizes"),
    [
        (Encode(fit=(16, 16)), "jpg", [6]),
        (Encode(fit=(16, 16)), "png", [2, 2, 2]),
        (Decode(), "jpg", [2, 2, 2]),
    ],
)
def test_a_batch_is_cut_by_the_memory_that_it_holds(monkeypatch, job, suffix, sizes):
    tasks = [Task(Path(f"{n}.{suffix}"), Path(f"out/{n}{job.writes}")) for n in range(6)]
    for task in tasks:
        save(str(task.source), Image.new("RGB", (200, 100)))
    seen, convert = [], type(job).convert
    monkeypatch.setattr(batch, "_MOST_BYTES", 100_000)
    monkeypatch.setattr(type(job), "convert", lambda j, p: seen.append(len(p)) or convert(j, p))
    assert [outcome.status for outcome in batch.run_batch(job, tasks)] == ["written"] * 6
    assert list(filter(None, seen)) == sizes


def test_each_thumbnail_of_a_batch_keeps_its_own_metadata(backend):
    for number in range(64):
        save(f"in/{number}.jpg", comment=str(number % 3))
    run(f"encode in -o out --fit 32x32 --threads 1 --backend {backend}")
    assert [int(load(f"out/{n}.jpg").info["comment"]) for n in range(64)] == [
        n % 3 for n in range(64)
    ]


def test_a_job_runs_from_python():
    save("in/a.png")
    (outcome,) = convert(Encode({"quality": 50}), ["in"], "out")
    assert (outcome.status, outcome.target.read_bytes()) == ("written", pillow_jpeg(quality=50))
    with pytest.raises(TypeError, match="list of paths"):
        list(convert(Encode(), "in", "out"))
    with pytest.raises(ValueError, match="quality"):
        Encode({"quality": 101})


@pytest.mark.parametrize("links", [True, False])
def test_a_file_that_appears_meanwhile_is_not_replaced(monkeypatch, links):
    def unsupported(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not links:
        monkeypatch.setattr(os, "link", unsupported)
    write_whole(Path("file"), b"first")
    with pytest.raises(FileExistsError):
        write_whole(Path("file"), b"second")
    assert (files_in("."), Path("file").read_bytes()) == (["file"], b"first")


@pytest.mark.parametrize("job", ["transform", "encode"])
@pytest.mark.parametrize("output", ["in", "link"])
def test_in_place_every_jpeg_is_its_own_output(job, output):
    names = ["IMG_1.JPG", "a.jpg", "b.jpeg", "c.JPG", "c.jpg"]
    for name in names:
        save(f"in/{name}", comment=b"secret")
    os.symlink("in", "link")
    assert "Left 5 existing outputs alone" in run(f"{job} in -o {output} --strip").stderr
    run(f"{job} in -o {output} --strip --force")
    assert files_in("in") == names
    assert not any(b"secret" in Path("in", name).read_bytes() for name in names)


def test_in_place_a_stereo_file_keeps_its_other_view():
    both = save("in/a.mpo", save_all=True, append_images=[PHOTO])
    run("transform in -o in --force")
    assert files_in("in") == ["a.jpg", "a.mpo"] and Path("in/a.mpo").read_bytes() == both


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_job_that_shrinks_takes_every_keyword(suffix):
    save(f"in/a.{suffix}", exif=exif_with(1), comment=b"secret")
    job = Encode({"mode": "L", "metadata": "appearance"}, fit=(48, 48), psnr=True)
    assert [outcome.error for outcome in convert(job, ["in"], "out")] == [None]
    assert (load("out/a.jpg").mode, load("out/a.jpg").size) == ("L", (48, 32))
    assert not {"exif", "comment"} & set(load("out/a.jpg").info)


def test_a_file_that_is_given_twice_is_not_edited_twice():
    original = save("in/a.jpg")
    run("transform in/a.jpg -o in --force --rotate 90", os.path.abspath("in/a.jpg"), status=1)
    assert Path("in/a.jpg").read_bytes() == original


@pytest.mark.parametrize("inputs", ["in", "in/a.jpg in/b.jpg in/c.jpg in/d.jpg"])
def test_in_place_a_link_to_another_input_is_not_edited_twice(inputs):
    for name in "in/a.jpg", "in/.store/c.jpg", "d.jpg":
        original = save(name)
    for link, file in ("b", "a"), ("c", ".store/c"), ("d", "../d"):
        os.symlink(f"{file}.jpg", f"in/{link}.jpg")
    run(f"transform {inputs} -o in --force --rotate 90 --threads 1")
    assert [load(f"in/{name}.jpg").size for name in "abcd"] == [PHOTO.size[::-1]] * 4
    assert [os.path.islink(f"in/{name}.jpg") for name in "bcd"] == [True, False, False]
    assert Path("d.jpg").read_bytes() == Path("in/.store/c.jpg").read_bytes() == original


def test_a_job_takes_no_layout():
    with pytest.raises(ValueError, match="layout"):
        Decode({"layout": "CHW"})


def two_pictures(name):
    return save(name, format="MPO", save_all=True, append_images=[PHOTO])


@pytest.mark.parametrize("job", ["transform --rotate 90", "encode --fit 48x48"])
def test_in_place_a_video_or_a_second_picture_is_never_lost(job):
    files = {"a.jpg": two_pictures("in/a.jpg"), "b.jpg": pillow_jpeg() + b"\0\0\0\x18ftypmp42"}
    Path("in/b.jpg").write_bytes(files["b.jpg"])
    errors = run(f"{job} in -o in --force", status=1).stderr
    assert "its gain map or other pictures would be lost" in errors
    assert "its video would be lost" in errors
    run(f"{job} in/a.jpg -o in/a.jpg --force", status=1)
    for _ in range(2):
        run(f"{job} in -o out --force")
    assert {name: Path("in", name).read_bytes() for name in files} == files
    run("transform in -o in --force --optimize")
    run(f"{job} in -o in --force --strip")
    assert load("in/a.jpg").format == "JPEG"


def test_in_place_a_preview_or_padding_may_be_lost():
    data = bytearray(two_pictures("in/a.jpg"))
    entry = data.index(b"MPF\0II") + 4 + 50 + 16  # the second picture's
    data[entry : entry + 4] = (0x010001).to_bytes(4, "little")
    Path("in/a.jpg").write_bytes(data)
    assert "Thumbnail" in load("in/a.jpg").mpinfo[0xB002][1]["Attribute"]["MPType"]
    Path("in/b.jpg").write_bytes(pillow_jpeg() + bytes(100))
    run("transform in -o in --force --rotate 90")
