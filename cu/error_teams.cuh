// The warps that sum one part of an error: a thread block's, or fewer if the image is small.
#pragma once

#include "gpu.cuh"
#include "squared_error.h"

// Unless it MAY_SHRINK, a block has one whole, and the compiler needs fewer registers for that.
template <int THREADS, bool MAY_SHRINK = true>
struct Team {
    static constexpr int WARPS = THREADS / WARP, MOST_BITS = __builtin_ctz(WARPS);

    const Parts& parts;
    uint32_t bits, whole;
    uint32_t first, step;  // this warp's share of the whole's tasks

    INLINE explicit Team(const Parts& parts)
        : parts(parts), bits(MAY_SHRINK ? parts.team_bits : MOST_BITS), step(parts.each << bits) {
        const uint32_t warp = uint32_t(warp_uniform(threadIdx.x / WARP)) % WARPS;
        whole = blockIdx.x * (WARPS >> bits) + (warp >> bits);
        first = (peel(whole, parts.each) << bits) + warp % (1 << bits);
    }

    INLINE bool is_spare() const { return MAY_SHRINK && whole >= parts.wholes; }

    // Neighbouring threads store the block's sums, so that they cross the bus together.
    template <class T>
    INLINE void store_sum(T* sums, T x) const {
        __shared__ T of_warps[WARPS];
        x = warp_sum(x);
        __syncthreads();  // an earlier call may still be reading
        if (lane() == 0) of_warps[threadIdx.x / WARP] = x;
        __syncthreads();
        const uint32_t teams = WARPS >> bits, part = blockIdx.x * teams + threadIdx.x;
        if (threadIdx.x >= teams || part >= parts.wholes * parts.each) return;
        T sum = 0;
#pragma unroll
        for (int warp = 0; warp < WARPS; ++warp)
            if (warp >> bits == threadIdx.x) sum += of_warps[warp];
        sums[part] = sum;
    }
};
