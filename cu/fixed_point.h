// Weighted sums of samples, with weights that have 16 fraction bits.
#pragma once

#include "common.h"

constexpr int FIXED_ONE = 1 << 16, FIXED_HALF = FIXED_ONE / 2;

#ifdef __CUDACC__

using Level = int;  // a sample, or a sum on its way to being one

// (A a + B b + C c + OFFSET) / FIXED_ONE, rounded down.
template <int OFFSET, int A, int B = 0, int C = 0>
INLINE Level weigh(int a, int b = 0, int c = 0) {
    return (A * a + B * b + C * c + OFFSET) >> 16;
}

#else

// A vector holds twice as many of these, so the CPU takes the weights a byte at a time. The sums
// fit for JFIF's weights, which the tests show for every colour.
using Level = int16_t;

template <int OFFSET, int A, int B = 0>
INLINE Level weigh(Level a, Level b = 0) {
    constexpr auto whole = [](int weight) { return (weight + FIXED_HALF - 1) >> 16; };
    constexpr auto upper = [=](int weight) { return descale(weight, 8) - 256 * whole(weight); };
    const Level low = int8_t(A) * a + int8_t(B) * b + uint8_t(OFFSET);
    const Level high = upper(A) * a + upper(B) * b + uint8_t(OFFSET >> 8) + (low >> 8);
    return whole(A) * a + whole(B) * b + (OFFSET >> 16) + (high >> 8);
}

template <int OFFSET, int A, int B, int C>
INLINE Level weigh(Level a, Level b, Level c) {
    static_assert((A + B + C) % FIXED_ONE == 0);
    return (A + B + C) / FIXED_ONE * b + weigh<OFFSET, A, C>(a - b, c - b);
}

#endif
