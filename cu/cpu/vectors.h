// Eight values at a time, in the compiler's portable vector types: one row of a block.
#pragma once

#include "cpu.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef int32_t Int8 __attribute__((vector_size(32)));
typedef float Float4 __attribute__((vector_size(16)));
typedef float Float8 __attribute__((vector_size(32)));
typedef int16_t Short8 __attribute__((vector_size(16)));

template <class V>
INLINE V load(const void* address) {
    V v;
    memcpy(&v, address, sizeof v);
    return v;
}

template <class V>
INLINE void store(void* address, V v) {
    memcpy(address, &v, sizeof v);
}

typedef uint8_t Byte32 __attribute__((vector_size(32)));
typedef int16_t Short16 __attribute__((vector_size(32)));

// Eight values that are `step` apart, as a vector. From a list, GCC widens packed ones in one
// instruction, and puts others together without a stall in memory.
template <class V = Int8, class T>
INLINE V widen(const T* x, int64_t step = 1) {
    typedef decltype(+T()) Row __attribute__((vector_size(8 * sizeof(+T()))));
    const auto at = [&](int i) INLINE_LAMBDA { return x[i * step]; };
    return __builtin_convertvector(Row{at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)}, V);
}

// A bit for each of 64 bytes that are all zeros or all ones.
INLINE uint64_t gather_flags(const uint8_t* flags) {
    uint64_t bits = 0;
#ifdef __SSE2__
    for (int i = 0; i < 64; i += 16)
        bits |= uint64_t(_mm_movemask_epi8(load<__m128i>(flags + i))) << i;
#else
    for (int i = 0; i < 64; ++i) bits |= uint64_t(flags[i] & 1) << i;
#endif
    return bits;
}

// Four rows, clamped to bytes.
INLINE Byte32 to_samples(Int8 a, Int8 b, Int8 c, Int8 d) {
    // After the inverse DCT's last shift, every value fits in 16 bits.
    const auto narrow = [](Int8 x, Int8 y) INLINE_LAMBDA {
        const Short16 both = __builtin_shufflevector(Short16(x), Short16(y), 0, 2, 4, 6, 8, 10, 12,
                                                     14, 16, 18, 20, 22, 24, 26, 28, 30);
        return Byte32(clamp(both, Short16{}, Short16{} + 255));
    };
    return __builtin_shufflevector(narrow(a, b), narrow(c, d), 0, 2, 4, 6, 8, 10, 12, 14, 16, 18,
                                   20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40, 42, 44, 46, 48, 50,
                                   52, 54, 56, 58, 60, 62);
}

template <class V>
INLINE void transpose(V (&rows)[8]) {
    V a[8], b[8];
    for (int i = 0; i < 8; i += 2) {
        a[i] = __builtin_shufflevector(rows[i], rows[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        a[i + 1] = __builtin_shufflevector(rows[i], rows[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
    for (int i = 0; i < 4; ++i) {
        const int j = i / 2 * 4 + i % 2;
        b[2 * i] = __builtin_shufflevector(a[j], a[j + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        b[2 * i + 1] = __builtin_shufflevector(a[j], a[j + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
    for (int i = 0; i < 4; ++i) {
        rows[i] = __builtin_shufflevector(b[i], b[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        rows[i + 4] = __builtin_shufflevector(b[i], b[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}
