import math
import os
import sys
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import click

from dctcodec.backends import choose
from dctcodec.cli import options
from dctcodec.cli.printing import count, print_error, print_json, printable
from dctcodec.cli.streams import STANDARD, as_file
from dctcodec.codec.images import Colour
from dctcodec.folders.pairs import Comparison, measure, pairs
from dctcodec.folders.pool import in_threads


@click.command("compare")
@click.argument("a", type=options.PATH)
@click.argument("b", type=options.PATH)
@click.option("--min-psnr", type=float, metavar="DB", help="Fail if any pair is below this.")
@options.background
@options.as_json
@options.backend
@options.threads
def command(
    a: Path, b: Path, min_psnr: float | None, background: Colour | None, as_json: bool, backend: str
) -> None:
    """Measure PSNR, MSE and SSIM between two images or two folders.

    In folders, images are paired by name, whatever their suffixes.
    """
    folders = os.path.isdir(a)
    if folders != os.path.isdir(b):
        other = printable(b if folders else a)
        raise click.UsageError(
            f"A and B must be two files or two folders, and {other} is no folder"
        )
    if a == b == STANDARD:
        raise click.UsageError("only one of A and B can be standard input")
    if min_psnr is not None and math.isnan(min_psnr):
        raise click.UsageError("--min-psnr must be a number")
    choose(backend)  # fails once, and not for each file

    def judge(pair: Comparison) -> Iterable[Comparison]:
        if pair.a and pair.b:
            pair = measure(pair.a, pair.b, background, backend)
        if min_psnr is not None and pair.psnr is not None and pair.psnr < min_psnr:
            below = f"{pair.b}: the PSNR of {pair.psnr:.3f} dB is below {min_psnr:g}"
            pair = replace(pair, error=below)
        return [pair]

    total = failures = 0
    work = pairs(a, b) if folders else [Comparison(as_file(a), as_file(b))]
    with closing(in_threads(judge, work)) as results:
        for result in results:
            total += 1
            failures += bool(result.error)
            _report(result if folders else replace(result, a=a, b=b), as_json)
    if not total:
        raise click.ClickException("found no image in either folder")
    if folders:
        click.echo(f"Compared {count(total, 'pair')}: {failures:,} failed", err=True)
    sys.exit(1 if failures else 0)


def _report(result: Comparison, as_json: bool) -> None:
    if as_json:
        print_json(asdict(result))
    elif result.psnr is not None:
        ssim = "" if result.ssim is None else f", SSIM {result.ssim:.4f}"
        distance = f"PSNR {result.psnr:.2f} dB, MSE {result.mse:.4g}{ssim}"
        click.echo(printable(f"{result.b}: {distance if result.mse else 'identical'}"))
    if result.error:
        print_error(result.error)
