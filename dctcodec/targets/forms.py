"""The shapes that a file may take: its subsampling and its scans."""

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from dctcodec.codec.recipe import Recipe, standard_tables
from dctcodec.jpeg.frame import ScanHeader

type Factors = tuple[int, int]
type Tables = tuple[bytes, ...]  # of quantisation steps
type Script = tuple[ScanHeader, ...]

HALVED, FULL, HALVED_ACROSS = (2, 2), (1, 1), (2, 1)

# Where bands may start, and how many bits may be left to later scans. More choices gain nothing.
_FIRST_COMPONENT = ((1,), (1, 3), (1, 6), (1, 3, 6)), (0, 1, 2)
_OTHER_COMPONENTS = ((1,), (1, 3)), (0, 1)

# Levels that were chosen for plain bands will adapt to refinement scans, and save this much more.
_REFINEMENT_BONUS = 0.015


class Freedom(NamedTuple):
    """What the caller leaves to the encoder."""

    tables: bool
    subsampling: bool
    progressive: bool | None  # None for either


class Form(NamedTuple):
    """A recipe without its quantisation steps and its scans."""

    mode: str
    sampling: tuple[Factors, ...]
    restart_blocks: int
    restart_rows: int

    def subsampled(self, factors: Factors) -> "Form":
        return self._replace(sampling=(factors, *self.sampling[1:]))

    def numbers(self, tables: int) -> tuple[int, ...]:
        """Which table each component uses. The last serves all that remain."""
        return tuple(min(place, tables - 1) for place in range(len(self.sampling)))

    def recipe(self, tables: Tables, progressive: bool, scans: Script = ()) -> Recipe:
        numbers, restarts = self.numbers(len(tables)), (self.restart_blocks, self.restart_rows)
        return Recipe(
            self.mode, self.sampling, numbers, tables, True, progressive, *restarts, scans
        )


recipe_with = lru_cache(256)(Form.recipe)
tables_at = lru_cache(256)(standard_tables)


@lru_cache(64)
def counting_recipe(form: Form, scans: Script) -> Recipe:
    """For counting the symbols of any scans. With none given, it is sequential."""
    return form.recipe((bytes(128),), False, scans)


def first_script(form: Form, progressive: bool | None) -> Script:
    if progressive is False:
        return counting_recipe(form, ()).headers
    return sum((choices[0] for choices in _progressive_choices(len(form.sampling))), ())


def candidate_scans(form: Form, progressive: bool | None) -> Script:
    """Every scan that `best_script` wants the size of."""
    sequential = () if progressive else counting_recipe(form, ()).headers
    return sequential + _progressive_scans(len(form.sampling))


def best_script(form: Form, sizes: Mapping[ScanHeader, float]) -> Script:
    def size(script: Script) -> float:
        return sum(map(sizes.__getitem__, script)) * (
            1 - _REFINEMENT_BONUS * bool(script[-1].high_bit)
        )

    parts = [min(choices, key=size) for choices in _progressive_choices(len(form.sampling))]
    sequential = counting_recipe(form, ()).headers
    if sequential[0] in sizes and size(sequential) <= sum(map(size, parts)):
        return sequential
    # A viewer gets every component roughly before it gets any exactly.
    return tuple(sorted(sum(parts, ()), key=lambda s: (s.high_bit > 0, -s.high_bit, s.first)))


@cache
def _progressive_scans(count: int) -> Script:
    scripts = (script for choices in _progressive_choices(count) for script in choices)
    return tuple(dict.fromkeys(scan for script in scripts for scan in script))


@cache
def _progressive_choices(count: int) -> list[list[Script]]:
    """The ways to code the DCs, then the ways to code each component's ACs."""
    first, *others = places = tuple(range(count))
    alone = tuple(_dc_scan(place) for place in places)
    dcs = [(_dc_scan(first), _dc_scan(*others)), alone, (_dc_scan(*places),)] if others else [alone]
    return [dcs, *(list(_ac_scripts(place)) for place in places)]


def _dc_scan(*places: int) -> ScanHeader:
    tables = tuple(int(place > 0 and places[0] == 0) for place in places)
    return ScanHeader(places, tables, (0,) * len(places), True, 0, 0)


def _ac_scripts(place: int) -> Iterator[Script]:
    splits, shifts = _OTHER_COMPONENTS if place else _FIRST_COMPONENT
    for shift in shifts:
        for starts in splits:
            bands = [(first, end - 1, 0, shift) for first, end in pairwise((*starts, 64))]
            bands += [(1, 63, bit + 1, bit) for bit in reversed(range(shift))]
            yield tuple(ScanHeader((place,), (0,), (0,), True, *band) for band in bands)
