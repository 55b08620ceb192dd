#include "bilinear.h"
#include "gpu.cuh"

template <class T>
INLINE void interpolate_strip(const Bilinear& p, Neighbours* pairs) {
    Strip<T> strip(p.strips, p.target);
    const int t = threadIdx.x;
    if (t < strip.rows) pairs[t] = row_neighbours<T>(p, strip.top + t);
    __syncthreads();
    if (strip.start >= strip.length) return;

    SampleNeighbours columns[STRIP_RUN];
#pragma unroll
    for (int i = 0; i < STRIP_RUN; ++i) columns[i] = sample_neighbours(p, strip.sample(i));
    const uint8_t* const source = row_start(p.source, strip.image, 0);
    const auto row = [&](int y) { return source + y * p.source.row_stride; };
    const auto interpolate_row = [&](int y, float (&values)[STRIP_RUN]) {
#pragma unroll
        for (int i = 0; i < STRIP_RUN; ++i) values[i] = along_row<T>(row(y), columns[i]);
    };

    // The walk reads a row or two at a time, too little to hide the memory's latency.
    if (p.step_y <= 2) {
#pragma unroll 1
        for (int y = pairs[0].first; y <= pairs[strip.rows - 1].second; ++y)
            prefetch(row(y) + columns[0].first);
    } else {
#pragma unroll 1
        for (int y = 0; y < strip.rows; ++y) {
            prefetch(row(pairs[y].first) + columns[0].first);
            prefetch(row(pairs[y].second) + columns[0].first);
        }
    }

    float upper[STRIP_RUN], lower[STRIP_RUN];
#pragma unroll 1
    for (int y = 0, upper_row = -2; y < strip.rows; ++y) {
        const Neighbours pair = pairs[y];
        if (pair.first == upper_row + 1) {
            memcpy(upper, lower, sizeof upper);
            interpolate_row(pair.second, lower);
        } else if (pair.first != upper_row) {
            interpolate_row(pair.first, upper);
            interpolate_row(pair.second, lower);
        }
        upper_row = pair.first;
        Samples<T, STRIP_RUN> run;
#pragma unroll
        for (int i = 0; i < STRIP_RUN; ++i) run.at[i] = between_rows<T>(upper[i], lower[i], pair);
        strip.append_row(run);
    }
}

KERNEL(STRIP_THREADS) bilinear(const Bilinear p) {
    __shared__ Neighbours pairs[STRIP_MOST_ROWS];
    with_sample_type(p.source.type,
                     [&](auto zero) { interpolate_strip<decltype(zero)>(p, pairs); });
}
