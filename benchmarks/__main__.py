"""Runs benchmark suites. A suite is a module here named `codec*` or `toolkit*`, with `run`."""

import importlib
import json
from pathlib import Path
from typing import Any

import click

from benchmarks.harness import BUDGET, Options, machine

SUITES = sorted(
    path.stem for kind in ("codec", "toolkit") for path in Path(__file__).parent.glob(f"{kind}*.py")
)


@click.command(context_settings={"show_default": True})
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option(
    "--corpus",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with photos/ and jpeg/. Without it, the photos come from images/.",
)
@click.option("--only", default="", metavar="PATTERN", help="Only the cells that match this regex.")
@click.option("--peers/--no-peers", default=True, help="Time the peers too.")
@click.option("--kernels", is_flag=True, help="Also list the time in each GPU kernel.")
@click.option("--budget", default=BUDGET, help="Seconds of timed runs for a contender in a cell.")
@click.option(
    "--json", "report", type=click.Path(dir_okay=False, path_type=Path), help="Save the results."
)
def main(suites: tuple[str, ...], report: Path | None, **settings: Any) -> None:
    """Checks results, then times dctcodec beside its peers. The default suite is codec."""
    options, description = Options(**settings), machine()
    print(description, flush=True)
    try:
        for suite in suites or ["codec"]:
            importlib.import_module(f"benchmarks.{suite}").run(options)
    finally:
        if report:
            results = {"machine": description, "results": options.results}
            report.write_text(json.dumps(results, indent=1) + "\n")
    if options.failed:
        raise click.ClickException(f"dctcodec failed in: {'; '.join(options.failed)}")


if __name__ == "__main__":
    main()
