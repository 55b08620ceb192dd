"""The end of a test run: finds improved and unused baselines, and saves what was asked for."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from dctcodec.errors import describe
from dctcodec.files import write_whole
from dctcodec.testing.baselines import Baseline, BaselineError, Key, load, save
from dctcodec.testing.page import page
from dctcodec.testing.regression import Check

# What pytest found in a test file (under "") and in each class that it looked into.
type Collection = dict[str, list[str]]


class Visit(TypedDict):
    """A test that ran."""

    file: str  # of baselines
    test: str
    id: str
    passed: bool
    failed: bool  # a test that was skipped, in whole or in part, is neither
    checks: dict[str, Check]


@dataclass
class Review:
    here: Path  # paths are printed from this folder
    update: bool
    lines: list[str] = field(default_factory=list)
    failed: bool = False  # something that was asked for could not be written

    def settle(
        self, visits: list[Visit], collections: dict[str, Collection], orphans: list[str]
    ) -> None:
        by_file = defaultdict(list)
        for visit in sorted(visits, key=lambda visit: visit["test"]):
            by_file[visit["file"]].append(visit)
        for file in sorted({*by_file, *collections}):
            try:
                self._settle_file(Path(file), by_file[file], collections.get(file, {}))
            except (BaselineError, OSError) as error:
                self.failed |= self.update
                where = f"{self._short(file)}: " if isinstance(error, OSError) else ""
                self.lines.append(f"error: {where}{describe(error, file)}")
        for file in sorted(set(orphans)):
            self.lines.append(f"unused: {self._short(file)} has no test file; rename or delete it")

    def write_page(self, visits: list[Visit], folder: Path) -> None:
        failures = [
            (f"{visit['id']} {name}", check["failure"], check["figures"])
            for visit in visits
            for name, check in visit["checks"].items()
            if check["failure"] and visit["failed"]
        ]
        text = page(sorted(failures), sum(len(visit["checks"]) for visit in visits))
        path = folder / "psnr-report.html"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            write_whole(path, text.encode(errors="backslashreplace"), replace=True)
        except OSError as error:
            self.failed = True
            self.lines.append(f"error: cannot write {path}: {error.strerror}")
        else:
            self.lines.append(f"report: {path}")

    def _settle_file(self, file: Path, visits: list[Visit], collection: Collection) -> None:
        before = load(file)
        unused = _unused(before, visits, collection)
        after = {key: baseline for key, baseline in before.items() if key not in unused}
        notes = [f"{'removed' if self.update else 'unused'}: {' '.join(key)}" for key in unused]
        for visit in visits:
            for name, check in visit["checks"].items():
                if visit["failed"] or check["failure"] or not check["measured"]:
                    continue
                key = visit["test"], name
                after[key] = Baseline(*check["measured"])
                if check["changes"] and key in before:
                    verdict = "changed" if self.update else "improved"
                    notes.append(f"{verdict}: {' '.join(key)}: {'; '.join(check['changes'])}")
        if self.update and after != before:
            save(file, after)
            added = len(after.keys() - before.keys())
            self.lines.append(f"{self._short(file)}: updated, with {added} new")
        elif notes:
            self.lines.append(f"{self._short(file)}: --psnr-update would save these changes")
        self.lines += [f"  {note}" for note in notes]

    def _short(self, file: str | Path) -> str:
        return os.path.relpath(file, self.here)


def _unused(saved: dict[Key, Baseline], visits: list[Visit], collection: Collection) -> list[Key]:
    """Baselines of tests that are gone, or that passed without them. In doubt, one is in use."""
    passed = {visit["test"]: visit["checks"] for visit in visits if visit["passed"]}
    members = {name for names in collection.values() for name in names}
    unopened = tuple(f"{name}::" for name in members - collection.keys())
    # pytest skips a test whose list of parameters is empty, and calls the missing one NOTSET.
    unopened += tuple(f"{name.partition('[')[0]}[" for name in members if "NOTSET" in name)

    def is_unused(test: str, name: str) -> bool:
        if test in passed:
            return name not in passed[test]
        return "" in collection and test not in members and not test.startswith(unopened)

    return sorted(key for key in saved if is_unused(*key))
