"""A launch that serves for any arrays of one geometry."""

import struct
from collections.abc import Iterable, Sequence
from sys import byteorder

from dctcodec.arrays import DeviceArray
from dctcodec.backends.base import Kernel, Queue
from dctcodec.backends.pool import size_class

NOWHERE = 0x5A5A5A5A5A5A5A5A  # stands in for an address; no length or stride is as large


class Plan:
    """`arrays` are the inputs and the target, as `parameters` orders them, all at NOWHERE."""

    def __init__(
        self, kernel: Kernel, blocks: int, parameters: bytes, arrays: Sequence[DeviceArray]
    ) -> None:
        self.kernel, self.blocks, self.target = kernel, blocks, arrays[-1]
        self.room = size_class(self.target.nbytes)
        between = parameters.split(NOWHERE.to_bytes(8, byteorder), len(arrays))
        self._pack = struct.Struct("=" + "Q".join(f"{len(part)}s" for part in between)).pack
        self._fields: list[bytes | int] = [NOWHERE] * (2 * len(between) - 1)
        self._fields[::2] = between

    def run(self, queue: Queue, addresses: Iterable[int], ending: bytes = b"") -> None:
        if self.blocks:
            queue.run(self.kernel, self.blocks, self.parameters(addresses, ending))

    def parameters(self, addresses: Iterable[int], ending: bytes) -> bytes:
        """`ending` takes the place of the last fields, for numbers that differ between calls."""
        fields = self._fields.copy()
        fields[1::2] = addresses
        packed = self._pack(*fields)
        return packed[: -len(ending)] + ending if ending else packed
