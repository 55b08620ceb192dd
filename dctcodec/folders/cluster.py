"""Runs batches on a Dask cluster. Scheduling and recovery from lost workers are left to Dask."""

import os
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial

from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from dctcodec.folders.batch import run_batch
from dctcodec.folders.jobs import Job
from dctcodec.folders.pool import ahead
from dctcodec.folders.steps import Outcome, Step, Task

_BATCHES_IN_FLIGHT = 1024  # only names travel, so this is cheap


def thread_count(client: Client) -> int:
    return int(sum(client.nthreads().values())) or 1  # workers may be yet to join


def on_cluster(client: Client, job: Job, batches: Iterable[list[Step]]) -> Generator[Outcome]:
    def submit(batch: list[Step]) -> tuple[list[Step], Future]:
        steps = list(map(_for_workers, batch))
        return steps, client.submit(partial(convert_batch, job, steps), pure=False)

    try:
        for steps, future in ahead(map(submit, batches), _BATCHES_IN_FLIGHT):
            yield from _outcomes(steps, future)
    except (CancelledError, ClosedClientError, CommClosedError) as error:
        raise ConnectionError(
            "the scheduler was lost, or it cancelled the job; run the job again to finish it"
        ) from error


def _outcomes(steps: list[Step], future: Future) -> list[Outcome]:
    try:
        return list(future.result())
    except KilledWorker:
        lost = OSError("several workers died while converting its batch; see their logs")
        return [Outcome.failure(s, lost) if isinstance(s, Task) else s for s in steps]


def convert_batch(job: Job, steps: Sequence[Step]) -> list[Outcome]:
    return list(run_batch(job, steps))


def _for_workers(step: Step) -> Step:
    """Workers have working folders of their own, and may run a task twice."""
    if isinstance(step, Outcome):
        return step
    if os.path.realpath(step.source) == os.path.realpath(step.target):
        reason = "a cluster may run a task twice, so it does not edit files in place"
        return Outcome(step.source, step.target, "failed", reason)
    return replace(step, source=step.source.absolute(), target=step.target.absolute())
