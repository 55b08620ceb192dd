"""What encode, decode and transform share: one file or many, progress and the summary."""

import os
import sys
import time
from collections import Counter
from collections.abc import Collection, Generator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from dctcodec.cli import options
from dctcodec.cli.printing import count, print_error, print_json, printable
from dctcodec.cli.streams import STANDARD, as_file, is_stream, scratch_file, send
from dctcodec.folders import Job, convert
from dctcodec.folders.batch import run_batch
from dctcodec.folders.steps import Outcome, Task
from dctcodec.walk import IMAGE_SUFFIXES, walk


def file_options(command: options.Command) -> options.Command:
    """Adds the parameters of `Files`, and the options that every conversion has."""
    output = "The file or folder to write, or - for standard output."
    for option in reversed(
        [
            options.inputs,
            click.option("-o", "--output", required=True, metavar="PATH", help=output),
            click.option("-f", "--force", is_flag=True, help="Replace files that exist."),
            click.option("--quiet", is_flag=True, help="Show no progress and no summary."),
            options.as_json,
            options.backend,
            options.threads,
            click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
        ]
    ):
        command = option(command)
    return command


class Files:
    """Where a conversion reads and writes. It takes its parameters out of a command's keywords."""

    def __init__(self, keywords: dict[str, Any], suffixes: Collection[str]) -> None:
        output: str = keywords.pop("output")
        self.inputs: Sequence[Path] = keywords.pop("inputs")
        self.output = STANDARD if output == "/dev/stdout" else Path(output)
        self.force, self.quiet, self.as_json = map(keywords.pop, ("force", "quiet", "as_json"))
        self.scheduler: str | None = keywords.pop("scheduler")
        self.to_stream = is_stream(self.output)
        to_folder = not self.to_stream and (
            output.endswith(os.sep) or os.path.isdir(output) or not self.output.suffix
        )
        one_input = len(self.inputs) == 1 and not os.path.isdir(self.inputs[0])
        self.single = one_input and not to_folder
        # Of the one file to write; a folder or stream has none.
        self.suffix = self.output.suffix.lower() if self.single and not self.to_stream else None
        if not output:
            raise click.UsageError("the output's name is empty")
        if self.suffix and self.suffix not in suffixes:
            raise click.UsageError(f"the output must end in {', '.join(sorted(suffixes))} or /")
        if not self.single:
            self._check_folder(to_folder)
        elif self.scheduler:
            raise click.UsageError("with --scheduler, -o must name a folder")
        if self.output == STANDARD and (self.as_json or sys.stdout.isatty()):
            other = "--json" if self.as_json else "a terminal"
            raise click.UsageError(f"standard output cannot serve both the image and {other}")

    def _check_folder(self, to_folder: bool) -> None:
        if any(map(is_stream, self.inputs)):
            raise click.UsageError("a stream must be the only input, and -o must name a file")
        is_file = os.path.exists(self.output) and not os.path.isdir(self.output)
        looks_like_file = not to_folder and self.output.suffix.lower() in IMAGE_SUFFIXES
        if self.to_stream or is_file or looks_like_file:
            raise click.UsageError(f"-o must name a folder here, not {printable(self.output)}")

    def convert(self, job: Job) -> None:
        """Runs the job and reports on it. The exit status is 1 if any file failed."""
        summary = Summary()
        client = _connect(self.scheduler) if self.scheduler else None
        hidden = self.quiet or self.single or self.as_json or not sys.stderr.isatty()
        total = 0 if hidden else sum(1 for _ in walk(self.inputs, job.reads, self.output))
        if self.single:
            outcomes = self._convert_one(job)
        else:
            outcomes = convert(job, self.inputs, self.output, self.force, client)
        bar = click.progressbar(outcomes, total, show_pos=True, hidden=hidden, file=sys.stderr)
        try:
            with closing(outcomes), bar:
                for outcome in bar:
                    summary.add(outcome)
                    self._report(outcome)
            summary.is_complete = True
        finally:
            if not self.quiet and (summary.files["written"] if self.single else summary.files):
                click.echo(summary, err=True)
        if summary.files["failed"]:
            sys.exit(1)
        if summary.files.total() == summary.files["ignored"]:
            raise click.ClickException(f"found no file that ends in {', '.join(sorted(job.reads))}")

    def _convert_one(self, job: Job) -> Generator[Outcome]:
        source, output = self.inputs[0], self.output
        if not self.to_stream and not self.force and os.path.lexists(output):
            yield Outcome(source, output, "failed", f"{output} exists; --force replaces it")
            return
        task = Task(as_file(source), scratch_file() if self.to_stream else output, self.force)
        (outcome,) = run_batch(job, [task])
        if self.to_stream and outcome.status == "written":
            send(task.target.read_bytes(), output)
        yield replace(outcome, source=source, target=output)

    def _report(self, outcome: Outcome) -> None:
        if outcome.error:
            print_error(f"{outcome.source}: {outcome.error}")
        if self.as_json:
            print_json(asdict(outcome))


