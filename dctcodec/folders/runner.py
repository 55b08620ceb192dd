"""Cuts a job into batches, and runs them in threads or hands them to a cluster."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from dctcodec.backends import choose
from dctcodec.backends.host import threads
from dctcodec.codec.costs import gpu_saves
from dctcodec.errors import BackendError
from dctcodec.folders.batch import run_batch
from dctcodec.folders.jobs import Job
from dctcodec.folders.pool import in_threads
from dctcodec.folders.steps import Outcome, Step, Task, plan

if TYPE_CHECKING:
    from distributed import Client


_FORESIGHT = 4096  # steps that are planned before any work, to judge the job's size
_BATCHES_PER_THREAD = 16  # so that threads finish at nearly the same time
_MOST_FILES = 16  # in a batch
_SAMPLES = 16
_PIXELS_PER_BYTE = 3  # in a camera's file


def convert(
    job: Job,
    inputs: Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    force: bool = False,
    client: Client | None = None,
) -> Generator[Outcome]:
    """Mirrors files and folders under `output`, and yields what became of each file.

    The work goes on as outcomes are taken. Existing files are replaced only with `force`. With a
    Dask `client`, its workers read and write the files, and must see them at the same paths.
    """
    if isinstance(inputs, str | os.PathLike):
        raise TypeError("inputs is a list of paths, not one path")
    steps = plan(list(map(Path, inputs)), Path(output), job.reads, job.writes, force)
    first = list(islice(steps, _FORESIGHT))
    tasks = [step for step in first if isinstance(step, Task)]
    if client:
        from dctcodec.folders.cluster import on_cluster, thread_count

        return on_cluster(client, job, _batches(chain(first, steps), tasks, thread_count(client)))
    Thread(target=_start_backend, args=(job.backend, tasks)).start()
    return in_threads(partial(run_batch, job), _batches(chain(first, steps), tasks, threads()))


def _batches(steps: Iterator[Step], tasks: Sequence[Task], workers: int) -> Iterator[list[Step]]:
    size = min(max(len(tasks) // (_BATCHES_PER_THREAD * workers), 1), _MOST_FILES)
    return iter(lambda: list(islice(steps, size)), [])


def _start_backend(name: str, tasks: Sequence[Task]) -> None:
    """Starts CUDA at once if the job will repay that. Until it is ready, "auto" uses the CPU."""
    stride = len(tasks) // _SAMPLES + 1
    with suppress(OSError, BackendError):  # the files' outcomes report these
        size = stride * sum(os.path.getsize(task.source) for task in tasks[::stride])
        choose(name, gpu_saves=gpu_saves(size * _PIXELS_PER_BYTE))
