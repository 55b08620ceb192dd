// The two transforms of `dct` and `idct`, a pass over eight values at a time.
//
//   forward   X = Cᵀ · P · C        inverse   P = C · X · Cᵀ
//
// The float one is orthonormal. The exact one is the codec's, from dct.h.
#pragma once

#include "dct.h"
#include "tiles.h"

// Ck is cos(k π / 16) / 2.
constexpr float C1 = 0.4903926402f, C2 = 0.4619397663f, C3 = 0.4157348062f, C4 = 0.3535533906f,
                C5 = 0.2777851165f, C6 = 0.1913417162f, C7 = 0.0975451610f;

// C[n][k] = cos((2n + 1) k π / 16) / 2, or 1 / √8 for k = 0: sample n of frequency k.
UNIFORM_TABLE float COSINES[8][8] = {
    {C4, +C1, +C2, +C3, +C4, +C5, +C6, +C7},
    {C4, +C3, +C6, -C7, -C4, -C1, -C2, -C5},
    {C4, +C5, -C6, -C1, -C4, +C7, +C2, +C3},
    {C4, +C7, -C2, -C5, +C4, +C3, -C6, -C1},
    {C4, -C7, -C2, +C5, +C4, -C3, -C6, +C1},
    {C4, -C5, -C6, +C1, -C4, -C7, +C2, -C3},
    {C4, -C3, +C6, +C7, -C4, +C1, -C2, +C5},
    {C4, -C1, +C2, -C3, +C4, -C5, +C6, -C7},
};

// The inverse transform is the forward one with C transposed.
INLINE float cosine(const TileJob& p, int n, int k) {
    return p.inverse ? COSINES[k][n] : COSINES[n][k];
}

// One sample at a time, for the two plain kernels.
INLINE float read_sample(const TileJob& p, const Tile& tile, int y, int x) {
    const uint8_t* at = tile.from + offset_of(p.grid.from, y, x);
    float sample = 0;
    with_number_type(p.grid.from.type,
                     [&](auto zero) { sample = *reinterpret_cast<const decltype(zero)*>(at); });
    return sample;
}

INLINE void write_sample(const TileJob& p, const Tile& tile, int y, int x, float sample) {
    *reinterpret_cast<float*>(tile.to + offset_of(p.grid.to, y, x)) = sample;
}

// V is one value on the GPU and a vector of eight on the CPU.
template <class V> struct FloatTransform {
    using Value = float;

    template <class Visit> static INLINE void with_input_type(int type, const Visit& visit) {
        with_number_type(type, visit);
    }

    INLINE void pass(V (&x)[8], bool inverse, bool /* first */ = false) {
        if (inverse) inverse_product(COSINES, x);
        else forward_product(COSINES, x);
    }
};

template <class V> struct ExactTransform {
    using Value = int32_t;

    // A pass over 16-bit values fits 32 bits. This is not zero once a pass has met a larger one.
    V excess = {};

    template <class Visit> static INLINE void with_input_type(int type, const Visit& visit) {
        with_integer_type(type, visit);
    }

    INLINE void pass(V (&x)[8], bool inverse, bool first) {
#pragma unroll
        for (int i = 0; i < 8; ++i) excess |= ((x[i] >> 15) + 1) >> 1;
        if (inverse) inverse_pass(x, first ? FIRST_PASS_SHIFT : INVERSE_SECOND_SHIFT);
        else forward_pass(x, first ? FIRST_PASS_SHIFT : FORWARD_SECOND_SHIFT);
    }
};
