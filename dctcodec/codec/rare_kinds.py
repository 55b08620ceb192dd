"""Pillow decodes three rare kinds of file: arithmetic, lossless, and unfinished progressive."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dctcodec.backends import cpu_backend
from dctcodec.codec.entropy_decode import decode_on_host
from dctcodec.codec.sources import RECOVERY_HINT, Opened
from dctcodec.errors import DecodeError, LimitError
from dctcodec.jpeg import markers, write
from dctcodec.jpeg.frame import Jpeg
from dctcodec.jpeg.parse import data_end


def decode_with_pillow(file: Opened, mode: str, scale: int, partial: bool) -> NDArray[Any]:
    """An HWC array, as the file stores it. It is larger than asked where Pillow cannot scale."""
    from PIL.Image import MAX_IMAGE_PIXELS
    from PIL.JpegImagePlugin import JpegImageFile

    jpeg, frame = file.jpeg, file.jpeg.frame
    # Only some versions of Pillow apply their limit to a file that is opened in this way.
    if MAX_IMAGE_PIXELS and frame.width * frame.height > (limit := 2 * MAX_IMAGE_PIXELS):
        raise LimitError(
            f"the image has {frame.width}x{frame.height} pixels, and this kind of file is also "
            f"under Pillow's limit of {limit:,}"
        )
    if not partial:
        _check_whole(file)
    data = _without_metadata(jpeg) + write.END_OF_IMAGE
    try:
        image = JpegImageFile(io.BytesIO(data))
        image.decodermaxblock = len(data)  # the arithmetic decoder cannot wait for more data
        if frame.process != "lossless":
            # Pillow divides by this to find the scale: a fraction gets it even for a short side.
            size: Any = frame.width / scale, frame.height / scale
            image.draft(mode if jpeg.mode == "YCbCr" else None, size)
        return np.atleast_3d(np.asarray(image.convert(mode)))
    except (OSError, SyntaxError, ValueError) as error:
        kind = "arithmetic-coded" if frame.arithmetic else frame.process
        raise DecodeError(f"Pillow cannot decode this {kind} file: {error}") from None


def _check_whole(file: Opened) -> None:
    """Pillow fills in for missing data without a word, so what can be checked is checked here."""
    jpeg = file.jpeg
    if jpeg.frame.marker == markers.SOF_PROGRESSIVE:
        with cpu_backend().queue() as queue:
            (error,) = decode_on_host(queue, [file])[1]
        if error:
            raise error
    elif jpeg.cut_short or data_end(jpeg) == len(jpeg.data):
        cause = jpeg.cut_short or f"the file is truncated at byte {len(jpeg.data)}"
        raise DecodeError(cause + RECOVERY_HINT)
    elif not (file.layout.complete or file.layout.progressive):
        raise DecodeError(f"scans are missing at byte {data_end(jpeg)}{RECOVERY_HINT}")


def _without_metadata(jpeg: Jpeg) -> bytes:
    """Pillow trips over some broken metadata. Only APP0 and APP14 bear on the pixels."""
    kept, at = [], 0
    for marker, body in jpeg.segments:
        if body and (marker not in (markers.APP0, markers.APP14) or len(body) < 12):
            start = jpeg.data.index(write.segment(marker, body), at)
            kept.append(jpeg.data[at:start])
            at = start + 4 + len(body)
    return b"".join([*kept, jpeg.data[at:]])
