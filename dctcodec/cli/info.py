import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import numpy as np

from dctcodec.cli import options
from dctcodec.cli.printing import print_error, print_fields, print_json, printable
from dctcodec.cli.streams import as_file
from dctcodec.codec.info import Info
from dctcodec.codec.info import info as read_info
from dctcodec.errors import Error, describe
from dctcodec.walk import JPEG_SUFFIXES, Found, walk

_BLOCKS = {"exif": "EXIF", "icc_profile": "ICC profile", "xmp": "XMP"}


@click.command("info")
@options.inputs
@click.option("-v", "--verbose", is_flag=True, help="Also list the scans and the tables.")
@options.as_json
def command(inputs: Sequence[Path], verbose: bool, as_json: bool) -> None:
    """Describe JPEG files, without decoding them.

    Each INPUT is a JPEG file or a folder of them, or - for standard input.
    """
    files = failures = 0
    for found in _wanted(inputs):
        files += 1
        try:
            if found.error:
                raise found.error
            info = read_info(as_file(found.path))
        except (Error, OSError) as error:
            failures += 1
            reason = describe(error, found.path)
            print_error(f"{found.path}: {reason}")
            if as_json:
                print_json({"source": found.path, "error": reason})
            continue
        if as_json:
            print_json({"source": found.path, **_record(info)})
        else:
            click.echo(printable(found.path))
            print_fields(_overview(info) | (_details(info) if verbose else {}), indent="  ")
    if not files:
        raise click.ClickException("found no JPEG file")
    sys.exit(1 if failures else 0)


def _wanted(inputs: Sequence[Path]) -> Iterator[Found]:
    return (found for path in inputs for found in walk([path], JPEG_SUFFIXES) if found.wanted)


def _record(info: Info) -> dict[str, Any]:
    record = asdict(info)
    for name in _BLOCKS:
        record[f"{name}_bytes"] = len(record.pop(name) or b"")
    tables = [np.ravel(table).tolist() for table in info.qtables]
    return record | {"qtables": tables, "comments": _comments(info)}


def _overview(info: Info) -> dict[str, object]:
    coding = "arithmetic" if info.arithmetic else "Huffman"
    blocks = {label: getattr(info, name) for name, label in _BLOCKS.items()}
    return {
        "size": f"{info.width}x{info.height}",
        "colour": f"{info.mode} {info.subsampling or ''}".strip(),
        "process": f"{info.process}, {info.precision} bits, {coding}",
        "quality": info.quality and f"about {info.quality}",
        "scans": len(info.scans),
        "decoder": info.decoder,
        "orientation": info.orientation != 1 and info.orientation,
        "dpi": info.dpi and "{:g}x{:g}".format(*info.dpi),
        **{label: block and f"{len(block):,} bytes" for label, block in blocks.items()},
        **{f"comment {number}": text for number, text in enumerate(_comments(info), 1)},
    }


def _details(info: Info) -> dict[str, object]:
    fields: dict[str, object] = {}
    for number, scan in enumerate(info.scans, 1):
        fields[f"scan {number}"] = (
            f"components {','.join(map(str, scan.components))}, "
            f"coefficients {scan.first}-{scan.last}, Ah {scan.high_bit}, Al {scan.low_bit}, "
            f"restart interval {scan.restart_interval}, {scan.size:,} bytes at {scan.offset:,}"
        )
    for number, table in enumerate(info.qtables):
        for place, row in enumerate(np.reshape(table, (8, 8))):
            fields[f"table {number}, row {place}"] = " ".join(f"{step:3}" for step in row)
    return fields


def _comments(info: Info) -> list[str]:
    return [comment.decode(errors="backslashreplace") for comment in info.comments]
