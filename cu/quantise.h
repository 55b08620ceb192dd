// Quantisation: x / step, rounded to the nearest integer, halves away from zero.
#pragma once

#include "common.h"

// A little over 1 / step: enough to push a half away from zero and, for |x| < 2^16, too little to
// carry any other quotient across one.
INLINE float step_reciprocal(int step) { return (1.0f + 0x1p-19f) / float(step); }

// Adding 1.5 * 2^23 to a float rounds it to an integer, and leaves that in its low 16 bits.
INLINE uint32_t quantised_bits(int x, float reciprocal) {
    const float rounded = float(x) * reciprocal + 0x1.8p23f;
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return bits;
}

INLINE int16_t quantise(int x, float reciprocal) { return quantised_bits(x, reciprocal); }
