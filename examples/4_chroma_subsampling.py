"""Eyes miss fine detail in colour, but not in brightness."""

import lesson
import numpy as np

import dctcodec as dc
from dctcodec import plot

photo = lesson.picture("astronaut.png", "RGB")[32:224, 128:320]


def coarsened(image, channels):
    """The image with one sample for each 4x4 pixels in some of Y, Cb and Cr."""
    ycbcr = dc.rgb_to_ycbcr(image)
    for channel in channels:
        small = dc.downsample(dc.downsample(ycbcr[..., channel]))
        ycbcr[..., channel] = dc.upsample(dc.upsample(small))
    return dc.ycbcr_to_rgb(ycbcr)


pictures = {
    "Original": photo,
    "1/16 of the colour": coarsened(photo, [1, 2]),
    "1/16 of the brightness": coarsened(photo, [0]),
}

# The bet fails where the detail is in the colour, as in coloured text and thin lines.
y, x = np.indices((32, 32))
lines = np.where(x < 16, x % 4 == 0, y % 4 == 0)
drawing = np.uint8(np.where(lines[..., None], (255, 140, 0), (0, 110, 255)))
for subsampling in "4:4:4", "4:2:2", "4:2:0":
    pictures[f"Thin lines at {subsampling}"] = dc.roundtrip(drawing, 95, subsampling).image
    trip = dc.roundtrip(photo, 75, subsampling)
    print(f"The photo at {subsampling}: {len(trip.data):,} bytes, {trip.psnr:.1f} dB")

lesson.finish(plot.side_by_side(pictures, columns=3))
