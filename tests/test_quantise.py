"""Quantisation. `quantize` is a thin loop over cu/quantise.h, so this tests the codec's too."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from placement import noise
from stage_arrays import (
    VIEWED_SHAPE,
    assert_equal,
    every_type,
    every_view,
    on_each_tile,
    pillow_file,
)

import dctcodec as dc

TABLE = np.arange(1, 65).reshape(8, 8) * 3


def integer_rule(x, steps):
    """x / step to the nearest integer, with halves away from zero."""
    x = x.astype(np.int32)
    return (np.sign(x) * ((np.abs(x) + steps // 2) // steps)).astype(np.int16)


def test_quant_table_is_pillows():
    for quality in range(1, 101):
        tables = Image.open(BytesIO(pillow_file(noise((8, 8, 3)), quality=quality))).quantization
        assert dc.quant_table(quality).ravel().tolist() == list(tables[0])
        assert dc.quant_table(quality, chroma=True).ravel().tolist() == list(tables[1])


def test_every_value_with_every_baseline_step(place):
    values = np.arange(-(2**15), 2**15, dtype=np.int16)
    x = np.broadcast_to(values[:, None, None], (len(values), 8, 8))
    for steps in 8 * np.arange(1, 257, dtype=np.int32).reshape(-1, 8, 8):
        assert_equal(dc.quantize(place(x), steps), integer_rule(x, steps))


def test_both_sides_of_every_boundary_of_every_step(place):
    """A float product never falls as x rises, so this settles every value between them too."""
    every_step = np.append(np.arange(1, 2**16 + 1), 8 * np.arange(2**13, 2**16))
    for steps in every_step.reshape(-1, 8, 8):
        halves = np.arange(1, 2**16 // steps.min() + 3, 2)[:, None, None]
        rounds_up = (halves * steps + 1) // 2
        x = np.stack([rounds_up, rounds_up - 1, -rounds_up, 1 - rounds_up])
        x = x.clip(-(2**15), 2**15 - 1).astype(np.int16)
        assert np.array_equal(dc.quantize(place(x), steps), integer_rule(x, steps))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_round_at_exactly_the_half(place, dtype):
    levels = np.broadcast_to(np.arange(150, dtype=np.int16)[:, None, None], (150, 8, 8))
    halves = ((levels + 0.5) * TABLE).astype(dtype)
    for sign in 1, -1:
        assert_equal(dc.quantize(place(sign * halves), TABLE), sign * (levels + 1))
        assert_equal(dc.quantize(place(sign * np.nextafter(halves, 0)), TABLE), sign * levels)


@every_type
def test_quantize_takes_every_type(place, dtype):
    x = noise((16, 24)).astype(dtype)
    expected = on_each_tile(lambda blocks: integer_rule(blocks, TABLE), x)
    assert_equal(dc.quantize(place(x), place(TABLE.ravel())), expected)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "int32"])
def test_dequantize_takes_every_integer_type(place, dtype):
    x = noise((16, 24), np.int16).astype(dtype)
    expected = on_each_tile(lambda blocks: blocks * TABLE, x).astype(np.int32)
    assert_equal(dc.dequantize(place(x), TABLE), expected)


@every_view
def test_views(place, view):
    x = view(noise(VIEWED_SHAPE, np.int16))
    steps = np.tile(TABLE, (x.shape[-2] // 8, x.shape[-1] // 8)).astype(np.int32)
    assert_equal(dc.quantize(place(x), TABLE), integer_rule(x, steps))
    assert_equal(dc.dequantize(place(x), TABLE), x * steps)


@pytest.mark.parametrize("value", [np.nan, np.inf, -32769, 32768])
def test_quantize_refuses_what_int16_may_not_hold(place, value):
    x = np.zeros((16, 16), np.float32)
    x[11, 5] = value
    with pytest.raises(ValueError, match="from -32768 to 32767"):
        dc.quantize(place(x), TABLE)


@pytest.mark.parametrize("step", [1, 3, 256, 524279])
def test_dequantize_reaches_both_ends_of_int32(place, step):
    table = np.full((8, 8), step)
    for last, outward in ((2**31 - 1) // step, 1), (-(2**31 // step), -1):
        levels = np.full((8, 8), last, np.int32)
        assert (np.asarray(dc.dequantize(place(levels), table)) == last * step).all()
        if step > 1:
            with pytest.raises(ValueError, match="does not fit in int32"):
                dc.dequantize(place(levels + outward), table)


def test_dequantize_refuses_to_overflow(place):
    with pytest.raises(ValueError, match="does not fit in int32"):
        dc.dequantize(place(np.full((8, 8), 2**24, np.int32)), TABLE)


def test_dequantize_refuses_floats():
    with pytest.raises(TypeError, match="takes integers"):
        dc.dequantize(np.zeros((8, 8)), TABLE)


@pytest.mark.parametrize("function", [dc.quantize, dc.dequantize])
@pytest.mark.parametrize(
    ("shape", "table", "error", "message"),
    [
        ((8, 9), TABLE, ValueError, "multiples of 8"),
        ((8, 8), 75, ValueError, "shape"),
        ((8, 8), TABLE - 3, ValueError, "not 0"),
        ((8, 8), TABLE / 2, ValueError, "not 1.5"),
        ((8, 8), TABLE * np.nan, ValueError, "not nan"),
        ((8, 8), TABLE << 32, ValueError, "whole numbers from 1 to"),
        ((8, 8), TABLE.astype(str), TypeError, "must hold numbers"),
    ],
)
def test_bad_input_is_explained(function, shape, table, error, message):
    with pytest.raises(error, match=message):
        function(np.zeros(shape, np.int16), table)
