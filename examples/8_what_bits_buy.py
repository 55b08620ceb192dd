"""Bits go to edges and texture, and the errors are there all the same."""

import lesson

import dctcodec as dc
from dctcodec import plot

photo = lesson.picture("astronaut.png", "RGB")

# Each step up in quality costs more than the one before.
for quality in 10, 25, 50, 75, 90, 100:
    trip = dc.roundtrip(photo, quality)
    print(f"Quality {quality:3}: {trip.bits_per_pixel:5.2f} bits per pixel, {trip.psnr:.1f} dB")

lesson.finish(plot.heat_maps(dc.roundtrip(photo, quality=50)))
