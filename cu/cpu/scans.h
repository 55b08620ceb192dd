// What the CPU's scan decoders share.
#pragma once

#include "huffman_decode.h"

Written write_run(const ScanCodes& codes, const uint8_t* data, int size, State entry, BlockRun run);

// Decodes a segment of a progressive scan (T.81 G.2), some MCUs at a time.
struct ProgressiveSegment {
    const ScanJob& job;
    const ScanCodes& codes;
    int16_t* coefficients;
    uint64_t* masks;  // for each block, which AC coefficients are not zero, in zig-zag order
    BitReader bits;
    BitCount end;
    int empty_blocks = 0;  // still to come in a run
    DcSums dc = {};
    Fault fault = NO_FAULT;

    // Decodes MCUs `begin` to `stop` of row y. Returns where it stopped, which is early on a fault.
    int decode(int y, int begin, int stop);
};
