"""Launches that serve for any arrays of one geometry."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from dctcodec.arrays import DeviceArray, Geometry
from dctcodec.backends.base import Kernel, Queue
from dctcodec.backends.pool import size_class

type Launch = tuple[Kernel, int, bytes]  # the arguments of Queue.run

# While planning, each array lies in the middle of a zone of addresses. Read as a length, a stride
# or a float, an address in one is too absurd to be taken for another field.
_ZONE = 1 << 48
_ZONE_ZERO = 0xFF51 * _ZONE + _ZONE // 2


def stand_in_address(number: int) -> int:
    """For one of a plan's inputs, or its target, which comes after them."""
    return _ZONE_ZERO + number * _ZONE


def stand_in(array: Geometry, number: int = 0) -> DeviceArray:
    shape, strides, dtype = array
    return DeviceArray(stand_in_address(number), shape, dtype, strides)


SCRATCH = stand_in_address(-1)  # its true address goes last, after the arrays'


class Launches(NamedTuple):
    """Kernels that run in order, and the bytes that they need at SCRATCH."""

    each: Sequence[Launch]
    scratch: int = 0


class Step:
    """A launch whose addresses are yet to be filled in."""

    def __init__(self, kernel: Kernel, blocks: int, parameters: bytes, arrays: int) -> None:
        self.kernel, self.blocks = kernel, blocks
        places, between, start = [], [], 0
        for i, (word,) in enumerate(struct.iter_unpack("=Q", parameters)):
            if (number := (word - _ZONE_ZERO + _ZONE // 2) // _ZONE) in range(-1, arrays):
                places.append((number, word - stand_in_address(number)))
                between.append(parameters[start : 8 * i])
                start = 8 * i + 8
        between.append(parameters[start:])
        self._places = None if places == [(number, 0) for number in range(arrays)] else places
        self._pack = struct.Struct("=" + "Q".join(f"{len(part)}s" for part in between)).pack
        self._fields: list[bytes | int] = [0] * (2 * len(between) - 1)
        self._fields[::2] = between

    def parameters(self, addresses: Sequence[int], ending: bytes) -> bytes:
        """`ending` takes the place of the last fields, for numbers that differ between calls."""
        if self._places is not None:
            addresses = [addresses[number] + offset for number, offset in self._places]
        fields = self._fields.copy()
        fields[1::2] = addresses
        packed = self._pack(*fields)
        return packed[: -len(ending)] + ending if ending else packed


class Plan:
    """`arrays` are the inputs and the target, at their stand-in addresses."""

    def __init__(self, work: Launch | Launches, arrays: Sequence[DeviceArray]) -> None:
        each, self.scratch = work if isinstance(work, Launches) else Launches([work])
        count = len(arrays) + bool(self.scratch)
        self.steps = [Step(*launch, count) for launch in each if launch[1]]
        self.target = arrays[-1]
        self.room = size_class(self.target.nbytes)

    def run(self, queue: Queue, addresses: list[int], ending: bytes = b"") -> None:
        if self.scratch:
            addresses = [*addresses, queue.scratch(self.scratch)]
        for launch in fill_in(self, ending, *addresses):
            queue.run(*launch)


@lru_cache(256)
def fill_in(plan: Plan, ending: bytes, *addresses: int) -> Sequence[Launch]:
    """A plan's launches on some arrays. In a loop, pools hand out the same few addresses."""
    return [(step.kernel, step.blocks, step.parameters(addresses, ending)) for step in plan.steps]
