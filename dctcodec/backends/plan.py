"""A launch that serves for any arrays of one geometry."""

import struct
from collections.abc import Sequence
from sys import byteorder
from typing import Any

from dctcodec.arrays import DeviceArray
from dctcodec.backends.base import Kernel
from dctcodec.backends.pool import size_class

NOWHERE = 0x5A5A5A5A5A5A5A5A  # stands in for an address; no length or stride is as large


class Plan:
    """`arrays` are the inputs and then the target, all at NOWHERE.

    `parameters` holds their addresses in that order, before any number that a caller chose.
    """

    def __init__(
        self, kernel: Kernel, blocks: int, parameters: bytes, arrays: Sequence[DeviceArray]
    ) -> None:
        self.kernel, self.blocks, self.target = kernel, blocks, arrays[-1]
        self.room = size_class(self.target.nbytes)
        between = parameters.split(NOWHERE.to_bytes(8, byteorder), len(arrays))
        self._pack = struct.Struct("=" + "Q".join(f"{len(part)}s" for part in between)).pack
        self._fields: list[Any] = [field for part in between for field in (part, 0)][:-1]

    def parameters(self, addresses: list[int]) -> bytes:
        fields = self._fields[:]
        fields[1::2] = addresses
        return self._pack(*fields)
