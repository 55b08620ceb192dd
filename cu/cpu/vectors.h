// Eight values at a time, in the compiler's portable vector types: one row of a block.
#pragma once

#include "cpu.h"

typedef int32_t Int8 __attribute__((vector_size(32)));
typedef float Float8 __attribute__((vector_size(32)));
typedef int16_t Short8 __attribute__((vector_size(16)));

template <class V> INLINE V load(const void* address) {
    V v;
    memcpy(&v, address, sizeof v);
    return v;
}

template <class V> INLINE void store(void* address, V v) { memcpy(address, &v, sizeof v); }

template <class V> INLINE void transpose(V (&rows)[8]) {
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
