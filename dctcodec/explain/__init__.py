"""A web page that follows a picture through JPEG. Its HTML, CSS and JavaScript are in web/.

Functions here import what they need when called, to keep `import dctcodec` quick.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from dctcodec.codec.images import Colour


@dataclass(frozen=True)
class Page:
    """A self-contained web page. A notebook shows it."""

    html: str = field(repr=False)
    note: str  # how the picture was cropped or shrunk, if it was

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        """Writes the page. Without `force`, an existing file is an error."""
        from pathlib import Path

        from dctcodec.files import write_whole

        write_whole(Path(path), self.html.encode(), force)

    def _repr_html_(self) -> str:
        from html import escape

        # A frame keeps the page's styles and keys apart from the notebook's.
        return (
            '<iframe title="Inside a JPEG" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: 760px; border: 0" srcdoc="{escape(self.html)}"></iframe>'
        )


def explain(
    image: Any = None,
    region: Sequence[int] | None = None,
    *,
    background: Colour | None = None,
    name: str | None = None,
    backend: str = "auto",
) -> Page:
    """An interactive lesson on JPEG, with every number taken from this image.

    `image` is whatever `encode` takes, or a JPEG file's bytes; a sample is used without it. The
    page works on up to 256x256 pixels: the middle of the picture, or else `region`, which is
    (left, top, right, bottom) and is shrunk to fit. `name` is shown in place of the file's.
    """
    from dctcodec.explain.document import assemble
    from dctcodec.explain.numbers import measure
    from dctcodec.explain.subject import choose_subject

    subject = choose_subject(image, region, background, name)
    return Page(assemble(measure(subject, backend)), subject.note)
