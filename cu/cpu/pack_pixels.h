// Copies pixels with any strides into a packed run.
#pragma once

#include "cpu.h"
#include "samples.h"

template <int C, class T>
INLINE void pack_pixels(const Tensor& t, const T* from, T* __restrict to, int64_t width) {
    // In samples, from one pixel to the next and from one channel to the next.
    const auto copy = [&](int64_t step, int64_t gap) INLINE_LAMBDA {
        for (int64_t x = 0; x < width; ++x)
            for (int c = 0; c < C; ++c) to[x * C + c] = from[x * step + c * gap];
    };
    const int64_t step = t.column_stride / int64_t(sizeof(T));
    const int64_t gap = C == 1 ? 1 : t.channel_stride / int64_t(sizeof(T));
    // The compiler vectorises only those strides that it knows.
    if (gap == 1 && step == C) copy(C, 1);
    else if (gap == 1 && step == 2 * C) copy(2 * C, 1);
    else if (gap == 0 && step == 1) copy(1, 0);
    else copy(step, gap);
}
