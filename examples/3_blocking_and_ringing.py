"""JPEG's two faults: blocks that do not meet, and ripples beside edges."""

import lesson
import numpy as np

import dctcodec as dc
from dctcodec import plot

photo = lesson.picture("camera.png", "L")[96:192, 192:288]
y, x = np.indices((48, 48))
ramp = np.uint8(70 + x + y)
disc = np.uint8(np.where(np.hypot(x - 22, y - 25) < 15, 200, 60))
originals = {"A ramp": ramp, "A disc": disc, "A photo": photo}

coded = {
    # Each block is rounded by itself, so a smooth slope becomes a staircase.
    "Blocking, at quality 5": dc.roundtrip(ramp, quality=5).image,
    # A sharp edge needs every frequency. Without the finest, the rest overshoot.
    "Ringing, with 21 of 64": dc.roundtrip(disc, quality=100, keep=21).image,
    "Both, at quality 10": dc.roundtrip(photo, quality=10).image,
}

jumps = np.abs(np.diff(coded["Both, at quality 10"].astype(int), axis=1))
between, inside = jumps[:, 7::8].mean(), jumps[:, 3::8].mean()
print(f"Neighbours differ by {between:.1f} between blocks, and by {inside:.1f} inside them")

lesson.finish(plot.side_by_side(originals | coded, columns=3))
