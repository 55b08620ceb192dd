"""The pytest plugin, run on a separate project with regressions planted in it."""

import base64
import io
import re
import shlex
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from plugin_project import ROOT
from skimage.metrics import peak_signal_noise_ratio

GOOD = "photo, compress()"
alone_and_with_xdist = pytest.mark.parametrize("workers", ["-n0", "-n2"])


def errors(result):
    """Each failed test's message, by the test's name."""
    parts = re.split(r"^_+ test_(\S+) _+$", result.stdout.str(), flags=re.MULTILINE)
    return {
        name: "\n".join(re.findall(r"^E +(.*)", text, re.MULTILINE))
        for name, text in zip(parts[1::2], parts[2::2], strict=True)
    }


def test_a_missing_baseline_fails_with_the_command_that_saves_it(project):
    project.tests("""
        @pytest.mark.parametrize("label", ["it's 4:2:0"])
        def test_it(psnr_regression, label):
            psnr_regression.check(photo, compress())
    """)
    output = project.run(failed=1).stdout.str()
    assert "there is no baseline" in output
    assert not project.file.exists()
    project.run(*shlex.split(re.search(r"run: pytest (.*)", output)[1]), passed=1)
    assert "PSNR baselines" not in project.run(passed=1).stdout.str()


def test_a_baseline_holds_what_scikit_image_measures(project):
    project.checks(jpeg=GOOD, exact="photo, photo")
    project.update(passed=2)
    photo, file = Image.open("photo.png"), io.BytesIO()
    photo.save(file, "JPEG")
    size, a, b = file.tell(), np.asarray(photo), np.asarray(Image.open(file))
    blocks = [np.s_[y : y + 8, x : x + 8] for y in range(0, 300, 8) for x in range(0, 451, 8)]
    reference = project.saved["test_exact"]["#1"]["reference"]
    psnrs = np.reshape([peak_signal_noise_ratio(a[s], b[s]) for s in blocks], (38, 57))
    cells = [
        " ".join(f"{cell.min():.2f}" for cell in np.array_split(band, 8, axis=1))
        for band in np.array_split(psnrs, 8)
    ]
    assert project.saved == {
        "test_exact": {
            "#1": {
                "psnr": None,
                "worst_block_psnr": None,
                "worst_block_psnr_by_cell": [" ".join(["  inf"] * 8)] * 8,
                "reference": reference,
            }
        },
        "test_jpeg": {
            "#1": {
                "bytes": size,
                "psnr": round(peak_signal_noise_ratio(a, b), 3),
                "worst_block_psnr": round(psnrs.min(), 3),
                "worst_block_psnr_by_cell": cells,
                "reference": reference,
            }
        },
    }


@alone_and_with_xdist
def test_each_kind_of_regression_fails(project, workers):
    planted = {
        "quality": ("photo, compress(quality=74)", "the PSNR fell"),
        "spot": ("photo, compress(spot=True), tolerance=0.1, size_tolerance=0.01", "block fell"),
        "size": ("photo, compress(padding=1)", "the file grew"),
        "reference": ("photo[::-1], compress(photo[::-1])", "the reference changed"),
        "shape": ("photo, compress(photo[1:])", "451x300 pixels, but the result 451x299"),
        "truncated": ("photo, compress()[:5000]", "cannot read the result (5,000 bytes)"),
        "decoded": ("photo, Image.open(io.BytesIO(compress()))", "no longer encoded"),
    }
    project.checks(**dict.fromkeys(planted, GOOD), lossless="photo, photo", fine=GOOD)
    project.update(workers, passed=9)
    saved = project.file.read_bytes()
    planted["lossless"] = "photo, photo | 1", "the PSNR fell from inf"
    project.checks(**{name: call for name, (call, _) in planted.items()}, fine=GOOD)
    messages = errors(project.run(workers, failed=8, passed=1))
    for name, (_, expected) in planted.items():
        assert expected in messages[name]
    assert "x=200, y=96" in messages["spot"]
    assert "the PSNR fell" not in messages["spot"]
    assert "fell" not in messages["size"]
    assert "--psnr-update test_it.py::test_reference" in messages["reference"]
    assert project.file.read_bytes() == saved


