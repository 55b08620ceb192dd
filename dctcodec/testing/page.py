"""The report: one HTML page, with its pictures inside it."""

from base64 import b64encode
from html import escape
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from dctcodec.testing.comparison import Block, Comparison, corner
from dctcodec.testing.inputs import white

_PREVIEW = (512, 512)
_HEAT_SPAN = 20  # dB, from the worst block, which is brightest, to black
_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; max-width: 100em; margin: 2em auto; padding: 0 1em }
section { border-top: 1px solid #8888; margin-top: 2em }
h2 { font-size: 1.1em }
h2, pre { white-space: pre-wrap; overflow-wrap: anywhere }
.figures { display: grid; grid-template-columns: repeat(3, 1fr); gap: 1em }
figure { margin: 0 }
figure div { position: relative; overflow: hidden }
img { display: block; width: 100%; image-rendering: pixelated;
      background: repeating-conic-gradient(#ccc 0 25%, #fff 0 50%) 0 0 / 16px 16px }
.block img { width: 12em }
.ring { position: absolute; width: 28px; height: 28px; transform: translate(-50%, -50%);
        border: 2px solid cyan; border-radius: 50%; box-shadow: 0 0 0 1px black }
"""


def page(failures: list[tuple[str, str, str]], checks: int) -> str:
    """Each failure is a title, a message and the HTML from `figures`."""
    sections = "".join(
        f"<section><h2>{escape(title)}</h2><pre>{escape(message)}</pre>{pictures}</section>\n"
        for title, message, pictures in failures
    )
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta name="color-scheme" content="light dark"><title>PSNR report</title>'
        f"<style>{_STYLE}</style>\n<h1>PSNR checks: {len(failures):,} of {checks:,} failed</h1>\n"
        f"{sections}</html>\n"
    )


def figures(found: Comparison, block: Block) -> str:
    """Both pictures and the heat map, with a block ringed, and then that block."""
    reference, result = (_visible(pixels, found.data_range) for pixels in found.pair)
    (x, y), (width, height) = corner(block), reference.size
    box = x, y, min(x + 8, width), min(y + 8, height)
    centre = f"left:{(x + box[2]) / 2 / width:.2%};top:{(y + box[3]) / 2 / height:.2%}"
    ring = f'<span class="ring" style="{centre}"></span>' if found.psnr < np.inf else ""
    heat, scale = _heat_map(found)
    parts = [
        _figure(_preview(reference), "Reference", ring),
        _figure(_preview(result), "Result", ring),
        _figure(heat, f"Error heat map: {scale}", ring),
        _figure(reference.crop(box), f"Reference block at x={x}, y={y}", kind="block"),
        _figure(result.crop(box), f"Result block at x={x}, y={y}", kind="block"),
    ]
    return f'<div class="figures">{"".join(parts)}</div>'


def _visible(pixels: NDArray[Any], data_range: float | None) -> Image.Image:
    if pixels.dtype != np.uint8 or data_range:
        scaled = pixels * np.float32(255 / white(pixels, data_range))
        pixels = scaled.round().clip(0, 255).astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _preview(image: Image.Image) -> Image.Image:
    preview = image.copy()
    preview.thumbnail(_PREVIEW)
    return preview


def _heat_map(found: Comparison) -> tuple[Image.Image, str]:
    """A pixel for each block, never reduced, so that a small defect shows. And its scale."""
    if found.psnr == np.inf:
        return Image.new("L", found.blocks.shape[::-1]), "no error"
    black = found.worst_psnr + _HEAT_SPAN
    levels = (255 * (black - found.blocks) / _HEAT_SPAN).clip(0, 255).astype(np.uint8)
    heat = ImageOps.colorize(Image.fromarray(levels), "black", "yellow", mid="firebrick")
    return heat, f"yellow is {found.worst_psnr:.1f} dB, black {black:.1f} or more"


def _figure(image: Image.Image, caption: str, overlay: str = "", kind: str = "whole") -> str:
    file = BytesIO()
    image.save(file, "PNG")  # a lossy format would add errors of its own
    source = f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"
    return (
        f'<figure class="{kind}"><div><img src="{source}" alt="{caption}">{overlay}</div>'
        f"<figcaption>{caption}</figcaption></figure>"
    )
