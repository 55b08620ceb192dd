"""Reads, converts and writes a batch of files, in any process that sees the storage."""

import errno
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from dctcodec.files import write_whole
from dctcodec.folders.jobs import Converted, Job
from dctcodec.folders.pictures import Picture
from dctcodec.folders.steps import Outcome, Step, Task
from dctcodec.jpeg.frame import Jpeg
from dctcodec.jpeg.trailer import lost_from
from dctcodec.walk import JPEG_SUFFIXES

_MOST_BYTES = 32 << 20  # that pictures may hold before they are converted and written
_DISK_FULL = errno.ENOSPC, errno.EDQUOT


def run_batch(job: Job, steps: Sequence[Step]) -> Iterator[Outcome]:
    """An outcome for each step. Only a full disk raises an error."""
    tasks: list[Task] = []
    pictures: list[Picture] = []
    write = partial(_write, job)
    for step in steps:
        if isinstance(step, Outcome):
            yield step
            continue
        try:
            pictures.append(Picture.open(step.source, only_jpeg=job.reads == JPEG_SUFFIXES))
            tasks.append(step)
        except Exception as error:  # Pillow's readers raise errors of every kind
            yield Outcome.failure(step, error)
        if sum(len(p.data) + 3 * job.pixels_held(p) for p in pictures) >= _MOST_BYTES:
            yield from map(write, tasks, pictures, job.convert(pictures))
            tasks, pictures = [], []
    yield from map(write, tasks, pictures, job.convert(pictures))


def _write(job: Job, task: Task, picture: Picture, result: Converted | Exception) -> Outcome:
    if isinstance(result, Exception):
        # Its frames hold it and the whole batch, in a cycle that is rarely collected.
        result.__traceback__ = result.__context__ = result.__cause__ = None
        return Outcome.failure(task, result)
    try:
        if task.target_is_input and not _holds(task.target, result.data):
            reason = f"not converted, since its output would replace another input, {task.target}"
            return Outcome(task.source, task.target, "failed", f"{reason}; use another folder")
        if task.target_is_input and not task.replace:
            return Outcome(task.source, task.target, "kept")
        if not job.strips and (lost := _lost_for_good(task, picture, result.data)):
            reason = f"not replaced, since its {lost} would be lost"
            advice = "write to another place, or allow that with --strip"
            return Outcome(task.source, task.target, "failed", f"{reason}; {advice}")
        _store(task, result.data)
    except OSError as error:
        reason = f"cannot write {task.target}: {error.strerror or error}"
        if error.errno in _DISK_FULL:  # every later file would fail too
            raise OSError(reason) from error
        return Outcome(task.source, task.target, "failed", reason)
    sizes = len(picture.data), len(result.data)
    return Outcome(task.source, task.target, "written", None, *sizes, picture.pixels, result.psnr)


def _lost_for_good(task: Task, picture: Picture, data: bytes) -> str | None:
    """What would go if an input were replaced. Replacing a link leaves the file that it led to."""
    if not (task.replace and isinstance(picture.content, Jpeg) and task.target.exists()):
        return None
    is_input = os.path.samestat(task.source.stat(), task.target.lstat())
    return lost_from(picture.content, data) if is_input else None


def _store(task: Task, data: bytes) -> None:
    try:
        write_whole(task.target, data, task.replace)
    except FileNotFoundError:
        os.makedirs(task.target.parent, exist_ok=True)
        write_whole(task.target, data, task.replace)
    except FileExistsError:
        # A cluster runs a lost worker's batch again, and so finds some of it done.
        if not _holds(task.target, data):
            raise


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data