@pytest.mark.parametrize(
    ("file", "header"),
    [("pytest.ini", "[pytest]"), ("pyproject.toml", "[tool.pytest.ini_options]")],
)
def test_a_call_overrides_the_tolerances_of_its_project(project, file, header):
    project.checks(a=GOOD, b=GOOD, c=GOOD, d=GOOD)
    project.update(passed=4)
    settings = "psnr_tolerance = 1\npsnr_block_tolerance = 2.5\npsnr_size_tolerance = 0.1"
    project.write(file, f"{header}\n{settings}")
    worse = "photo, compress(quality=70, padding=3000)"
    strict = {"b": "tolerance=0", "c": "block_tolerance=0", "d": "size_tolerance=0"}
    project.checks(a=worse, **{name: f"{worse}, {option}" for name, option in strict.items()})
    assert errors(project.run(passed=1, failed=3)).keys() == strict.keys()


def test_wrong_use_is_explained(project):
    project.checks(nan=f"{GOOD}, tolerance=float('nan')", name=f"{GOOD}, 75", none="photo, None")
    messages = errors(project.update(failed=3))
    assert "tolerance must be a number from 0 up, not nan" in messages["nan"]
    assert "name must be a string" in messages["name"]
    assert "the result must be an array" in messages["none"]
    for value in "-1", "loose":
        result = project.run("-o", f"psnr_tolerance={value}", errors=3)
        result.stdout.fnmatch_lines([f"E *tolerance must be a number*{value}*"])


def test_checks_are_named_or_numbered_and_a_failed_test_saves_none(project):
    project.tests("""
        def test_several(psnr_regression):
            for name in None, "café", None:
                psnr_regression.check(photo, photo, name)
        def test_twice(psnr_regression):
            for name in "same", "same":
                psnr_regression.check(photo, photo, name)
    """)
    assert "already has a check named 'same'" in errors(project.update(passed=1, failed=1))["twice"]
    assert {test: list(checks) for test, checks in project.saved.items()} == {
        "test_several": ["#1", "#2", "café"]
    }
    assert "café" in project.file.read_text("utf-8")


def test_any_ids_give_the_same_file_with_and_without_xdist(project):
    project.tests(r"""
        IDS = ["a/b", "../..", "A", "a", "a", "x::y", "]@[", '"\\', "é\n", "<b>", "n" * 999, ""]
        class TestClass:
            @pytest.mark.xdist_group("group")
            def test_grouped(self, psnr_regression):
                psnr_regression.check(photo, compress(), "\udc80")
        @pytest.mark.parametrize("quality", range(50, 50 + len(IDS)), ids=IDS)
        def test_it(psnr_regression, quality):
            psnr_regression.check(photo, compress(quality=quality))
    """)
    project.update("-n2", "--dist=loadgroup", passed=13)
    parallel = project.file.read_bytes()
    assert len(project.saved) == 13
    assert list(project.saved) == sorted(project.saved)
    project.run(passed=13)
    project.file.unlink()
    project.update(passed=13)
    assert project.file.read_bytes() == parallel


def test_a_crashed_worker_loses_only_the_test_that_it_was_running(project):
    project.tests("""
        import os
        @pytest.mark.parametrize("number", range(3))
        def test_it(psnr_regression, number):
            psnr_regression.check(photo, photo)
            if number == 1:
                os._exit(1)
    """)
    project.update("-n1", passed=2, failed=1)
    assert list(project.saved) == ["test_it[0]", "test_it[2]"]


@alone_and_with_xdist
def test_improvements_and_unused_baselines_are_reported_and_then_saved(project, workers):
    project.checks(better="photo, compress(padding=99)", gone=GOOD, renamed=GOOD)
    project.update(passed=3)
    saved = project.file.read_bytes()
    project.write("test_old.psnr.json", saved.decode())
    project.checks(better=GOOD, renamed=f"{GOOD}, 'new'")
    project.run(workers, "-k", "better", passed=1).stdout.fnmatch_lines(
        [
            "  unused: test_gone #1",
            "  improved: test_better #1: the file shrank from *",
            "unused: test_old.psnr.json has no test file*",
        ]
    )
    assert project.file.read_bytes() == saved
    project.update(workers, passed=2).stdout.fnmatch_lines(
        ["  removed: test_gone #1", "  removed: test_renamed #1", "  changed: test_better #1: *"]
    )
    assert {test: list(checks) for test, checks in project.saved.items()} == {
        "test_better": ["#1"],
        "test_renamed": ["new"],
    }
    project.tests("def test_better(): pass")
    project.update(workers, passed=1)
    assert not project.file.exists()


