"""The command on one file, start-up included, beside a script that does the same with Pillow."""

import subprocess
import sys
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.codec_untuned import variants
from benchmarks.harness import Options, Table, Timing, attempt, process_time
from benchmarks.pictures import IMAGES

_IMPORT = "import sys, numpy, PIL.Image"
_INFO = _IMPORT + "; print(PIL.Image.open(sys.argv[1]))"
_SCRIPT = "import sys, PIL.Image; PIL.Image.open(sys.argv[1]).save(sys.argv[2], **{})"


def run(options: Options) -> None:
    table = Table(options, "The command", ["dctcodec", "Pillow"])
    with tempfile.TemporaryDirectory() as folder:
        # PNM, since PNG's compression would hide the codecs.
        pixels, jpeg = Path(folder, "in.pnm"), Path(folder, "in.jpg")
        Image.open(IMAGES / "coffee.png").save(jpeg)
        for cell, (ours, theirs) in {
            "import": (["-c", "from dctcodec import encode"], _IMPORT),
            "dctcodec info": (["-m", "dctcodec", "info"], _INFO),
        }.items():
            if options.wants(cell):
                commands = {"dctcodec": ours, "Pillow": ["-c", theirs]}
                table.add(
                    cell,
                    {
                        name: attempt(partial(process_time, [sys.executable, *command, str(jpeg)]))
                        for name, command in commands.items()
                    },
                )
        for name, (workload, settings) in variants(options.corpus).items():
            for verb, source, suffix in ("encode", pixels, ".jpg"), ("decode", jpeg, ".pnm"):
                if options.wants(cell := f"dctcodec {verb}, {name}"):
                    Image.fromarray(workload.pictures[0]).save(pixels)
                    jpeg.write_bytes(workload.files(settings)[0])
                    keywords = asdict(settings) if verb == "encode" else {}
                    table.add(cell, _compare(verb, source, suffix, keywords))


def _compare(verb: str, source: Path, suffix: str, keywords: dict[str, Any]) -> dict[str, Timing]:
    ours, theirs = (source.with_name(name + suffix) for name in ("ours", "theirs"))
    script = [sys.executable, "-c", _SCRIPT.format(keywords), str(source), str(theirs)]
    command = [sys.executable, "-m", "dctcodec", verb, str(source), "-o", str(ours), "--force"]
    for keyword, value in keywords.items():
        if value:
            flag = "--" + keyword.replace("_", "-")
            command.append(flag if value is True else f"{flag}={value}")

    def time_ours() -> float:
        subprocess.run(command, check=True, capture_output=True)
        np.testing.assert_array_equal(Image.open(ours), Image.open(theirs))
        return process_time(command)

    return {"Pillow": attempt(partial(process_time, script)), "dctcodec": attempt(time_ours)}
