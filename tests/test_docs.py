"""Runs the Python examples in the README and docs/. Those on one page build on each other."""

import re
import shutil
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@dataclass(frozen=True)
class Example:
    page: Path
    line: int
    code: str

    @property
    def libraries(self):
        return set(re.findall(r"^\s*(?:import|from) (torch|cupy)", self.code, re.MULTILINE))

    @property
    def needs_gpu(self):
        return bool(self.libraries or re.search(r"[\"']cuda[\"']", self.code))

    def run(self, namespace):
        # The blank lines make a traceback point into the page.
        exec(compile("\n" * self.line + self.code, self.page, "exec"), namespace)


def examples(page):
    text = page.read_text()
    return [
        Example(page, text.count("\n", 0, block.start(1)), textwrap.dedent(block[1]))
        for block in re.finditer(r"^ *```python\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL)
    ]


@pytest.fixture(autouse=True)
def folder_with_images(in_empty_folder):
    for folder in ".", "images":
        shutil.copytree(ROOT / "images", folder, dirs_exist_ok=True)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(not example.needs_gpu for example in examples(page))],
    ids=lambda page: page.name,
)
def test_examples_run(page):
    namespace = {"__name__": "__main__"}
    for example in examples(page):
        if not example.needs_gpu:
            example.run(namespace)


@pytest.mark.parametrize(
    "example",
    [example for page in PAGES for example in examples(page) if example.needs_gpu],
    ids=lambda example: f"{example.page.name}:{example.line}",
)
def test_gpu_example_runs(example, cuda):
    so_far = [each for each in examples(example.page) if each.line <= example.line]
    for each in so_far:
        for library in each.libraries:
            pytest.importorskip(library)
    namespace = {"__name__": "__main__"}
    for each in so_far:
        each.run(namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