def test_an_update_keeps_the_baselines_of_tests_that_did_not_finish(project):
    source = """
        {}
        def test_a(psnr_regression):
            psnr_regression.check(photo, photo)
        def test_b(psnr_regression):
            {}
            psnr_regression.check(photo, photo)
        class TestClass:
            def test_c(self, psnr_regression):
                psnr_regression.check(photo, photo)
    """
    project.tests(source.format("", ""))
    project.update(passed=3)
    saved = project.file.read_bytes()
    for top, inside, options in [
        ("", "", ["test_it.py::test_a"]),
        ("", "", ["-k", "test_a", "-n2"]),
        ("", "", ["--setup-only"]),
        ("", "pytest.skip()", []),
        ("", "assert False", ["-x"]),
        ("", "assert False", ["--last-failed"]),
        ("", "raise KeyboardInterrupt", []),
        ("pytest.importorskip('not_installed')", "", []),
        ("import not_installed", "", []),
    ]:
        project.tests(source.format(top, inside))
        assert project.update(*options).ret != pytest.ExitCode.INTERNAL_ERROR
        assert project.file.read_bytes() == saved, (top, inside, options)


def test_tests_that_are_hidden_with_the_unittest_plugin_keep_their_baselines(project):
    project.tests("""
        import unittest
        class Cases(unittest.TestCase):
            @pytest.fixture(autouse=True)
            def keep(self, psnr_regression):
                self.regression = psnr_regression
            def test_a(self):
                self.regression.check(photo, photo)
        class TestCases(Cases):
            pass
    """)
    project.update(passed=2)
    saved = project.saved
    project.update("-p", "no:unittest", passed=0)
    assert project.saved == saved
    project.checks(b=GOOD)
    project.update("-p", "no:unittest", passed=1)
    assert list(project.saved) == ["test_b"]


def test_a_test_that_is_skipped_for_want_of_parameters_keeps_its_baselines(project):
    source = """
        @pytest.mark.parametrize("quality", [50, 75])
        @pytest.mark.parametrize("name", {})
        def test_it(psnr_regression, name, quality):
            psnr_regression.check(name, compress(quality=quality))
    """
    project.tests(source.format(["photo.png"]))
    project.update(passed=2)
    saved = project.saved
    project.tests(source.format([]))  # as from a folder of pictures that this machine lacks
    project.update(skipped=2)
    assert project.saved == saved


def test_a_baseline_from_windows_works_and_is_left_alone(project):
    project.checks(it=GOOD)
    project.update(passed=1)
    windows = b"\xef\xbb\xbf" + project.file.read_bytes().replace(b"\n", b"\r\n")
    project.file.write_bytes(windows)
    project.run(passed=1)
    project.update(passed=1)
    assert project.file.read_bytes() == windows


@pytest.mark.parametrize(
    ("text", "message"),
    [("{\n<<<<<<< HEAD\n", "is damaged*line 2"), ('{"version": 2}', "version 2*upgrade dctcodec")],
)
def test_an_unreadable_baseline_is_never_overwritten(project, text, message):
    project.checks(it=GOOD)
    project.file.write_text(text)
    project.update(failed=1).stdout.fnmatch_lines([f"E *test_it.psnr.json*{message}*"])
    project.tests("def test_it(): pass")
    result = project.update(passed=1)
    result.stdout.fnmatch_lines([f"error: *test_it.psnr.json*{message}*"])
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert project.file.read_text() == text


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.images, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            data = dict(attributes)["src"].removeprefix("data:image/png;base64,")
            self.images.append(np.asarray(Image.open(io.BytesIO(base64.b64decode(data)))))

    def handle_data(self, data):
        self.text += data


