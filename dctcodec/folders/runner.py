"""Cuts a job into batches, and runs them in threads or hands them to a cluster."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from itertools import batched, chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from dctcodec.backends import choose
from dctcodec.backends.host import threads, unthreaded_calls
from dctcodec.codec.costs import gpu_saves
from dctcodec.folders.batch import run_batch
from dctcodec.folders.jobs import Job
from dctcodec.folders.pool import in_threads
from dctcodec.folders.steps import Outcome, Step, Task, plan
from dctcodec.walk import JPEG_SUFFIXES

if TYPE_CHECKING:
    from distributed import Client


_FORESIGHT = 4096  # steps that are planned before any work, to judge the job's size
_BATCHES_PER_THREAD = 16  # so that threads finish at nearly the same time
_MOST_FILES = 16  # in a batch
_FEEDERS = 4  # threads that only feed the GPU; more would queue for the interpreter's lock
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
    steps = chain(first, steps)
    if client:
        from dctcodec.folders.cluster import on_cluster, thread_count

        yield from on_cluster(client, job, _batches(steps, len(tasks) // thread_count(client)))
        return
    # "auto" would otherwise start CUDA only once the CPU had lost as much time as that takes.
    backend = choose(job.backend, gpu_saves=gpu_saves(_PIXELS_PER_BYTE * _total_bytes(tasks)))
    only_jpeg = job.writes == ".jpg" and all(
        t.source.suffix.lower() in JPEG_SUFFIXES for t in tasks
    )
    count = min(threads(), _FEEDERS) if backend.name == "cuda" and only_jpeg else threads()
    share = len(tasks) // count
    _keep_freed_memory()
    with unthreaded_calls() if share and count == threads() else nullcontext():
        yield from in_threads(partial(run_batch, job), _batches(steps, share), count)


def _batches(steps: Iterator[Step], tasks_per_thread: int) -> Iterator[list[Step]]:
    size = min(max(tasks_per_thread // _BATCHES_PER_THREAD, 1), _MOST_FILES)
    return map(list, batched(steps, size))


def _keep_freed_memory() -> None:
    """Or else each file is read into fresh pages, and takes a fault for each.

    Once glibc has freed a block of up to 32 MiB, its heaps keep twice that: see mallopt(3).
    """
    bytes(31 << 20)


def _total_bytes(tasks: Sequence[Task]) -> int:
    """An estimate, from a few of the files."""
    stride, total = len(tasks) // _SAMPLES + 1, 0
    for task in tasks[::stride]:
        with suppress(OSError):  # its outcome will say why
            total += stride * os.path.getsize(task.source)
    return total
