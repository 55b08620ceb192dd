"""Arrays on the GPU, and what they have in common with NumPy's."""

from __future__ import annotations

import math
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dctcodec import _native

type Shape = tuple[int, ...]
type Geometry = tuple[Shape, Shape, np.dtype[Any]]

geometry = attrgetter("shape", "strides", "dtype")


class Owner:
    """Keeps an array's memory alive.

    The memory is private if our own work on it is done and no other library has been shown it.
    A call then need not wait for other libraries' streams.
    """

    __slots__ = ("is_private", "memory")

    def __init__(self, memory: Any) -> None:
        self.memory = memory
        self.is_private = False


_NOBODY = Owner(None)


class DeviceArray:
    """An array in GPU memory. Calls return these: the constructor is not public.

    torch (`torch.as_tensor(x, device="cuda")`) and CuPy (`cupy.asarray(x)`) take it without a
    copy, and `get()` copies it to the host. Slices and `transpose` give views.
    """

    __slots__ = ("address", "dtype", "owner", "readonly", "shape", "strides")

    def __init__(
        self,
        address: int,
        shape: Shape,
        dtype: np.dtype[Any],
        strides: Shape | None = None,
        owner: Owner = _NOBODY,
        readonly: bool = False,
    ) -> None:
        self.address = address
        self.shape = shape
        self.dtype = dtype
        self.strides = strides or packed_strides(shape, dtype.itemsize)
        self.owner = owner
        self.readonly = readonly

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        self.owner.is_private = False
        # No stream: every call finishes its work before it returns.
        return {**self._interface(), "stream": None}

    def get(self) -> NDArray[Any]:
        """A copy on the host."""
        from dctcodec.backends import cuda_backend

        with cuda_backend().queue() as queue:
            return queue.download(queue.read(self))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a GPU array cannot become a NumPy array without a copy")
        return np.asarray(self.get(), dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> DeviceArray:
        index = index if isinstance(index, tuple) else (index,)
        for part in index:
            if isinstance(part, bool) or not isinstance(part, _VIEW_INDICES):
                raise TypeError("a GPU array takes only integers, slices, None and ... as indices")
        # With an ellipsis, NumPy gives a view even of one element, and so reads nothing.
        return self._like(self.unread()[index if ... in index else (*index, ...)])

    def transpose(self, *axes: Any) -> DeviceArray:
        return self._like(self.unread().transpose(*axes))

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"

    def __reduce__(self) -> Any:
        raise TypeError("a GPU array cannot be pickled or copied; get() gives a NumPy copy")

    def _interface(self) -> dict[str, Any]:
        packed = self.strides == packed_strides(self.shape, self.dtype.itemsize)
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self.address, self.readonly),
            "strides": None if packed else self.strides,
        }

    def unread(self) -> NDArray[Any]:
        """A NumPy array at the same address, for its index arithmetic. It must not be read."""
        return np.asarray(Exported(self._interface(), self))

    def _like(self, view: NDArray[Any]) -> DeviceArray:
        start = view.__array_interface__["data"][0]
        return DeviceArray(start, view.shape, self.dtype, view.strides, self.owner, self.readonly)


_VIEW_INDICES = (int, np.integer, slice, type(None), type(...))

type Array = NDArray[Any] | DeviceArray


class Exported:
    """Shows NumPy some memory, and keeps its owner alive."""

    __slots__ = ("__array_interface__", "owner")

    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__ = interface
        self.owner = owner


def is_array(value: object) -> bool:
    # Asking our own for its interface would count as showing it to another library.
    is_ours = isinstance(value, np.ndarray | DeviceArray)
    return is_ours or hasattr(value, "__cuda_array_interface__")


def as_array(value: Any) -> Array:
    """A DeviceArray for whatever lives on the GPU, and a NumPy array for the rest."""
    if type(value) is np.ndarray or isinstance(value, DeviceArray):
        return value
    interface = getattr(value, "__cuda_array_interface__", None)
    if interface is None:
        if isinstance(value, np.ndarray) and np.ma.is_masked(value):
            raise TypeError("a masked array's mask would be ignored: pass its filled() or its data")
        return np.asarray(value)
    start, readonly = interface["data"]
    shape, strides = tuple(interface["shape"]), tuple(interface.get("strides") or ())
    dtype = np.dtype(interface["typestr"])
    if math.gcd(start, *strides) % dtype.alignment:
        raise ValueError(f"the GPU array's {dtype} elements are not aligned")
    return DeviceArray(start, shape, dtype, strides, Owner(value), readonly)


def on_device(*arrays: object) -> bool:
    return DeviceArray in map(type, arrays)


def address(array: Array) -> int:
    """Where the element at index zero is."""
    return array.address if isinstance(array, DeviceArray) else _native.address(array)


@lru_cache(1024)
def packed_strides(shape: Shape, itemsize: int) -> Shape:
    strides = []
    for length in reversed(shape):
        strides.append(itemsize)
        itemsize *= length
    return tuple(reversed(strides))


def extent(array: Array) -> tuple[int, int]:
    """How far before `address(array)` the array's memory starts, and how many bytes it spans."""
    if not array.size:
        return 0, 0
    reach = [(length - 1) * step for length, step in zip(array.shape, array.strides, strict=True)]
    return -sum(r for r in reach if r < 0), sum(map(abs, reach)) + array.dtype.itemsize


def view(
    base: Array, offset: int, shape: Shape, dtype: np.dtype[Any], strides: Shape | None = None
) -> Array:
    """An array inside the packed array `base`, `offset` bytes from its start."""
    if isinstance(base, DeviceArray):
        return DeviceArray(base.address + offset, shape, dtype, strides, base.owner)
    return np.ndarray(shape, dtype, base, offset, strides)
