// A prefix sum across thread blocks, in one pass (Merrill and Garland 2016). Each block publishes
// its own sum at once, then adds up its predecessors' until it meets a running total.
//
// A block waits only for earlier ones, which the GPU has already started.
#pragma once

#include "gpu.cuh"

using SharedWord = volatile uint64_t;

// Of 32 words, read at once: the blocks that start together must look far back for a total.
constexpr int WINDOWS = 4;

constexpr uint64_t OWN_SUM = 1ull << 62, RUNNING_TOTAL = 1ull << 63, SUM_BITS = OWN_SUM - 1;

// The lanes up to and including the first one in `lanes`; all of them if it is empty.
INLINE unsigned lanes_through_first(unsigned lanes) { return lanes ^ (lanes - 1); }

// The sum, modulo 2^62, of the `value`s of the tiles before this one, back to the last that started
// `afresh`. `words` is zeroed and has one word for each tile. All threads call this alike.
INLINE uint64_t sum_before(SharedWord* words, int tile, uint64_t value, bool afresh = false) {
    __shared__ uint64_t result;
    __syncthreads();  // an earlier call may still be reading
    if (threadIdx.x < WARP) {
        if (!lane()) words[tile] = (value & SUM_BITS) | (afresh || !tile ? RUNNING_TOTAL : OWN_SUM);
        uint64_t sum = 0;
        for (int next = tile - 1; next >= 0;) {
            uint64_t window[WINDOWS];
#pragma unroll
            for (int i = 0, n = next - lane(); i < WINDOWS; ++i, n -= WARP)
                window[i] = n >= 0 ? uint64_t(words[n]) : uint64_t(RUNNING_TOTAL);
#pragma unroll
            for (const uint64_t word : window) {
                const unsigned totals = __ballot_sync(ALL_LANES, word >= RUNNING_TOTAL);
                const unsigned needed = lanes_through_first(totals);
                if (__ballot_sync(ALL_LANES, !word) & needed) {
                    __nanosleep(20);
                    break;
                }
                if (needed >> lane() & 1) sum += word;
                next = totals ? -1 : next - WARP;
                if (totals) break;
            }
        }
        sum = warp_sum(sum);
        if (!lane()) {
            if (!afresh) words[tile] = ((sum + value) & SUM_BITS) | RUNNING_TOTAL;
            result = sum & SUM_BITS;
        }
    }
    __syncthreads();
    return result;
}
