"""The pytest plugin: the `psnr_regression` fixture and its options.

pytest loads this in every project, so it stands outside the package, whose import brings in NumPy.
It only keeps track of the tests. dctcodec.testing does the work, once there is any.
"""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Generator
from itertools import dropwhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from dctcodec.testing import PsnrRegression
    from dctcodec.testing.review import Collection, Visit

SUFFIX = ".psnr.json"
_MOST_ILLUSTRATED = 50  # failed tests in each process, which keeps the page small enough to open
_TOLERANCES = {
    "tolerance": (0.01, "dB that the PSNR may fall"),
    "block_tolerance": (0.1, "dB that the PSNR of each region's worst 8x8 block may fall"),
    "size_tolerance": (0.0, "the fraction by which an encoded result may grow"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("psnr", "PSNR regression tests")
    group.addoption("--psnr-update", action="store_true", help="save the results as baselines")
    group.addoption("--psnr-report", metavar="DIR", help="write a page that shows the failures")
    kind: Any = "float" if pytest.version_tuple >= (8, 4) else "string"
    for name, (default, meaning) in _TOLERANCES.items():
        parser.addini(f"psnr_{name}", f"{meaning} (default: {default})", kind, default)


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_TRACKER] = _Tracker(config)
    config.pluginmanager.register(config.stash[_TRACKER])


@pytest.fixture
def psnr_regression(request: pytest.FixtureRequest) -> PsnrRegression:
    """`check(reference, result)` fails if quality or size is worse than the saved baseline."""
    from dctcodec.testing.regression import PsnrRegression, Tolerances

    config, item = request.config, request.node
    tracker, test = config.stash[_TRACKER], _name(item)
    target = f"{os.path.relpath(item.path, config.invocation_params.dir)}::{test}"
    fixture = PsnrRegression(
        _baseline_file(item),
        test,
        Tolerances(**{name: _number(config, f"psnr_{name}") for name in _TOLERANCES}),
        update=tracker.update,
        command=f"pytest --psnr-update {shlex.quote(target)}",
        illustrate=bool(tracker.folder) and tracker.failures < _MOST_ILLUSTRATED,
    )
    tracker.fixture = fixture
    return fixture


def _number(config: pytest.Config, setting: str) -> float:
    try:
        return float(config.getini(setting))
    except (TypeError, ValueError, pytest.UsageError) as error:
        raise pytest.UsageError(f"the setting {setting} must be a number: {error}") from None


def _baseline_file(node: pytest.Item | pytest.Collector) -> Path:
    return node.path.parent / (node.path.stem + SUFFIX)


def _name(node: pytest.Item | pytest.Collector) -> str:
    """A node's id within its file. `nodeid` would change with xdist's groups."""
    chain = dropwhile(lambda each: not isinstance(each, pytest.File), node.listchain())
    return "::".join([each.name for each in chain][1:])


def _hides_tests(collector: pytest.Module | pytest.Class) -> bool:
    """With `-p no:unittest`, pytest does not list a file's TestCase classes."""
    if collector.config.pluginmanager.has_plugin("unittest"):
        return False
    from unittest import TestCase

    members = vars(collector.module).values()
    return any(isinstance(each, type) and issubclass(each, TestCase) for each in members)


class _Tracker:
    """Gathers what each test checked. Only the main process writes, so workers cannot collide."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.update: bool = config.getoption("psnr_update")
        folder = config.getoption("psnr_report")
        self.folder = config.invocation_params.dir / os.path.expanduser(folder) if folder else None
        self.collections: dict[str, Collection] = {}  # by baseline file
        self.orphans: list[str] = []  # baseline files whose test file is gone
        self.visits: list[Visit] = []
        self.summary: list[str] = []
        self.failures = 0
        self.fixture: PsnrRegression | None = None  # of the test that is running
        self.outcomes: set[str] = set()  # of its phases and subtests

    def pytest_collect_file(self, file_path: Path) -> None:
        if file_path.name.endswith(SUFFIX):
            stem = file_path.name.removesuffix(SUFFIX)
            if not any(each.stem == stem for each in file_path.parent.iterdir()):
                self.orphans.append(str(file_path))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        report = (yield).get_result()
        # These lists are made before any selection of tests, except that of --last-failed.
        complete = report.passed and not self.config.getoption("lf", False)
        # A subclass of Module, such as doctest's, does not list the file's tests.
        if complete and (type(collector) is pytest.Module or isinstance(collector, pytest.Class)):
            file = _baseline_file(collector)
            if os.path.exists(file) and not _hides_tests(collector):
                collection = self.collections.setdefault(str(file), {})
                collection.setdefault(_name(collector), []).extend(map(_name, report.result))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)  # outermost, to see what xfail decided
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.when == "call" or not report.passed:  # --setup-only passes without a call
            self.outcomes.add(report.outcome)
        if report.when != "teardown":
            return
        file = str(_baseline_file(item))
        checks = self.fixture.checks if self.fixture else {}
        if checks or file in self.collections:
            visit: Visit = {
                "file": file,
                "test": _name(item),
                "id": item.nodeid,
                "passed": self.outcomes == {"passed"},
                "failed": "failed" in self.outcomes,
                "checks": checks,
            }
            report.psnr_visit = json.dumps(visit)  # xdist carries a report's attributes home
            self.failures += any(check["figures"] for check in checks.values())
        self.fixture, self.outcomes = None, set()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if visit := getattr(report, "psnr_visit", None):
            self.visits.append(json.loads(visit))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if collected := getattr(node, "workeroutput", {}).get("psnr"):  # unless it crashed
            self.collections, self.orphans = json.loads(collected)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(self.config, "workeroutput"):
            self.config.workeroutput["psnr"] = json.dumps([self.collections, self.orphans])
            return
        work = self.visits or self.collections or self.orphans or self.folder
        if not work or self.config.getoption("collectonly"):
            return
        from dctcodec.testing.review import Review

        review = Review(self.config.invocation_params.dir, self.update)
        review.settle(self.visits, self.collections, self.orphans)
        if self.folder:
            review.write_page(self.visits, self.folder)
        self.summary = review.lines
        if review.failed and not session.exitstatus:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.summary:
            terminalreporter.section("PSNR baselines")
            for line in self.summary:
                terminalreporter.line(line)


_TRACKER = pytest.StashKey[_Tracker]()
