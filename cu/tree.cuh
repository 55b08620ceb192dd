// Combines the totals of neighbouring threads, in the order of pool.h's combine_as_tree.
#pragma once

#include "gpu.cuh"

// Each thread has COUNT totals, and the first of every `lanes` threads, a power of two, gets them
// combined. The whole thread block must call it. Above a warp it uses `memory`, which needs room
// for every thread's totals, and a barrier before it is used again.
template <class R, int COUNT = 1, class Total>
INLINE void combine_lanes(Total* totals, int lanes, void* memory) {
    const auto shared = static_cast<Total(*)[COUNT]>(memory) + threadIdx.x;
    const int own = threadIdx.x & (lanes - 1);
    int step = lanes / 2;
#pragma unroll 1
    for (; step >= WARP; step /= 2) {
        if (own >= step && own < 2 * step) memcpy(shared, totals, sizeof *shared);
        __syncthreads();
        if (own < step)
#pragma unroll
            for (int i = 0; i < COUNT; ++i) totals[i] = R::combine(totals[i], shared[step][i]);
    }
#pragma unroll 1
    for (; step; step /= 2)
#pragma unroll
        for (int i = 0; i < COUNT; ++i)
            totals[i] = R::combine(totals[i], __shfl_xor_sync(ALL_LANES, totals[i], step));
}
