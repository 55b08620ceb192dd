"""The DCT packs a picture's energy almost as well as the best transform for that picture."""

import lesson
import numpy as np

import dctcodec as dc
from dctcodec import plot

plane = lesson.picture("astronaut.png", "L")
blocks = dc.tile(plane - plane.mean())

# Hadamard's patterns are square waves, which need no multiplications.
pair = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
hadamard = np.kron(pair, np.kron(pair, pair))

# Fourier's waves treat a block as repeating, so they pay for the jump between opposite edges.
# A real block's spectrum holds 64 real numbers, which this form (Hartley's) lists once each.
spectrum = np.fft.fft2(blocks, norm="ortho")

# The Karhunen-Loeve transform is the best there is. Its patterns are the eigenvectors of this
# picture's blocks, so a decoder would have to be sent them too.
vectors = blocks.reshape(-1, 64)
_, eigenvectors = np.linalg.eigh(vectors.T @ vectors)

transforms = {
    "pixels": blocks,
    "Fourier": spectrum.real - spectrum.imag,
    "Hadamard": hadamard @ blocks @ hadamard.T,
    "DCT": dc.dct(blocks),
    "the picture's own KLT": (vectors @ eigenvectors).reshape(blocks.shape),
}
for name, coefficients in transforms.items():
    energy = np.sort(np.square(coefficients).sum(axis=(0, 1)), axis=None)
    print(f"Keeping 8 of 64 loses {energy[:-8].sum() / energy.sum():6.2%} with {name}")

lesson.finish(plot.energy_compaction(transforms))
