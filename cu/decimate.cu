#include "decimate.h"
#include "gpu.cuh"

template <class T>
INLINE void copy_strip(const Decimation& p) {
    constexpr int ROWS_IN_FLIGHT = 4;
    Strip<T> strip(p.strips, p.target, true);
    if (strip.is_spare) return;
    uint8_t* const top = row_start(p.source, strip.image, strip.top);
    const uint8_t* columns[STRIP_RUN];
#pragma unroll
    for (int i = 0; i < STRIP_RUN; ++i) {
        const SamplePlace place = place_of(strip.sample(i), p.source.channels);
        columns[i] = top + offset_of(p.source, place) + (p.skip ? place.x / p.line * p.skip : 0);
    }
#pragma unroll 1
    for (int left = strip.rows; left > 0; left -= ROWS_IN_FLIGHT) {
        Samples<T, STRIP_RUN> runs[ROWS_IN_FLIGHT];
#pragma unroll
        for (int r = 0; r < ROWS_IN_FLIGHT; ++r) {
            const int64_t down = r + 1 < left ? p.source.row_stride : 0;
#pragma unroll
            for (int i = 0; i < STRIP_RUN; ++i) {
                runs[r].at[i] = __ldg(reinterpret_cast<const T*>(columns[i]));
                columns[i] += down;
            }
        }
#pragma unroll
        for (int r = 0; r < ROWS_IN_FLIGHT; ++r)
            if (r < left) strip.append_row(pack(runs[r]), strip.stores);
    }
}

KERNEL(STRIP_THREADS) decimate(const Decimation p) {
    with_sample_type(p.source.type, [&](auto zero) { copy_strip<decltype(zero)>(p); });
}
