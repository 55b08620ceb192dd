"""The second bytes of the markers (T.81 table B.1)."""

SOF_BASELINE = 0xC0
SOF_EXTENDED = 0xC1
SOF_PROGRESSIVE = 0xC2
DHT = 0xC4
SOI = 0xD8
EOI = 0xD9
SOS = 0xDA
DQT = 0xDB
DRI = 0xDD
DHP = 0xDE
APP0 = 0xE0
APP1 = 0xE1
APP2 = 0xE2
APP13 = 0xED
APP14 = 0xEE
APP15 = 0xEF
COM = 0xFE

# The bits of a frame marker say which process it is, and that it is differential or arithmetic.
FRAMES = frozenset(range(0xC0, 0xD0)) - {DHT, 0xC8, 0xCC}
PROCESSES = ("baseline", "extended", "progressive", "lossless")
DIFFERENTIAL = 4
ARITHMETIC = 8
