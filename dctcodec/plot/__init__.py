"""Figures for teaching the block DCT. Each function returns a Matplotlib figure."""

from importlib.util import find_spec

if not find_spec("matplotlib"):
    raise ModuleNotFoundError(
        'plots need Matplotlib (in a checkout: pip install ".[plot]")', name="matplotlib"
    )

from dctcodec.plot.curves import energy_compaction, rate_distortion

__all__ = ["energy_compaction", "rate_distortion"]
