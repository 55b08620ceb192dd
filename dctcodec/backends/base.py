"""What the pipeline may ask of a backend: allocate, copy, and run a stage."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dctcodec.arrays import Array, Shape
from dctcodec.structs import Struct


class Kernel:
    """A stage: the kernel `name` in cu/`source`.cu, and the function `name` in cu/cpu/.

    Both take one struct, `parameters`. Where a GPU has several kernels for one job, `cpu` names
    the function that they share.
    """

    def __init__(self, source: str, name: str, parameters: str, cpu: str = "") -> None:
        self.source = source
        self.name = name
        self.cpu = cpu or name
        self._parameters = parameters

    @cached_property
    def parameters(self) -> Struct:
        return Struct(self._parameters)


class Queue(ABC):
    """Work that runs in order, and the memory that it borrows.

    Use it in a `with` block. Leaving the block waits for the work and returns the memory, apart
    from the arrays made by `empty` and `download`, which live as long as anyone holds them.
    Addresses are in the backend's own memory.
    """

    is_wide = False  # whether it runs thousands of threads at once

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *exception: object) -> None: ...

    @abstractmethod
    def scratch(self, size: int) -> int:
        """The address of uninitialised bytes, aligned to 64."""

    @abstractmethod
    def clear(self, start: int, size: int) -> int:
        """Zeroes some bytes, and returns `start`."""

    def zeros(self, size: int) -> int:
        """The address of zeroed bytes, aligned to 64."""
        return self.clear(self.scratch(size), size)

    @abstractmethod
    def mailbox(self, size: int) -> NDArray[np.uint8]:
        """Uninitialised host memory that stages can write. Read it after `wait`."""

    @abstractmethod
    def empty(self, shape: Shape, dtype: np.dtype[Any]) -> Array:
        """An uninitialised, packed array."""

    def temporary(self, shape: Shape, dtype: np.dtype[Any]) -> Array:
        """Like `empty`, for an array that callers get only through `download`, if at all."""
        return self.empty(shape, dtype)

    @abstractmethod
    def upload(self, data: bytes) -> int:
        """The address of some bytes, such as packed structs, aligned to 16."""

    @abstractmethod
    def upload_all(self, starts: Sequence[int], sizes: Sequence[int]) -> Sequence[int]:
        """Where stages find these ranges of host memory, which the caller keeps alive."""

    @abstractmethod
    def read_all(self, arrays: Sequence[Array]) -> list[Array]:
        """The arrays in the backend's memory, with whatever strides they have there."""

    def read(self, array: Array) -> Array:
        return self.read_all([array])[0]

    @abstractmethod
    def run(self, kernel: Kernel, blocks: int, parameters: bytes) -> None:
        """Runs a stage on its packed parameters. A GPU launches `blocks` thread blocks."""

    @abstractmethod
    def download(self, array: Array) -> NDArray[Any]:
        """An array of this backend on the host. It is complete after `wait`."""

    @abstractmethod
    def wait(self) -> None:
        """Returns when all the work so far is done."""


class Backend(ABC):
    name: str

    @abstractmethod
    def queue(self) -> Queue: ...

    @abstractmethod
    def release_memory(self) -> None:
        """Frees whatever the pools hold idle."""
