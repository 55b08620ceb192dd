"""Figures for teaching the block DCT. Each function returns a Matplotlib figure."""

from importlib.util import find_spec

if not find_spec("matplotlib"):
    raise ModuleNotFoundError(
        'plots need Matplotlib (in a checkout: pip install ".[plot]")', name="matplotlib"
    )

from dctcodec.plot.blocks import basis_patterns, block_journey
from dctcodec.plot.curves import energy_compaction, rate_distortion
from dctcodec.plot.pictures import heat_maps, side_by_side

__all__ = [
    "basis_patterns",
    "block_journey",
    "energy_compaction",
    "heat_maps",
    "rate_distortion",
    "side_by_side",
]
