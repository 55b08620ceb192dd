import os
from pathlib import Path

import click

import dctcodec as dc
from dctcodec.cli import options
from dctcodec.cli.printing import printable
from dctcodec.cli.streams import as_file, is_stream, send
from dctcodec.codec.images import Colour


@click.command("explain")
@click.argument("image", type=options.PATH, required=False)
@click.option("-o", "--output", type=options.PATH, required=True, help="The HTML page to write.")
@click.option("-f", "--force", is_flag=True, help="Replace the page if it exists.")
@options.numbers(
    "--region",
    "LEFT,TOP,RIGHT,BOTTOM",
    "The part to work on, shrunk to fit 256x256. Default: the middle.",
    least=0,
)
@options.background
@options.backend
def command(
    image: Path | None,
    output: Path,
    force: bool,
    region: tuple[int, ...] | None,
    background: Colour | None,
    backend: str,
) -> None:
    """Write a web page that follows a picture through JPEG, down to its bits.

    Without IMAGE, it uses a sample.
    """
    if not is_stream(output):
        if output.suffix.lower() not in (".html", ".htm"):
            raise click.UsageError("the output must end in .html")
        if not output.parent.is_dir():
            raise click.ClickException(f"there is no folder {printable(output.parent)}")
        if not force and os.path.lexists(output):
            raise click.ClickException(f"{printable(output)} exists; --force replaces it")
    page = dc.explain(image and as_file(image), region, background=background, backend=backend)
    if page.note:
        click.echo(page.note + " --region chooses another." * (region is None), err=True)
    if is_stream(output):
        send(page.html.encode(), output)
    else:
        page.save(output, force)
        click.echo(f"Wrote {printable(output)}: open it in a browser", err=True)
