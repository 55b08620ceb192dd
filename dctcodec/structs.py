"""Reads structs and constants from the headers in cu/, so that each is defined once."""

import os
import re
import struct
from collections.abc import Callable
from functools import cache
from typing import Any

import dctcodec.cu as cu

SOURCE_FOLDER: str = os.path.dirname(cu.__file__)

_SCALARS = {
    "uint8_t": "B",
    "int16_t": "h",
    "uint16_t": "H",
    "int32_t": "i",
    "uint32_t": "I",
    "int64_t": "q",
    "uint64_t": "Q",
    "float": "f",
    "double": "d",
}
_FIELD = re.compile(r"(?:const )?(\w+)(\*?) (\w+)((?:\[\w+\])*);")


@cache
def sources(*suffixes: str) -> str:
    """The text of every file in cu/ that has one of the suffixes."""
    text = []
    for name in sorted(os.listdir(SOURCE_FOLDER)):
        if name.endswith(suffixes):
            with open(os.path.join(SOURCE_FOLDER, name), encoding="utf-8") as file:
                text.append(file.read())
    return "".join(text)


def _between(start: str, end: str) -> str:
    text = sources(".h")
    begin = text.index(start) + len(start)
    return text[begin : text.index(end, begin)]


def constant(name: str) -> int:
    """The value of `constexpr int NAME = 123;`."""
    return int(_between(f"constexpr int {name} = ", ";"))


def enumeration(name: str) -> dict[str, int]:
    """The members of `enum Name { A, B };`, by their names in lower case."""
    members = re.findall(r"\w+", re.sub("//.*", "", _between(f"enum {name} {{", "}")))
    return {member.lower(): value for value, member in enumerate(members)}


class Struct:
    """The layout of a plain struct that declares one field on each line.

    Pointers are packed from addresses. Arrays and nested structs are packed from bytes, and
    padded with zeros.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.offsets: dict[str, int] = {}
        self.alignment = 1
        codes = "="
        for line in re.sub("//.*", "", _between(f"struct {name} {{", "};")).splitlines():
            if not line.strip():
                continue
            field = _FIELD.fullmatch(line.strip())
            if not field:
                raise TypeError(f"struct {name} has a field that Python cannot read: {line}")
            code, alignment = _field_code(field[1], bool(field[2]), field[4])
            self.alignment = max(self.alignment, alignment)
            codes += "x" * (-struct.calcsize(codes) % alignment)
            self.offsets[field[3]] = struct.calcsize(codes)
            codes += code
        layout = struct.Struct(codes + "x" * (-struct.calcsize(codes) % self.alignment))
        self.size = layout.size
        self.pack_in_order: Callable[..., bytes] = layout.pack

    def pack(self, **fields: Any) -> bytes:
        return self.pack_in_order(*[fields[name] for name in self.offsets])


def _field_code(kind: str, pointer: bool, dimensions: str) -> tuple[str, int]:
    """A field's format for the struct module, and its alignment."""
    if pointer or kind in _SCALARS:
        code = "Q" if pointer else _SCALARS[kind]
        size = alignment = struct.calcsize("=" + code)
    else:
        nested = Struct(kind)
        code, size, alignment = f"{nested.size}s", nested.size, nested.alignment
    for length in re.findall(r"\w+", dimensions):
        size *= int(length) if length.isdigit() else constant(length)
        code = f"{size}s"
    return code, alignment
