"""Finds image files in folders, in an order that lets several trees be matched up as they go."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from heapq import merge
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

JPEG_SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"})
IMAGE_SUFFIXES = JPEG_SUFFIXES | {
    *(".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".avif", ".jp2", ".qoi", ".tga"),
    *(".pbm", ".pgm", ".ppm", ".pnm"),
}

type Name = tuple[str, ...]  # a place in a tree, without the file's suffix


class Found(NamedTuple):
    name: Name
    path: Path
    wanted: bool = True
    error: OSError | None = None  # why a folder could not be listed


def walk(
    inputs: Sequence[Path], suffixes: Collection[str], avoid: Path | None = None
) -> Iterator[Found]:
    """Every file given, and everything in the folders given, sorted by name.

    Among several inputs, a folder's own name is part of its files' names. Hidden entries, links
    to folders and files with other suffixes are not wanted. The folder `avoid` is left out.
    """
    avoided = avoid and os.path.realpath(avoid)

    def start(path: Path) -> Iterator[Found]:
        if not os.path.isdir(path):
            return iter([Found((path.stem,), path)])
        return descend(path, (os.path.basename(os.path.abspath(path)),) if len(inputs) > 1 else ())

    def descend(folder: Path, place: Name) -> Iterator[Found]:
        try:
            with os.scandir(folder) as listing:
                entries = sorted(map(_entry, listing))
        except OSError as error:
            yield Found(place, folder, error=error)
            return
        for stem, is_folder, name, readable in entries:
            path = folder / name
            if not is_folder:
                yield Found(
                    (*place, stem), path, readable and name[len(stem) :].lower() in suffixes
                )
            elif os.path.realpath(path) != avoided:
                yield from descend(path, (*place, name))

    return merge(*map(start, dict.fromkeys(inputs)), key=attrgetter("name"))


class Reach:
    """Tells whether `walk` wants a file, without walking. Links in folders are not looked for."""

    def __init__(
        self, inputs: Iterable[Path], suffixes: Collection[str], avoid: Path | None = None
    ) -> None:
        self._inputs = {place for path in inputs for place in places_of(path)}
        self._suffixes = suffixes
        self._avoided = avoid and Path(os.path.realpath(avoid))

    def __contains__(self, path: Path) -> bool:
        if not os.path.isfile(path):
            return False
        file = location(path)
        for place in file, *file.parents:
            if place in self._inputs:
                return place == file or file.suffix.lower() in self._suffixes
            if place.name.startswith(".") or place == self._avoided:
                break
        return False


def location(path: Path) -> Path:
    """What writing to a path replaces: a link itself, and not what it leads to."""
    return Path(os.path.realpath(path.parent), path.name)


def places_of(path: Path) -> tuple[Path, Path]:
    """Replacing either changes what is read from a path."""
    return location(path), Path(os.path.realpath(path))


def _entry(entry: os.DirEntry[str]) -> tuple[str, bool, str, bool]:
    """Its stem, whether it is a folder to enter, its name, and whether it is a file to read."""
    name, visible = entry.name, not entry.name.startswith(".")
    if visible and entry.is_dir(follow_symlinks=False):
        return name, True, name, False
    # Reading a pipe would hang, but a broken link should be reported.
    readable = (
        entry.is_file(follow_symlinks=False) or os.path.isfile(entry) or not os.path.exists(entry)
    )
    return os.path.splitext(name)[0], False, name, visible and readable
