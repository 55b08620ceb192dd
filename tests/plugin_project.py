"""Someone else's project, which guards a Pillow pipeline with the plugin."""

import configparser
import json
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

PIPELINE = """
import io
import numpy as np
from PIL import Image

photo = np.asarray(Image.open("photo.png"))

def compress(picture=photo, quality=75, spot=False, padding=0):
    picture = picture.copy()
    if spot:
        picture[96:104, 200:208] += 20
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=quality)
    return file.getvalue() + bytes(padding)
"""


class Project:
    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path
        self.file = self.path / "test_it.psnr.json"
        self.write("pipeline.py", PIPELINE)
        shutil.copy(ROOT / "images/chelsea.png", self.path / "photo.png")

    def write(self, name, text):
        (self.path / name).write_text(text, "utf-8")

    def tests(self, source):
        self.pytester.makepyfile(test_it=source)
        path = self.path / "test_it.py"
        self.write(path, f"import pytest\nfrom pipeline import *\n{path.read_text('utf-8')}")

    def checks(self, **arguments):
        """Writes a test for each keyword, which passes its value to `check`."""
        test = "def test_{}(psnr_regression):\n    psnr_regression.check({})\n"
        self.tests("".join(test.format(*item) for item in arguments.items()))

    def run(self, *options, **outcomes):
        result = self.pytester.runpytest_subprocess(*options, timeout=120)
        if outcomes:
            result.assert_outcomes(**outcomes)
        return result

    def update(self, *options, **outcomes):
        return self.run("--psnr-update", *options, **outcomes)

    @property
    def saved(self):
        return json.loads(self.file.read_bytes(), parse_constant=pytest.fail)["tests"]


@pytest.fixture
def project(pytester, tmp_path, monkeypatch):
    """pytest finds the plugin by setup.cfg's entry point, even if dctcodec is not installed."""
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    metadata = tmp_path / "checkout-0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: checkout\nVersion: 0\n")
    entry = setup["options.entry_points"]["pytest11"]
    (metadata / "entry_points.txt").write_text(f"[pytest11]{entry}\n")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{ROOT}", prepend=os.pathsep)
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", raising=False)
    # Python would not notice a test file that changes twice in a second and keeps its size.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return Project(pytester)
