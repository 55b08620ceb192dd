"""Saving a JPEG again costs little, unless the blocks or the steps have moved."""

import lesson
import matplotlib.pyplot as plt
import numpy as np

import dctcodec as dc

photo = lesson.picture("astronaut.png", "RGB")


def unchanged(image, generation):
    # The coefficients are multiples of the steps already, so rounding finds them again.
    return dc.roundtrip(image, 75).image


def at_another_quality(image, generation):
    return dc.roundtrip(image, 75 + 7 * generation % 15).image


def on_a_shifted_grid(image, generation):
    # As after a crop: the new blocks straddle the old ones.
    shifted = np.roll(image, generation, axis=(0, 1))
    return np.roll(dc.roundtrip(shifted, 75).image, -generation, axis=(0, 1))


figure, axes = plt.subplots(figsize=(7, 4.5))
for save, style in (unchanged, "-"), (at_another_quality, "--"), (on_a_shifted_grid, ":"):
    image, history = photo, []
    for generation in range(30):
        image = save(image, generation)
        history.append(dc.psnr(photo, image))
    label = "saved " + save.__name__.replace("_", " ")
    print(f"From {history[0]:.1f} dB to {history[-1]:.1f} dB when {label}")
    axes.plot(range(1, 31), history, style, label=label, linewidth=2)
axes.set(xlabel="times saved", ylabel="PSNR against the original (dB)")
axes.legend()

lesson.finish(figure)
