"""The figures show the numbers that they are given."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from pictures import picture, pillow_decode, pillow_encode
from PIL import Image
from reference_scan import read_blocks
from scipy.fft import dctn

import dctcodec as dc
from dctcodec import plot


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_rate_distortion_draws_each_curve_under_its_own_name():
    curves = {"_a $\\no$.png": ([0.5, 1, 4], [30, 35, np.inf]), "b": np.array([[1, 2], [28, 31]])}
    figure = plot.rate_distortion(curves)
    figure.savefig(io.BytesIO())
    (axes,) = figure.axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == list(curves)
    for line, curve in zip(axes.lines, curves.values(), strict=True):
        np.testing.assert_array_equal(line.get_data(), curve)


def test_energy_compaction_keeps_the_strongest_positions_first():
    block = np.zeros((8, 8), complex)
    block[7, 7], block[0, 0] = 4j, -3
    (line,) = plot.energy_compaction({"two": block}).axes[0].lines
    np.testing.assert_allclose(line.get_xydata()[:2], [[1, 36], [2, 0]])


@pytest.mark.parametrize(
    ("draw", "curves", "message"),
    [
        (plot.rate_distortion, {}, "no curves"),
        (plot.rate_distortion, {"a": ([1, 2], [30])}, "equally long"),
        (plot.rate_distortion, {"a": [(1, 30), (2, 31), (3, 32)]}, "two equally long"),
        (plot.energy_compaction, {"a": np.ones(64)}, "8, 8"),
    ],
)
def test_wrong_curves_are_refused(draw, curves, message):
    with pytest.raises(ValueError, match=message):
        draw(curves)


def test_basis_patterns_are_in_their_places():
    sheet = plot.basis_patterns().axes[0].images[0].get_array()
    expected = np.zeros((8, 8))
    expected[2, 5] = 1
    np.testing.assert_allclose(dctn(sheet[21:29, 51:59], norm="ortho"), expected, atol=1e-6)


def test_block_journey_shows_the_files_block(place):
    pixels = picture(channels=1)
    data = pillow_encode(pixels)
    block = read_blocks(data)[0, 2, 3]
    figure = plot.block_journey(dc.roundtrip(place(pixels)), 2, 3)
    shown = [np.reshape([int(t.get_text()) for t in axes.texts], (8, 8)) for axes in figure.axes]
    before, after = pixels[16:24, 24:32], pillow_decode(data)[16:24, 24:32].astype(int)
    np.testing.assert_allclose(shown[1], dctn(before - 128.0, norm="ortho"), atol=0.7)
    expected = before, dc.quant_table(75), block.levels, after, after - before
    np.testing.assert_array_equal(np.delete(shown, 1, axis=0), expected)
    assert f" {len(block.bits)} bits" in figure.axes[3].get_title()
    with pytest.raises(ValueError, match="8 rows of 11 columns"):
        plot.block_journey(dc.roundtrip(pixels), 8, 0)
    with pytest.raises(ValueError, match="plane must be"):
        plot.block_journey(dc.roundtrip(pixels), 0, 0, plane=1)


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_heat_maps_account_for_every_bit(place, subsampling):
    pixels = picture()
    data = pillow_encode(pixels, subsampling=subsampling)
    figure = plot.heat_maps(dc.roundtrip(place(pixels), 75, subsampling))
    bits, errors = (axes.images[0].get_array() for axes in figure.axes[1:3])
    assert bits.sum() == pytest.approx(sum(len(b.bits) for b in read_blocks(data).values()))
    difference = (pillow_decode(data) - pixels.astype(float))[8:16, 16:24]
    assert errors[1, 2] == pytest.approx(np.sqrt(np.mean(difference**2)))


def test_side_by_side_shows_pillow_images_as_they_look():
    photo = Image.fromarray(picture())
    pictures = {mode: photo.convert(mode) for mode in ("1", "P", "CMYK")}
    expected = [image.convert("RGB") for image in pictures.values()]
    pictures["deep"] = Image.fromarray(np.asarray(photo.convert("L")) * np.uint16(257))
    pictures["numbers"] = photo.convert("L").convert("I")
    expected += [photo.convert("L").convert("RGB"), photo.convert("L")]
    for axes, image in zip(plot.side_by_side(pictures).axes, expected, strict=True):
        assert np.array_equal(axes.images[0].get_array(), image)
    with pytest.raises(TypeError, match=r"Image\.open"):
        plot.side_by_side({"a": "a.png"})
