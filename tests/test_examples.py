"""Runs the lessons in examples/ as a student would."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parent.parent
LESSONS = sorted(ROOT.glob("examples/[0-9]*.py"))

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def run(lesson, *arguments):
    return subprocess.run([sys.executable, lesson, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_ends_in_a_figure_that_is_in_the_gallery(lesson):
    result = run(lesson, "-o", "figure.png")
    assert result.returncode == 0, result.stderr
    with Image.open("figure.png") as figure:
        assert figure.convert("L").entropy() > 0.3
    assert f"(gallery/{lesson.stem}.webp)" in (ROOT / "docs/teaching.md").read_text()


def test_a_lesson_takes_the_students_picture_and_replaces_nothing():
    arguments = LESSONS[0], ROOT / "images/chelsea.png", "-o", "figure.png"
    Path("figure.png").write_text("mine")
    assert "--force" in run(*arguments).stderr
    assert Path("figure.png").read_text() == "mine"
    assert run(*arguments, "--force").returncode == 0


def test_a_16_bit_picture_gives_the_figure_of_its_8_bits():
    grey = np.asarray(Image.open(ROOT / "images/camera.png"))
    for name, pixels in ("8.png", grey), ("16.png", grey * np.uint16(257)):
        Image.fromarray(pixels).save(name)
        assert run(LESSONS[0], name, "-o", f"figure-{name}").returncode == 0
    assert Path("figure-16.png").read_bytes() == Path("figure-8.png").read_bytes()
