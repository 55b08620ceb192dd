#include "decimate.h"

#include "row_loop.h"

namespace {

// `step` and `gap` are the samples from one pixel, and from one channel, to the next.
template <int C, class T>
INLINE void copy_pixels(const T* from, int64_t step, int64_t gap, T* __restrict to, int64_t width) {
    for (int64_t x = 0; x < width; ++x)
        for (int c = 0; c < C; ++c) to[x * C + c] = from[x * step + c * gap];
}

template <class T, int C>
VECTORISED void copy_row(const Decimation& p, int64_t image, int64_t y) {
    const int64_t step = p.source.column_stride / int64_t(sizeof(T)), width = p.line;
    const int64_t gap = C == 1 ? 1 : p.source.channel_stride / int64_t(sizeof(T));
    const uint8_t* row = row_start(p.source, image, y);
    for (int64_t x = 0; x < p.target.width; x += width, row += p.skip) {
        const T* const from = reinterpret_cast<const T*>(row) + x * step;
        T* const to = element<T>(p.target, image, y, x, 0);
        // The compiler vectorises only those strides that it knows.
        if (gap == 1 && step == C) copy_pixels<C>(from, C, 1, to, width);
        else if (gap == 1 && step == 2 * C) copy_pixels<C>(from, 2 * C, 1, to, width);
        else copy_pixels<C>(from, step, gap, to, width);
    }
}

}  // namespace

STAGE decimate(const Decimation& p) {
    with_pixel_type(p.source, [&](auto zero, auto channels) {
        parallel_rows(p.target, [&](int64_t image, int64_t y) {
            copy_row<decltype(zero), decltype(channels)::value>(p, image, y);
        });
    });
}
