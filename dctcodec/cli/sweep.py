import os
from io import BytesIO
from pathlib import Path
from typing import Any

import click

import dctcodec as dc
from dctcodec.cli import options
from dctcodec.cli.printing import print_json, printable
from dctcodec.cli.streams import as_file
from dctcodec.files import write_whole
from dctcodec.targets.curves import QUALITIES
from dctcodec.walk import IMAGE_SUFFIXES, location, places_of, walk

_PLOT_SUFFIXES = ".png", ".svg", ".pdf"


def _qualities(text: str) -> list[int]:
    parts = text.split(",")
    if not all(part.isdecimal() and 1 <= int(part) <= 100 for part in parts):
        raise click.BadParameter(f"{text!r} is not a list of numbers from 1 to 100, such as 50,90")
    return list(map(int, parts))


@click.command("sweep")
@options.inputs
@click.option(
    "--qualities",
    type=_qualities,
    metavar="Q,Q,...",
    help=f"Default: {','.join(map(str, QUALITIES))}.",
)
@options.subsampling
@options.optimize
@options.progressive
@options.background
@click.option("--plot", type=options.PATH, metavar="FILE", help="Draw the curves in this file.")
@click.option("-f", "--force", is_flag=True, help="Replace the plot if it exists.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@options.backend
@options.threads
def command(
    inputs: tuple[Path, ...], plot: Path | None, force: bool, as_json: bool, **keywords: Any
) -> None:
    """Measure size against PSNR and SSIM, for the standard and the optimised encoder.

    Each INPUT is an image or a folder of them. The figures are for all of them together.
    """
    if plot:
        _check_plot(plot, inputs, force)
    result = dc.sweep([as_file(path) for path in inputs], **options.given(keywords))
    if as_json:
        curves = {name: [p._asdict() for p in curve] for name, curve in vars(result).items()}
        print_json({**curves, "bd_rate": result.bd_rate})
    else:
        click.echo(result)
    if plot:
        result.plot().savefig(drawn := BytesIO(), format=plot.suffix[1:].lower())
        write_whole(plot, drawn.getvalue(), force)


def _check_plot(path: Path, inputs: tuple[Path, ...], force: bool) -> None:
    """Fails before the work, and not after it."""
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise click.UsageError(f"the plot must end in {', '.join(_PLOT_SUFFIXES)}")
    if not path.parent.is_dir():
        raise click.ClickException(f"there is no folder {printable(path.parent)}")
    read = (found.path for found in walk(inputs, IMAGE_SUFFIXES) if found.wanted)
    if os.path.exists(path) and any(location(path) in places_of(file) for file in read):
        reason = f"the plot would replace an input, {printable(path)}"
        raise click.ClickException(f"{reason}; give it another name or folder")
    if not force and os.path.lexists(path):
        raise click.ClickException(f"{printable(path)} exists; --force replaces it")
    try:
        import dctcodec.plot  # noqa: F401
    except ModuleNotFoundError as error:
        raise click.ClickException(str(error)) from None
