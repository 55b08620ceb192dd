"""Makes damaged files from seeds. As a program, it fuzzes the decoder: see `make fuzz`."""

import contextlib
import hashlib
import sys
import time
from functools import cache

import numpy as np
from pictures import exif_with, pillow_encode, random_case

import dctcodec as dc
from dctcodec.backends.cpu import CpuQueue
from dctcodec.codec import scan_jobs

MOST_PIXELS = 1 << 20
AWKWARD_BYTES = b"\0\1\2\3\4\x0f\x10\x11\x22\x3f\x40\x44\x7f\x80\xf0\xfe\xff"
MARKERS = b"\0\1\xc0\xc1\xc2\xc4\xd0\xd1\xd7\xd8\xd9\xda\xdb\xdc\xdd\xe1\xee\xfe\xff"


@cache
def sound_file(seed):
    rng = np.random.default_rng(seed)
    if seed % 3:
        pixels, options = random_case(seed, longest=400 if seed % 16 == 1 else 90)
        return pillow_encode(pixels, exif=exif_with(seed % 9), **options)
    # Pillow cannot write every sampling, nor coefficients that no picture has.
    mode = rng.choice(["YCbCr", "RGB", "CMYK", "YCCK"])
    sampling = 2 ** rng.integers(0, 3, (4 if "K" in mode else 3, 2))
    size = rng.integers(1, 70, 2)
    shapes = [(*-(-size * s // (8 * sampling.max(0)))[::-1], 8, 8) for s in sampling]
    planes = [rng.integers(-1023, 1024, s) * (rng.random(s) < rng.random() ** 4) for s in shapes]
    tables = [rng.integers(1, 300, 64)] * len(planes)
    coefficients = dc.Coefficients(*size, planes, tables, sampling, str(mode))
    return dc.write_coefficients(coefficients, seed % 2, seed % 4 == 0, backend="cpu")


def damaged_file(seed):
    rng = np.random.default_rng(seed)
    data = bytearray(sound_file(int(rng.integers(600))))
    markers = [at for at in range(len(data) - 1) if data[at] == 0xFF and data[at + 1]]
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        in_header = rng.random() < 0.4
        at = rng.choice(markers) + rng.geometric(0.12) if in_header else rng.integers(len(data) + 1)
        length, kind = rng.geometric(0.05), rng.integers(8)
        if kind < 2:
            data[at : at + 1] = rng.bytes(1)
        elif kind == 2:
            data[at : at + 1] = [rng.choice(list(AWKWARD_BYTES))]
        elif kind == 3:
            data[at:at] = [0xFF, rng.choice(list(MARKERS))]
        elif kind == 4:
            del data[at : at + length ** rng.integers(1, 3)]
        elif kind == 5:
            data[at : at + length] = [b"\0\0", b"\xff\0", b"\xff\xff"][rng.integers(3)] * length
        else:
            donor = data if kind == 6 else sound_file(int(rng.integers(600)))
            start, place = rng.choice(markers, 2)
            data[place:place] = donor[start : start + 8 * length]
    return bytes(data)


def verdict(data, backend):
    """All that the decoder says about a file, with and without `partial`."""
    outcomes = []
    for options in {}, {"partial": True, "scale": 1 << len(data) % 4}:
        try:
            pixels = dc.decode(data, max_pixels=MOST_PIXELS, backend=backend, **options)
            outcomes.append(hashlib.sha256(pixels).hexdigest())
        except dc.Error as error:
            outcomes.append(repr(error))
    return outcomes


def exact_memory(queue, size):
    """In place of the pool, whose spare bytes would hide an overrun from the sanitiser."""
    queue._held.append(memory := np.empty(size, np.uint8))
    return memory, memory.ctypes.data


def fuzz(seconds, first_seed):
    """Pieces of any size must agree, and nothing may raise but the package's own errors."""
    CpuQueue._take = exact_memory
    deadline, usual, seed = time.monotonic() + seconds, scan_jobs.piece_bytes, first_seed
    while time.monotonic() < deadline:
        print(f"\rseed {(seed := seed + 1)}", end="", flush=True)
        data, scan_jobs.piece_bytes = damaged_file(seed), usual
        expected = verdict(data, "cpu")
        scan_jobs.piece_bytes = lambda total, piece=4 + seed % 12: piece
        assert verdict(data, "cpu") == expected
        with contextlib.suppress(dc.Error):
            dc.info(data)
            with contextlib.suppress(ValueError):  # for coefficients out of range
                dc.transform(data, crop=(0, 0, 1, 1), progressive=seed % 2, max_pixels=MOST_PIXELS)
    print(f"\n{seed - first_seed} files, no findings")


if __name__ == "__main__":
    fuzz(float(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else time.time_ns() // 1000)