@alone_and_with_xdist
def test_the_report_is_one_page_that_shows_the_defect(project, workers):
    name = "<script>é & co</script>"
    project.checks(spot=f"{GOOD}, {name!r}", fine=GOOD)
    project.update(passed=2)
    project.checks(spot=f"photo, compress(spot=True), {name!r}", fine=GOOD)
    project.run(workers, "--psnr-report", "out/psnr", passed=1, failed=1)
    [path] = (project.path / "out/psnr").iterdir()
    page = Page(path)
    assert "1 of 2 failed" in page.text
    assert f"test_it.py::test_spot {name}" in page.text
    assert not page.tags & {"script", "link"}
    reference, result, heat, reference_block, result_block = page.images
    np.testing.assert_array_equal(reference, np.asarray(Image.open("photo.png")))
    np.testing.assert_array_equal(reference_block, reference[96:104, 200:208])
    np.testing.assert_array_equal(result_block, result[96:104, 200:208])
    assert result_block.mean() > reference_block.mean() + 15
    assert divmod(heat.sum(2).argmax(), heat.shape[1]) == (96 // 8, 200 // 8)

    project.run(workers, "--psnr-report", "out/psnr", "-k", "fine", passed=1)
    assert "0 of 1 failed" in Page(path).text


def test_a_defect_is_found_and_shown_though_another_block_is_worse(project):
    source = """
        def test_it(psnr_regression):
            coffee = np.asarray(Image.open({!r}))
            result = np.array(Image.open(io.BytesIO(compress(coffee))))
            result[8:16, 8:16] += {}
            psnr_regression.check(coffee, result)
    """
    coffee = str(ROOT / "images/coffee.png")
    project.tests(source.format(coffee, 0))
    project.update(passed=1)
    project.tests(source.format(coffee, 16))
    message = errors(project.run("--psnr-report=out", failed=1))["it"]
    assert "1 of 64 cells, most at x=8, y=8, the worst block fell from 32.36 to 23.78" in message
    assert message.count("fell") == 1
    assert "Result block at x=8, y=8" in Page(project.path / "out/psnr-report.html").text


def test_the_report_shows_every_kind_of_picture(project):
    project.checks(
        floats="photo / 255, photo / 256, data_range=1",
        deep="photo[..., 0], photo[..., 1].astype('uint16') * 257",
        alpha="photo, np.dstack([photo, photo[..., 0]])",
        dot="photo[:1, :1], photo[:1, :1]",
        shapes="photo, photo[1:]",
    )
    project.run("--psnr-report=out", "-Werror::RuntimeWarning", failed=5)
    page = Page(project.path / "out/psnr-report.html")
    assert "5 of 5 failed" in page.text
    assert len(page.images) == 4 * 5


def test_a_report_that_cannot_be_written_fails_the_run(project):
    project.tests("def test_it(): pass")
    result = project.run("--psnr-report=photo.png/out", passed=1)
    result.stdout.fnmatch_lines(["error: cannot write *psnr-report.html: *"])
    assert result.ret == pytest.ExitCode.TESTS_FAILED


def test_a_project_that_does_not_use_the_plugin_imports_nothing_for_it(project, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # other plugins may import NumPy
    project.write("test_it.py", "def test_it(): pass")
    project.write("conftest.py", "import atexit, sys\natexit.register(lambda: print(*sys.modules))")
    modules = project.run("-p", "pytest_dctcodec", passed=1).outlines[-1].split()
    assert "pytest_dctcodec" in modules
    assert not {"dctcodec", "numpy", "PIL"} & set(modules)


def test_a_check_never_starts_cuda(project, monkeypatch):
    monkeypatch.setenv("DCTCODEC_BACKEND", "cuda")
    project.write("conftest.py", "from dctcodec import backends\nbackends._start_cuda = None")
    project.checks(it=GOOD)
    project.update(passed=1)


def test_a_search_for_doctests_does_not_make_baselines_unused(project):
    project.checks(one="photo, compress()")
    project.update(passed=1)
    saved = project.saved
    project.update("--doctest-modules", "-o", "python_files=check_*.py")
    assert project.saved == saved
    project.tests("@pytest.mark.parametrize('typo', [1])\ndef test_one(psnr_regression): pass")
    project.update("--doctest-modules", errors=1)
    assert project.saved == saved
