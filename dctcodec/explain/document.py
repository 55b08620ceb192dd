"""Joins the files in web/ and the page's data into one HTML document."""

import json
import zlib
from base64 import b64encode
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

_WEB = Path(__file__).with_name("web")
_SCRIPTS = ("unpack.js", "draw.js", "pictures.js", "block.js", "file.js", "main.js")


def assemble(data: dict[str, Any]) -> str:
    """Arrays go into one compressed buffer, and JSON has their places. web/unpack.js reads both."""
    buffer = bytearray()
    offsets: dict[bytes, int] = {}

    def place(value: Any) -> dict[str, Any]:
        array = np.frombuffer(value, np.uint8) if isinstance(value, bytes) else np.asarray(value)
        content = array.tobytes()
        if content not in offsets:  # luma is much the same under every subsampling
            offsets[content] = len(buffer)
            buffer.extend(content + bytes(-len(content) % 4))
        return {"dtype": array.dtype.name, "offset": offsets[content], "length": array.size}

    # Without "<", no name or comment can end the element that holds it.
    index = json.dumps(data, default=place, allow_nan=False).replace("<", "\\u003c")
    return Template(_read("page.html")).substitute(
        style=_read("page.css"),
        script="\n".join(map(_read, _SCRIPTS)),
        index=index,
        arrays=b64encode(zlib.compress(buffer, 4)).decode(),
    )


def _read(name: str) -> str:
    return (_WEB / name).read_text(encoding="utf-8")
