"""The `psnr_regression` fixture's object, which holds a result to its baseline."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from dctcodec.codec.images import Colour
from dctcodec.testing.baselines import CELL_DECIMALS, DECIMALS, Baseline, load
from dctcodec.testing.comparison import Block, Comparison, compare, corner
from dctcodec.testing.page import figures


@dataclass(frozen=True)
class Tolerances:
    tolerance: float
    block_tolerance: float
    size_tolerance: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (isinstance(value, Real) and float(value) >= 0):
                raise ValueError(f"{name} must be a number from 0 up, not {value!r}")


class Change(NamedTuple):
    fails: bool
    text: str
    block: Block | None = None  # where, if it is local


class Check(TypedDict):
    """What came of a check, in a form that can cross from an xdist worker."""

    measured: Baseline | None
    changes: list[str]
    failure: str
    figures: str  # HTML


@dataclass
class PsnrRegression:
    """Checks the pictures of one test. It writes nothing: the plugin saves `checks` at the end."""

    file: Path
    test: str
    tolerances: Tolerances
    update: bool
    command: str  # which saves this test's baselines
    illustrate: bool
    checks: dict[str, Check] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<psnr_regression of {self.test}>"

    def check(
        self,
        reference: Any,
        result: Any,
        name: str | None = None,
        *,
        tolerance: float | None = None,
        block_tolerance: float | None = None,
        size_tolerance: float | None = None,
        data_range: float | None = None,
        background: Colour | None = None,
    ) -> None:
        """Fails if the PSNR, any region's worst 8x8 block or the size is worse than the baseline.

        The pictures are arrays, Pillow images, paths or encoded bytes. `name` tells a test's
        checks apart; those without one are numbered. `tolerance` and `block_tolerance` are in dB
        and `size_tolerance` is a fraction. The other arguments are those of `assert_psnr`.
        """
        __tracebackhide__ = True
        given = {
            "tolerance": tolerance,
            "block_tolerance": block_tolerance,
            "size_tolerance": size_tolerance,
        }
        allowed = replace(self.tolerances, **{k: v for k, v in given.items() if v is not None})
        name = self._unique(name)
        check = self.checks[name] = Check(measured=None, changes=[], failure="", figures="")
        try:
            before = load(self.file).get((self.test, name))
            found = compare(reference, result, data_range, background)
        except Exception as error:
            check["failure"] = str(error)
            raise
        now = check["measured"] = Baseline.of(found)
        changes = list(_changes(before, now, found, allowed))
        check["changes"] = [change.text for change in changes]
        if self.update or not any(change.fails for change in changes):
            return
        texts = [change.text for change in sorted(changes, key=lambda change: not change.fails)]
        advice = f"To save this result as the baseline, run: {self.command}"
        check["failure"] = "\n".join([*texts, f"Check {name} of {self.file.name}: {found}", advice])
        if self.illustrate:
            fallen = (change.block for change in changes if change.fails and change.block)
            check["figures"] = figures(found, next(fallen, found.worst))
        raise AssertionError(check["failure"])

    def _unique(self, name: str | None) -> str:
        if name is None:
            name = f"#{1 + sum(each.startswith('#') for each in self.checks)}"
        if not isinstance(name, str):
            raise TypeError(f"name must be a string, not {type(name).__name__}")
        if name in self.checks:
            raise ValueError(f"this test already has a check named {name!r}: give each its own")
        return name


def _changes(
    before: Baseline | None, now: Baseline, found: Comparison, allowed: Tolerances
) -> Iterator[Change]:
    """The differences that pass the tolerances, for better or worse."""
    if before is None:
        yield Change(True, "there is no baseline")
        return
    if before.reference != now.reference:
        yield Change(True, f"the reference changed from {before.reference} to {now.reference}")
        return
    for what, old, new, limit in (
        ("the PSNR", before.psnr, now.psnr, allowed.tolerance),
        ("the worst block", before.worst_block_psnr, now.worst_block_psnr, allowed.block_tolerance),
    ):
        if _differ(old, new, limit):
            yield Change(new < old, f"{what} {_movement(old, new, limit, DECIMALS)}")
    yield from _cell_changes(before, now, found, allowed.block_tolerance)
    if before.bytes and now.bytes:
        growth = (now.bytes - before.bytes) / before.bytes
        if abs(growth) > allowed.size_tolerance:
            how = f"{'grew' if growth > 0 else 'shrank'} from {before.bytes:,} to {now.bytes:,}"
            margin = f"{growth:+.2%}, tolerance {100 * allowed.size_tolerance:g}%"
            yield Change(growth > 0, f"the file {how} bytes ({margin})")
    elif before.bytes:
        yield Change(True, "the result is no longer encoded, so its size cannot be checked")
    elif now.bytes:
        yield Change(True, "the result is now encoded, and the baseline has no size")


def _cell_changes(
    before: Baseline, now: Baseline, found: Comparison, limit: float
) -> Iterator[Change]:
    """The cell whose worst block fell the most or, if none fell, the one that rose the most."""
    olds, news = before.worst_block_psnr_by_cell, now.worst_block_psnr_by_cell
    if list(map(len, olds)) != list(map(len, news)):
        yield Change(True, "the baseline's grid of cells does not fit the picture")
        return
    cells = zip(chain(*olds), chain(*news), chain(*found.worst_by_cell), strict=True)
    moved = [(old, new, block) for old, new, block in cells if _differ(old, new, limit)]
    if moved := [(old, new, block) for old, new, block in moved if new < old] or moved:
        old, new, block = max(moved, key=lambda cell: abs(cell[1] - cell[0]))
        x, y = corner(block)
        where = f"in {len(moved)} of {sum(map(len, news))} cells, most at x={x}, y={y},"
        how = _movement(old, new, limit, CELL_DECIMALS)
        yield Change(new < old, f"{where} the worst block {how}", block)


def _differ(old: float, new: float, limit: float) -> bool:
    return round(abs(new - old), DECIMALS) > limit  # false for NaN, when both are infinite


def _movement(old: float, new: float, limit: float, decimals: int) -> str:
    way = "fell" if new < old else "rose"
    return f"{way} from {old:.{decimals}f} to {new:.{decimals}f} dB (tolerance {limit:g})"
