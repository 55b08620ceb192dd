// Copies pixels with any strides into a packed run.
#pragma once

#include "cpu.h"
#include "samples.h"

// Three samples take two moves, and four take one. So both pixels must have a sample after them.
template <int C, class T>
INLINE void move_inner_pixel(T* to, const T* from) {
    memcpy(to, from, (C == 3 ? 4 : C) * sizeof(T));
}

// Pixels whose channels are in order, and which start `step` samples apart: C or more.
template <int C, class T>
INLINE void close_gaps(const T* from, int64_t step, T* __restrict to, int64_t width) {
#pragma GCC unroll 8
    for (int64_t x = 0; x < width - 1; ++x) move_inner_pixel<C>(to + x * C, from + x * step);
    memcpy(to + (width - 1) * C, from + (width - 1) * step, C * sizeof(T));
}

template <int C, class T>
INLINE void pack_pixels(const Tensor& t, const T* from, T* __restrict to, int64_t width) {
    // In samples, from one pixel to the next and from one channel to the next.
    const auto copy = [&](int64_t step, int64_t gap) INLINE_LAMBDA {
        for (int64_t x = 0; x < width; ++x)
            for (int c = 0; c < C; ++c) to[x * C + c] = from[x * step + c * gap];
    };
    const int64_t step = t.column_stride / int64_t(sizeof(T));
    const int64_t gap = C == 1 ? 1 : t.channel_stride / int64_t(sizeof(T));
    // The compiler vectorises only those strides that it knows, and pixels of three badly.
    if (gap == 1 && step == C) copy(C, 1);
    else if (gap == 1 && step == 2 * C && C != 3) copy(2 * C, 1);
    else if (gap == 0 && step == 1) copy(1, 0);
    else if (gap == 1 && step > C) close_gaps<C>(from, step, to, width);
    else copy(step, gap);
}
