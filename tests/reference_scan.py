"""Reads a baseline file's blocks bit by bit, as T.81 F.2.2 does, with no help from dctcodec."""

import io
import re
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

ZIGZAG = sorted(np.ndindex(8, 8), key=lambda at: (sum(at), at[1 - sum(at) % 2]))


class Block(NamedTuple):
    start: int  # in bits from the start of the file
    symbols: list[str]  # each one's code and value
    levels: np.ndarray

    @property
    def bits(self):
        return "".join(self.symbols)


def read_blocks(data):
    """The blocks by (plane, row, column), without those that only fill out an MCU."""
    tables, at, marker = {}, 2, None
    while marker != 0xDA:
        marker, end = data[at + 1], at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if marker == 0xC4:
            lengths = np.repeat(range(1, 17), list(data[at + 5 : at + 21])).tolist()
            table, used = tables.setdefault(data[at + 4], {}), 0
            for length, symbol in zip(lengths, data[at + 21 : end], strict=True):
                table[f"{used:016b}"[:length]] = symbol
                used += 1 << 16 - length
        at = end
    offsets = [at + byte.start() for byte in re.finditer(rb"\xff\0|.", data[at:], re.DOTALL)]
    stream = "".join(f"{data[offset]:08b}" for offset in offsets)
    cursor = 0

    def read(table):
        nonlocal cursor
        code = next(c for n in range(1, 17) if (c := stream[cursor : cursor + n]) in table)
        zeros, size = divmod(table[code], 16)
        extra = stream[cursor + len(code) : cursor + len(code) + size]
        cursor += len(code + extra)
        return code + extra, zeros, size and int(extra, 2) - (extra[0] == "0") * (2**size - 1)

    image = Image.open(io.BytesIO(data))
    _, most_h, most_v, _ = image.layer[0]
    blocks, previous = {}, [0, 0, 0]
    for top, left in product(range(0, image.height, 8 * most_v), range(0, image.width, 8 * most_h)):
        for plane, (_, h, v, number) in enumerate(image.layer):
            for y, x in np.ndindex(v, h):
                block = Block(8 * offsets[cursor // 8] + cursor % 8, [], np.zeros((8, 8), int))
                bits, _, change = read(tables[number])
                block.symbols.append(bits)
                block.levels[0, 0] = previous[plane] = previous[plane] + change
                rank = 0
                while rank < 63:
                    bits, zeros, value = read(tables[16 + number])
                    block.symbols.append(bits)
                    rank = rank + zeros + 1 if zeros or value else 63
                    block.levels[ZIGZAG[rank]] = value
                if top + 8 * y < image.height and left + 8 * x < image.width:
                    blocks[plane, top * v // (8 * most_v) + y, left * h // (8 * most_h) + x] = block
    return blocks
