"""Draws the README's chart from saved results: python -m benchmarks.chart RESULTS.json CHART.svg"""

import json
import math
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

import click
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.harness import milliseconds

COLOURS = {
    "dctcodec": "#1261a0",
    "nvImageCodec": "#76b900",
    "torchvision": "#ee7c4c",
    "simplejpeg": "#9a9a9a",
}
PANELS_ACROSS = 3


@click.command()
@click.argument("results", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("chart", type=click.Path(dir_okay=False, path_type=Path))
def main(results: Path, chart: Path) -> None:
    """Draws the codec table in RESULTS, which `python -m benchmarks --json` wrote."""
    run = json.loads(results.read_text())
    panels: dict[str, dict[str, Any]] = defaultdict(dict)
    for row in run["results"]:
        if row["table"] == "Codec" and row["ratio"]:
            task, size = row["cell"].split(", ")
            panels[task][size] = row
    if not panels:
        raise click.ClickException(f"{results} has no codec cell with a peer's time")
    down = math.ceil(len(panels) / PANELS_ACROSS)
    figure = Figure(figsize=(12, 3.2 * down + 0.6), layout="constrained")
    widest = max(row["ratio"] for rows in panels.values() for row in rows.values())
    bars = {}
    for number, (task, rows) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, PANELS_ACROSS, number)
        axes.set_title(task, loc="left", fontweight="bold")
        axes.set_xlim(0, 1.55 * max(widest, 1))
        bars |= _draw(axes, rows)
    heading = "Speed beside the fastest peer in each cell: longer is faster"
    figure.legend(bars.values(), list(bars), loc="outside upper center", ncols=4, title=heading)
    figure.supxlabel(textwrap.fill(run["machine"], 190), fontsize=7, color="#555555")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(chart, metadata={"Date": None})


def _draw(axes: Axes, rows: dict[str, Any]) -> dict[str, Any]:
    """Draws two bars for each row, and returns a bar of each contender for the legend."""
    bars = {}
    for place, row in enumerate(rows.values()):
        times = {name: t for name, t in row["seconds"].items() if isinstance(t, float)}
        ours = times.pop("dctcodec")
        peer = min(times, key=times.__getitem__)
        for name, offset, speed, label in (
            ("dctcodec", -0.2, row["ratio"], f"{row['ratio']:.3g}x, {milliseconds(ours)} ms"),
            (peer, 0.2, 1, f"{milliseconds(times[peer])} ms"),
        ):
            bars[name] = axes.barh(place + offset, speed, 0.4, color=COLOURS[name])
            axes.bar_label(bars[name], [label], padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(5.6, -0.6)  # bars are equally thick in panels with fewer rows
    axes.set_xticks([])
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    return bars


if __name__ == "__main__":
    main()
