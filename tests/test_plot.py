"""The figures show the numbers that they are given."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pytest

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
