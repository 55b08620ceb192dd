#include "bilinear.h"
#include "gpu.cuh"

constexpr int END = -1;  // as the first row of the pair after the last

// What a strip works out once for each of its rows.
struct RowPair {
    Neighbours rows;
    int64_t upper, lower;  // the same two, as offsets in bytes
};

template <class T>
INLINE void interpolate_strip(const Bilinear& p, RowPair* pairs) {
    Strip<T> strip(p.strips, p.target);
    const int64_t row_stride = p.source.row_stride;
    if (const int t = threadIdx.x; t < strip.rows) {
        const Neighbours n = row_neighbours<T>(p, strip.top + t);
        const int64_t image = strip.image * p.source.image_stride;
        pairs[t] = {n, image + n.first * row_stride, image + n.second * row_stride};
    } else if (t == strip.rows) {
        pairs[t].rows.first = END;
    }
    __syncthreads();
    if (strip.start >= strip.length) return;

    SampleNeighbours columns[STRIP_RUN];
#pragma unroll
    for (int i = 0; i < STRIP_RUN; ++i) columns[i] = sample_neighbours<T>(p, strip.sample(i));
    const auto interpolate_row = [&](int64_t row, float (&values)[STRIP_RUN]) {
#pragma unroll
        for (int i = 0; i < STRIP_RUN; ++i) values[i] = along_row<T>(row, columns[i]);
    };

    // The walk reads a row or two at a time, too little to hide the memory's latency.
    // Neighbouring lanes that would ask for the same bytes take turns.
    constexpr int TURNS = 4 / sizeof(T);
    if (p.step_y <= 2) {
        const uint8_t* row = columns[0].first + pairs[0].upper + lane() % TURNS * row_stride;
        const int count = pairs[strip.rows - 1].rows.second - pairs[0].rows.first + 1;
#pragma unroll 1
        for (int y = lane() % TURNS; y < count; y += TURNS, row += TURNS * row_stride)
            prefetch(row);
    } else {
#pragma unroll 1
        for (int y = lane() % TURNS; y < strip.rows; y += TURNS) {
            prefetch(columns[0].first + pairs[y].upper);
            prefetch(columns[0].first + pairs[y].lower);
        }
    }

    float upper[STRIP_RUN], lower[STRIP_RUN];
    const RowPair* pair = pairs;
    Neighbours rows = pair->rows;
#pragma unroll 1
    for (int upper_row = -2; rows.first != END;) {
        if (rows.first != upper_row + 1) interpolate_row(pair->upper, lower);
        memcpy(upper, lower, sizeof upper);
        interpolate_row(pair->lower, lower);
        upper_row = rows.first;
#pragma unroll 1
        do {
            float values[STRIP_RUN];
#pragma unroll
            for (int i = 0; i < STRIP_RUN; ++i) values[i] = between_rows(upper[i], lower[i], rows);
            strip.append_row(round_and_pack<T>(values));
            rows = (++pair)->rows;
        } while (rows.first == upper_row);
    }
}

KERNEL(STRIP_THREADS) bilinear(const Bilinear p) {
    __shared__ RowPair pairs[STRIP_MOST_ROWS + 1];
    with_sample_type(p.source.type,
                     [&](auto zero) { interpolate_strip<decltype(zero)>(p, pairs); });
}
