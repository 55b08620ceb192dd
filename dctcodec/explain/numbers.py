"""Runs the codec at each of the page's settings, and gathers all that the page shows."""

from typing import Any

import numpy as np

import dctcodec as dc
from dctcodec.explain.subject import Subject, fit
from dctcodec.explain.symbols import CodedPlane, coded_planes, segments

QUALITIES = (1, 5, 10, 25, 50, 75, 90, 100)
SUBSAMPLINGS = ("4:4:4", "4:2:2", "4:2:0")
_OVERVIEW_SIDE = 480


def measure(subject: Subject, backend: str) -> dict[str, Any]:
    """The page's data. A plane's arrays go block by block, and each block row by row."""
    pixels = subject.pixels
    height, width = pixels.shape[:2]
    return {
        **_origin(subject),
        "width": width,
        "height": height,
        "pixels": pixels,
        "qualities": QUALITIES,
        "zigzag": dc.zigzag(np.arange(64, dtype=np.uint8).reshape(8, 8)),
        "patterns": dc.idct(np.eye(64).reshape(64, 8, 8)),
        "samplings": {
            name: _sampling([dc.roundtrip(pixels, q, name, backend=backend) for q in QUALITIES])
            for name in (SUBSAMPLINGS if pixels.ndim == 3 else SUBSAMPLINGS[:1])
        },
    }


def _origin(subject: Subject) -> dict[str, Any]:
    origin: dict[str, Any] = {"name": subject.name, "note": subject.note}
    if subject.note:
        origin["whole"] = {
            "file": dc.encode(fit(subject.whole, _OVERVIEW_SIDE)),
            "size": subject.whole.shape[1::-1],
            "region": subject.region,
        }
    if source := subject.source:
        origin["source"] = {
            "process": source.process,
            "quality": source.quality,
            "subsampling": source.subsampling,
            "comment": b" ".join(source.comments)[:300].decode(errors="replace"),
        }
    return origin


def _sampling(trips: list[dc.Roundtrip]) -> dict[str, Any]:
    """What comes before quantisation is the same at every quality."""
    sampling = trips[0].coefficients.sampling
    planes = [
        {
            "rows": blocks.shape[0],
            "columns": blocks.shape[1],
            "cell": (sampling[0][0] // h, sampling[0][1] // v),
            "samples": (np.asarray(blocks) + 128).astype(np.uint8),
            "eighths": np.asarray(dc.dct(blocks, exact=True), np.int16),
        }
        for blocks, (h, v) in zip(trips[0].blocks, sampling, strict=True)
    ]
    return {"planes": planes, "stops": list(map(_stop, trips))}


def _stop(trip: dc.Roundtrip) -> dict[str, Any]:
    return {
        "file": trip.data,
        "segments": segments(trip.data),
        "bitsPerPixel": trip.bits_per_pixel,
        "psnr": trip.psnr if np.isfinite(trip.psnr) else None,
        "errors": np.sqrt(dc.mse(trip.original, trip.image, by="block"), dtype=np.float32),
        "planes": [_plane(trip, place, coded) for place, coded in enumerate(coded_planes(trip))],
    }


def _plane(trip: dc.Roundtrip, place: int, coded: CodedPlane) -> dict[str, Any]:
    return {
        "table": trip.coefficients.qtables[place],
        "levels": trip.coefficients.planes[place],
        "differences": coded.values[..., 0],
        "symbols": coded.symbols,
        "dcCodes": coded.dc_codes,
        "acCodes": coded.ac_codes,
        "bits": coded.bits,
        "starts": coded.starts.astype(np.uint32),
        "decoded": dc.tile(trip.planes[place]),
    }
