"""The baseline file: one for each test file, with an entry for each check."""

import hashlib
import json
import math
import re
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from dctcodec.errors import Error
from dctcodec.files import write_whole
from dctcodec.testing.comparison import Comparison

VERSION = 1
DECIMALS = 3
CELL_DECIMALS = 2

_CELL_ROW = re.compile(r"( *(inf|-?\d{1,6}(\.\d+)?)( |$))+")

type Key = tuple[str, str]  # the names of a test and of one of its checks


class BaselineError(Error):
    """A baseline file is damaged, or in a newer format."""


class Baseline(NamedTuple):
    psnr: float
    worst_block_psnr: float
    worst_block_psnr_by_cell: list[list[float]]
    bytes: int | None
    reference: str  # a fingerprint of its pixels, so that saving it another way changes nothing

    @classmethod
    def of(cls, found: Comparison) -> Self:
        pixels = found.reference.pixels
        height, width, channels = pixels.shape
        digest = hashlib.sha256(pixels.tobytes()).hexdigest()[:16]
        cells = [[float(found.blocks[block]) for block in row] for row in found.worst_by_cell]
        return cls(
            round(found.psnr, DECIMALS),
            round(found.worst_psnr, DECIMALS),
            [[round(psnr, CELL_DECIMALS) for psnr in row] for row in cells],
            found.result.size,
            f"{width}x{height}x{channels} {pixels.dtype} {digest}",
        )

    def to_json(self) -> dict[str, Any]:
        """JSON has no infinity, so identical pictures have a PSNR of null."""
        fields = self._asdict()
        fields["worst_block_psnr_by_cell"] = [  # a line for each row, so a diff shows the place
            " ".join(f"{psnr:5.{CELL_DECIMALS}f}" for psnr in row)
            for row in self.worst_block_psnr_by_cell
        ]
        return {name: None if v == math.inf else v for name, v in fields.items() if v is not None}

    @classmethod
    def from_json(cls, entry: Any) -> Self | None:
        match entry:
            case {"psnr": psnr, "worst_block_psnr": block, "reference": str(reference), **rest}:
                size: Any = rest.pop("bytes", None)
                cells = _parse_cells(rest.pop("worst_block_psnr_by_cell", None))
                sized = size is None or (type(size) is int and size > 0)
                if cells and sized and not rest and _is_decibels(psnr) and _is_decibels(block):
                    psnr, block = (math.inf if v is None else v for v in (psnr, block))
                    return cls(psnr, block, cells, size, reference)
        return None


def load(path: Path) -> dict[Key, Baseline]:
    """The baselines in a file, to be read only. A missing file has none."""
    __tracebackhide__ = True
    try:
        return _parse(path.read_bytes())
    except FileNotFoundError:
        return {}
    except BaselineError as error:
        raise BaselineError(f"{path} {error}") from None
    except (ValueError, RecursionError) as error:
        remedy = "Restore it, or delete it and run pytest --psnr-update"
        raise BaselineError(f"{path} is damaged: {error}. {remedy}") from None


def save(path: Path, baselines: dict[Key, Baseline]) -> None:
    if not baselines:
        return path.unlink()
    tests: dict[str, dict[str, Any]] = {}
    for (test, name), baseline in baselines.items():
        tests.setdefault(test, {})[name] = baseline.to_json()
    document = {"tests": tests, "version": VERSION}
    text = json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False, allow_nan=False)
    # Python's escape for a lone surrogate, as in an undecodable file name, is also JSON's.
    write_whole(path.resolve(), f"{text}\n".encode(errors="backslashreplace"), replace=True)


@lru_cache(8)  # every check of a test file asks for the same one
def _parse(data: bytes) -> dict[Key, Baseline]:
    match json.loads(data, object_pairs_hook=_without_repeats):
        case {"version": int(version)} if version > VERSION:
            raise BaselineError(
                f"has format version {version}, and this dctcodec reads {VERSION}: upgrade dctcodec"
            )
        case {"version": version, "tests": dict(tests), **rest} if version == VERSION and not rest:
            return {
                (test, name): baseline
                for test, entries in tests.items()
                for name, baseline in _parse_test(test, entries).items()
            }
    raise ValueError(f'it must hold just "tests" and "version": {VERSION}')


def _parse_test(test: str, entries: Any) -> dict[str, Baseline]:
    if isinstance(entries, dict):
        valid = {name: b for name, entry in entries.items() if (b := Baseline.from_json(entry))}
        if len(valid) == len(entries):
            return valid
    raise ValueError(f"a field under {test!r} is missing, unknown or not of its type")


def _parse_cells(rows: Any) -> list[list[float]] | None:
    if isinstance(rows, list) and all(isinstance(r, str) and _CELL_ROW.fullmatch(r) for r in rows):
        return [list(map(float, row.split())) for row in rows]
    return None


def _is_decibels(value: Any) -> bool:
    return value is None or (type(value) in (int, float) and abs(value) < 1e6)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A careless merge can leave two values for a key, and json would take the last."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{key!r} appears {count} times")
    return dict(pairs)
