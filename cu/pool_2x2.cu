#include <numeric>

#include "gpu.cuh"
#include "pool.h"
#include "skewed_words.cuh"

template <int SAMPLES, int C>
constexpr int WHOLE_PIXELS = std::lcm(SAMPLES, C);

// A thread makes a run of whole pixels from 16-byte loads, with no shared memory.
template <class R, int C>
INLINE void halve_run(const Halving& p) {
    using T = typename R::Sample;
    constexpr int STORE = HALVING_BYTES / sizeof(T), RUN = WHOLE_PIXELS<STORE, C>,
                  LOADS = RUN / STORE;
    const int length = row_samples(p.target);
    uint32_t image = blockIdx.x * POOL_THREADS + threadIdx.x;
    const int runs = ceil_div(length, RUN), own = peel(image, runs), start = own * RUN;
    const int y = peel(image, p.target.height);
    if (image >= p.target.images) return;
    const bool wide = has_packed_rows<T>(p.source) && has_aligned_rows(p.target, HALVING_BYTES);
    if (!wide || start + RUN > length) {
        // Where no thread of the row can load widely, they interleave their samples instead.
#pragma unroll 4
        for (int i = wide ? start : own; i < length; i += wide ? 1 : runs)
            halve_sample<R>(p, image, y, i);
        return;
    }
    Words<T, 2 * STORE> rows[2][LOADS];
    const T* const top = element<T>(p.source, image, 2 * y, 0, 0) + 2 * start;
    with_run_loader<T, 2 * STORE>(uintptr_t(top) | p.source.row_stride, [&](auto load) {
#pragma unroll
        for (int r = 0; r < 2; ++r)
#pragma unroll
            for (int i = 0; i < LOADS; ++i)
                rows[r][i] = load(top + r * p.source.row_stride / int(sizeof(T)) + i * 2 * STORE);
    });
    T* const to = element<T>(p.target, image, y, 0, 0) + start;
    Samples<T, STORE> run;
#pragma unroll
    for (int i = 0; i < RUN; ++i) {
        const int left = i / C * 2 * C + i % C;
        run.at[i % STORE] = R::of_four(unpack<T>(rows[0], left), unpack<T>(rows[0], left + C),
                                       unpack<T>(rows[1], left), unpack<T>(rows[1], left + C));
        if ((i + 1) % STORE == 0) store_words(to + i + 1 - STORE, pack(run));
    }
}

KERNEL(POOL_THREADS) pool_2x2(const Halving p) {
    with_pixel_type(p.source, [&](auto zero, auto channels) {
        with_reduction<decltype(zero)>(p.reduction, [&](auto reduction) {
            halve_run<decltype(reduction), decltype(channels)::value>(p);
        });
    });
}
