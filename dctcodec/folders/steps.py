"""Decides where each file goes, and which files need no work."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Literal, Self

from dctcodec.errors import describe
from dctcodec.walk import JPEG_SUFFIXES, Reach, location, places_of, walk

type Status = Literal["written", "kept", "ignored", "failed"]

_SPELLINGS_OF_JPG = JPEG_SUFFIXES - {".mpo"}  # whose other views a job would drop


@dataclass(frozen=True)
class Task:
    source: Path
    target: Path
    replace: bool = False
    target_is_input: bool = False  # another one, whose bytes must not change


@dataclass(frozen=True)
class Outcome:
    """What became of a file. "kept" means that its output existed, and was left alone."""

    source: Path
    target: Path | None
    status: Status
    error: str | None = None
    bytes_before: int = 0
    bytes_after: int = 0
    pixels: int = 0
    psnr: float | None = None

    @classmethod
    def failure(cls, task: Task, error: Exception) -> Self:
        return cls(task.source, task.target, "failed", describe(error, task.source))


type Step = Task | Outcome  # work to do, or a file whose fate is known already


def plan(
    inputs: Sequence[Path], output: Path, reads: Collection[str], writes: str, replace: bool = False
) -> Iterator[Step]:
    """Mirrors the files with the suffixes `reads` under `output`, with the suffix `writes`."""
    replaced = Reach(_inputs_within(inputs, output) if replace else (), _SPELLINGS_OF_JPG)
    read = Reach(inputs, reads, avoid=output)
    for name, group in groupby(walk(inputs, reads, avoid=output), attrgetter("name")):
        sources = []
        for found in group:
            if found.error:
                yield Outcome(found.path, None, "failed", describe(found.error, found.path))
            elif found.wanted:
                sources.append(found.path)
            else:
                yield Outcome(found.path, None, "ignored")
        target = output.joinpath(*name[:-1], name[-1] + writes)
        # A file that is given twice must not be edited twice.
        if len({each.name for each in sources if _is_own_output(each, target)}) == len(sources):
            for source in sources:
                if _leads_into(source, replaced):
                    yield Outcome(source, None, "ignored")
                else:
                    yield _step(Task(source, source, replace), [source])
        elif len(sources) == 1 and target in read and location(target) not in places_of(sources[0]):
            yield Task(sources[0], target, replace, target_is_input=True)
        else:
            yield from (_step(Task(source, target, replace), sources) for source in sources)


def _is_own_output(source: Path, target: Path) -> bool:
    """In place, IMG.JPG keeps its name. A twin would leave what the job was meant to strip."""
    if target.suffix != ".jpg" or source.suffix.lower() not in _SPELLINGS_OF_JPG:
        return False
    return os.path.realpath(source.parent) == os.path.realpath(target.parent)


def _inputs_within(inputs: Sequence[Path], output: Path) -> set[Path]:
    """The real paths of those that lie in `output`, apart from links to files."""
    folder = os.path.realpath(output)
    own = (path for path in inputs if os.path.isdir(path) or not os.path.islink(path))
    return {real for path in own if (real := Path(os.path.realpath(path))).is_relative_to(folder)}


def _leads_into(source: Path, replaced: Reach) -> bool:
    """Whether it is a link to a JPEG that the job edits in place, perhaps before reading this."""
    if not os.path.islink(source):
        return False
    file = Path(os.path.realpath(source))
    return file.suffix.lower() in _SPELLINGS_OF_JPG and file in replaced


def _step(task: Task, sources: list[Path]) -> Step:
    """`sources` all have the task's target."""
    rivals = [source for source in sources if source != task.source]
    if not rivals:
        exists = not task.replace and os.path.isfile(task.target)
        return Outcome(task.source, task.target, "kept") if exists else task
    # A folder that is converted into itself has the outputs of earlier runs among its inputs.
    # Only its bytes can tell such an output from an unrelated picture of that name.
    match [
        os.path.abspath(path) == os.path.abspath(task.target) for path in (task.source, *rivals)
    ]:
        case [True, False]:
            return Outcome(task.source, None, "ignored")
        case [False, True]:
            return Task(task.source, task.target, task.replace, target_is_input=True)
    reason = f"not converted, since {rivals[0]} would also be written to {task.target}"
    return Outcome(task.source, task.target, "failed", reason)
