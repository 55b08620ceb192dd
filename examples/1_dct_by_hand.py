"""The DCT of one block is two matrix products."""

import lesson
import numpy as np

import dctcodec as dc
from dctcodec import plot

plane = lesson.picture("camera.png", "L")
row, column = 20, 32
block = dc.tile(plane)[row, column] - 128.0

# Row k of C is a cosine of k half-periods, sampled at the centres of eight pixels.
k, n = np.indices((8, 8))
C = np.cos((n + 0.5) * k * np.pi / 8) / 2
C[0] /= np.sqrt(2)

# The rows have length 1 and are at right angles, so the transpose undoes the transform.
assert np.allclose(C @ C.T, np.eye(8))

# C on the left transforms the columns, and its transpose on the right transforms the rows.
coefficients = C @ block @ C.T
assert np.allclose(coefficients, dc.dct(block), atol=1e-3)
assert np.allclose(C.T @ coefficients @ C, block)
print(f"DC is 8 times the mean: {coefficients[0, 0]:.1f} = 8 x {block.mean():.2f}")

# Only rounding loses anything.
table = dc.quant_table(50)
levels = np.round(coefficients / table)
restored = C.T @ (levels * table) @ C
print(f"{np.count_nonzero(levels)} of the 64 levels are not zero")
print(f"The worst pixel is wrong by {np.abs(restored - block).max():.0f}")

lesson.finish(plot.block_journey(dc.roundtrip(plane, quality=50), row, column))