def _connect(address: str) -> Any:
    """A Dask client that lasts as long as the command."""
    try:
        from distributed import Client
    except ImportError:
        raise click.ClickException(
            '--scheduler needs Dask (in a checkout: pip install ".[dask]")'
        ) from None
    _check_address(address)
    return click.get_current_context().with_resource(Client(address, set_as_default=False))


def _check_address(address: str) -> None:
    """A Client that is given an unusable address can keep the process from ever ending."""
    from distributed import Security
    from distributed.comm import get_address_host_port, parse_address

    try:
        host, port = get_address_host_port(address)
        if not host or not 0 < port < 65536:
            raise ValueError("it needs a host, and a port from 1 to 65535")
        if parse_address(address)[0] == "tls" and not Security().tls_ca_file:
            raise ValueError("TLS needs certificates in Dask's configuration")
    except ValueError as error:
        reason = f"cannot use {address!r}: {error}. The usual form is tcp://HOST:PORT"
        raise click.BadParameter(printable(reason), param_hint="--scheduler") from None


class Summary:
    def __init__(self) -> None:
        self.files: Counter[str] = Counter()
        self.is_complete = False  # a job that is stopped also writes the files under way
        self._before = self._after = self._pixels = 0
        self._worst: tuple[float, Path] | None = None
        self._psnr_sum, self._lossy = 0.0, 0
        self._start = time.perf_counter()

    def add(self, outcome: Outcome) -> None:
        self.files[outcome.status] += 1
        self._before += outcome.bytes_before
        self._after += outcome.bytes_after
        self._pixels += outcome.pixels
        if outcome.psnr is not None:
            result = outcome.psnr, outcome.source
            self._worst = min(self._worst or result, result)
            if outcome.psnr < float("inf"):
                self._psnr_sum += outcome.psnr
                self._lossy += 1

    def __str__(self) -> str:
        files, seconds = self.files, time.perf_counter() - self._start
        wrote = "Wrote" if self.is_complete else "Wrote at least"
        lines = [f"{wrote} {count(files['written'], 'file')}"]
        if files["written"]:
            lines[0] += (
                f": {self._before:,} bytes to {self._after:,} ({self._after / self._before:.0%})"
                f" in {seconds:.2f} s, {self._pixels / seconds / 1e6:,.1f} megapixels/s"
            )
        if self._worst and self._lossy > 1:
            mean, (least, path) = self._psnr_sum / self._lossy, self._worst
            lines.append(f"PSNR: mean {mean:.2f} dB, least {least:.2f} dB in {printable(path)}")
        elif self._worst:
            lines.append(f"PSNR: {self._worst[0]:.2f} dB")
        notes = {
            "kept": f"Left {count(files['kept'], 'existing output')} alone; --force replaces them",
            "ignored": f"Ignored {count(files['ignored'], 'item')}: hidden, or not an input",
            "failed": f"Failed on {count(files['failed'], 'file')}",
        }
        return "\n".join(lines + [note for status, note in notes.items() if files[status]])
