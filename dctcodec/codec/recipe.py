"""The encoder's options, as the components, tables and scans of a file."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dctcodec.checks import whole_number
from dctcodec.codec.layout import layout_of
from dctcodec.jpeg import write
from dctcodec.jpeg.frame import Component, Components, ScanHeader
from dctcodec.jpeg.progression import script
from dctcodec.jpeg.tables import STANDARD_HUFFMAN_TABLES, quant_table, scale_steps

LONGEST_RESTART_INTERVAL = 65535

_FACTORS = {"4:4:4": (1, 1), "4:2:2": (2, 1), "4:2:0": (2, 2), 0: (1, 1), 1: (2, 1), 2: (2, 2)}
IDENTIFIERS = {"L": b"\1", "YCbCr": b"\1\2\3", "RGB": b"RGB", "CMYK": b"CMYK", "YCCK": b"\1\2\3\4"}
_STANDARD_TABLES = b"".join(STANDARD_HUFFMAN_TABLES)


class Recipe:
    """All that a file's headers hold, apart from its size, its metadata and fitted code tables."""

    def __init__(
        self,
        mode: str,
        sampling: tuple[tuple[int, int], ...],
        numbers: tuple[int, ...],
        tables: tuple[bytes, ...],
        optimize: bool,
        progressive: bool,
        restart_blocks: int = 0,
        restart_rows: int = 0,
        scans: tuple[ScanHeader, ...] = (),
    ) -> None:
        """`numbers` says which of the quantisation `tables` each component uses.

        The `scans` are libjpeg's unless they are given.
        """
        each = zip(IDENTIFIERS[mode], sampling, numbers, strict=True)
        listed: Components = tuple(Component(name, h, v, number) for name, (h, v), number in each)
        # A lone component's factors are written as they were asked for, and mean nothing.
        components = listed if len(listed) > 1 else (listed[0]._replace(h=1, v=1),)
        steps = [tables[number] for number in numbers]
        self.mode, self.steps = mode, b"".join(steps)
        self.sampling, self.numbers, self.tables = sampling, numbers, tables
        self.optimize, self.progressive = optimize or progressive, progressive
        self.restart_blocks, self.restart_rows = restart_blocks, restart_rows
        self.headers = scans or script(components, mode, progressive)
        self.layout = layout_of(components, self.headers)
        self.quant_segments = write.quant_tables(components, steps)
        self.frame_marker = write.frame_marker(steps, progressive)
        self.component_list = write.component_list(listed)
        self.scan_segments = [write.scan_header(header, components) for header in self.headers]
        self.standard_segments = [write.huffman_tables(h, _STANDARD_TABLES) for h in self.headers]


@lru_cache(256, typed=True)
def recipe_for(
    given: str,
    quality: int | None,
    subsampling: str | int | None,
    qtables: tuple[bytes, ...] | None,
    keep_rgb: bool,
    optimize: bool,
    progressive: bool,
    restart_blocks: int,
    restart_rows: int,
) -> Recipe:
    """Pillow's choices for a picture whose mode is `given`."""
    mode = "YCbCr" if given == "RGB" and not keep_rgb else given
    count = len(IDENTIFIERS[mode])
    factors = as_factors(subsampling) or ((2, 2) if mode == "YCbCr" else (1, 1))
    if mode == "RGB" and factors != (1, 1):
        raise ValueError("keep_rgb needs 4:4:4: only chroma can be subsampled unseen")
    if qtables is None:
        qtables = standard_tables(mode, 75 if quality is None else quality)
    elif quality is not None:
        qtables = tuple(
            scale_steps(np.frombuffer(t, np.uint16), quality).tobytes() for t in qtables
        )
    return Recipe(
        mode,
        (factors, *[(1, 1)] * (count - 1)),
        tuple(min(place, len(qtables) - 1) for place in range(count)),
        qtables,
        optimize,
        progressive,
        whole_number("restart_marker_blocks", restart_blocks, 0, LONGEST_RESTART_INTERVAL),
        whole_number("restart_marker_rows", restart_rows, 0, LONGEST_RESTART_INTERVAL),
    )


def standard_tables(mode: str, quality: int) -> tuple[bytes, ...]:
    chroma = (False, True) if mode == "YCbCr" else (False,)
    return tuple(quant_table(quality, each).tobytes() for each in chroma)


@lru_cache(64)
def recipe_from(
    mode: str,
    sampling: tuple[tuple[int, int], ...],
    steps: tuple[bytes, ...],
    optimize: bool,
    progressive: bool,
) -> Recipe:
    """For components that come with their steps. Luma never shares a table with chroma."""
    keys = [(table, mode == "YCbCr" and place > 0) for place, table in enumerate(steps)]
    distinct = list(dict.fromkeys(keys))
    numbers, tables = tuple(map(distinct.index, keys)), tuple(table for table, _ in distinct)
    return Recipe(mode, sampling, numbers, tables, optimize, progressive)


def as_factors(subsampling: str | int | None) -> tuple[int, int] | None:
    if subsampling is None or subsampling == -1:
        return None
    if subsampling == "4:1:1":
        raise ValueError('Pillow writes 4:2:0 when asked for "4:1:1": ask for "4:2:0"')
    if subsampling not in _FACTORS:
        raise ValueError(f'subsampling must be "4:4:4", "4:2:2" or "4:2:0", not {subsampling!r}')
    return _FACTORS[subsampling]


def as_tables(qtables: Any) -> tuple[bytes, ...]:
    """One to four quantisation tables, from a list or from a dict such as Pillow gives."""
    tables = [qtables[key] for key in sorted(qtables)] if isinstance(qtables, dict) else qtables
    if not np.iterable(tables) or not 1 <= len(tables := list(tables)) <= 4:
        raise ValueError("qtables must be a list of 1 to 4 tables")
    return tuple(as_table(table, 1, 32767).tobytes() for table in tables)


def as_table(table: Any, least_step: int, most_step: int) -> NDArray[np.uint16]:
    steps = np.asarray(table)
    if steps.shape not in ((64,), (8, 8)):
        raise ValueError(f"each of qtables must have 64 or 8x8 steps, not shape {steps.shape}")
    if steps.dtype.kind not in "iuf":
        raise TypeError(f"the steps in qtables must be whole numbers, not {steps.dtype}")
    if (fractions := steps[steps != steps.round()]).size:
        raise ValueError(f"the steps in qtables must be whole numbers, not {fractions[0]}")
    if not least_step <= steps.min() <= steps.max() <= most_step:
        wrong = steps.min() if steps.min() < least_step else steps.max()
        raise ValueError(
            f"the steps in qtables must be from {least_step} to {most_step}, not {wrong}"
        )
    return steps.astype(np.uint16).reshape(8, 8)
