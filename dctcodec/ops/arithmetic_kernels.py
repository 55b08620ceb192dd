"""Chooses among the kernels of cu/elementwise.cu, by the layout of the arrays."""

from __future__ import annotations

from dctcodec.arrays import DeviceArray, geometry
from dctcodec.backends import Kernel
from dctcodec.backends.plan import Launch
from dctcodec.ops.images import LONGEST_SIDE, forwards
from dctcodec.structs import constant
from dctcodec.tensors import has_packed_rows, is_transposed, nhwc, tensor

_ELEMENTWISE = Kernel("elementwise", "elementwise", "Elementwise")
_STRIDED = Kernel("elementwise", "strided_elementwise", "Elementwise", cpu="elementwise")
_BGR = Kernel("elementwise", "bgr_elementwise", "Elementwise", cpu="elementwise")
_PLAIN = Kernel("elementwise", "plain_elementwise", "Elementwise", cpu="elementwise")
_PLAIN_PAIRS = Kernel("elementwise", "plain_pairs", "Elementwise", cpu="elementwise")

_PIECE_BYTES = constant("ELEMENTWISE_PIECE_BYTES")
_PAIR_PIECE_BYTES = constant("PAIR_PIECE_BYTES")
_STRIDED_THREADS, _STRIDED_RUN = constant("STRIDED_THREADS"), constant("STRIDED_RUN")
_SHORT_ROW = 512  # in samples
_PIECES_AT_ONCE = constant("ELEMENTWISE_THREADS") // constant("WARP")


def plan_elementwise(outside: str | None, *arrays: DeviceArray) -> Launch:
    """With a mask, which is the last input, `outside` says what the other pixels are."""
    images, height, width, channels = nhwc(arrays[0].shape)
    arrays = tuple(forwards(image, arrays[-1]) for image in arrays)
    # One long row has no tails but the last, and no row that starts out of alignment.
    if images * height * width <= LONGEST_SIDE and all(map(_rows_adjoin, arrays)):
        images, height, width = 1, 1, images * height * width
        arrays = tuple(_as_row(image, width, channels) for image in arrays)
    *inputs, target = arrays
    mask = tensor(inputs.pop()) if outside else b""
    scattered = [image for image in inputs if not has_packed_rows(*geometry(image))]
    packed = has_packed_rows(*geometry(target)) and all(map(_is_bgr_bytes, scattered))
    dtype = inputs[0].dtype
    kernel, piece, at_once = _ELEMENTWISE, _PIECE_BYTES // dtype.itemsize, _PIECES_AT_ONCE
    is_short = width * channels < (_SHORT_ROW if packed else _STRIDED_THREADS * _STRIDED_RUN)
    if goes_down := height >= _STRIDED_RUN // 2 and (is_short or any(map(is_transposed, arrays))):
        kernel, piece, at_once = _STRIDED, _STRIDED_THREADS, 1
        height = -(-height // _STRIDED_RUN)
    elif not packed:
        kernel, piece, at_once = _STRIDED, _STRIDED_THREADS * _STRIDED_RUN, 1
    elif scattered:
        kernel = _BGR
    elif images * height == 1 and not mask:
        kernel = _PLAIN
        if len(inputs) == 2 and dtype == target.dtype:
            kernel, piece = _PLAIN_PAIRS, _PAIR_PIECE_BYTES // dtype.itemsize
    in_row = -(-width * channels // piece)
    parameters = kernel.parameters.pack(
        a=tensor(inputs[0]),
        b=b"".join(map(tensor, inputs[1:])),
        mask=mask,
        out=tensor(target),
        pieces=(pieces := images * height * in_row),
        pieces_in_row=in_row,
        goes_down=goes_down,
        keeps=outside == "kept",
        formula=b"",  # each call has its own
    )
    return kernel, -(-pieces // at_once), parameters


def _is_bgr_bytes(image: DeviceArray) -> bool:
    return image.ndim > 2 and (image.shape[-1], *image.strides[-2:]) == (3, 3, -1)


def _rows_adjoin(image: DeviceArray) -> bool:
    """Whether each row of each image goes on where the one before it ends."""
    shape, strides = image.shape, image.strides
    if len(shape) == 4:
        if shape[0] > 1 and strides[0] != shape[1] * strides[1]:
            return False
        shape, strides = shape[1:], strides[1:]
    return strides[0] == shape[1] * strides[1]


def _as_row(image: DeviceArray, pixels: int, channels: int) -> DeviceArray:
    along_row = (image.strides[1], 0) if image.ndim == 2 else image.strides[-2:]
    return DeviceArray(image.address, (1, pixels, channels), image.dtype, (0, *along_row))
