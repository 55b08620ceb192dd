"""Encodes and decodes the photos in images/ on each backend. `make demo` runs this."""

from functools import partial

import numpy as np
from PIL import Image

import dctcodec as dc
from benchmarks.harness import has_gpu, milliseconds, wall_time
from benchmarks.pictures import IMAGES

QUALITY = 90
ROW = "{:15}{:>8}{:>9}{:>8}{:>9}{:>11}{:>11}"


def main() -> None:
    print(f"JPEG at quality {QUALITY}\n")
    print(ROW.format("photo", "size", "backend", "bytes", "PSNR dB", "encode ms", "decode ms"))
    for path in sorted(IMAGES.glob("*.png")):
        image = Image.open(path)
        pixels, size = np.asarray(image), "{}x{}".format(*image.size)
        for backend in ["cuda", "cpu"] if has_gpu() else ["cpu"]:
            encode = partial(dc.encode, quality=QUALITY, backend=backend)
            decode = partial(dc.decode, backend=backend)
            jpeg = encode(pixels)
            psnr = dc.psnr(pixels, decode(jpeg))
            times = map(milliseconds, (wall_time(encode, [pixels]), wall_time(decode, [jpeg])))
            print(ROW.format(path.name, size, backend, len(jpeg), f"{psnr:.2f}", *times))
    if not has_gpu():
        print("\nThe GPU was not used: `.venv/bin/dctcodec doctor` says why.")


if __name__ == "__main__":
    main()
