// What the kernels share: sums across a thread block, and finding a block's job in a batch.
#pragma once

#include "common.h"

// Python launches a kernel with the number of threads that it declares here. A second number is
// how many thread blocks should fit on a multiprocessor, which sets their share of its registers.
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)

// That second number, or fewer on a GPU that has room for only 1,024 threads.
INLINE constexpr int fitting(int threads, int blocks) {
#if __CUDA_ARCH__ == 750
    return lesser(blocks, 1024 / threads);
#else
    return blocks;
#endif
}

constexpr unsigned ALL_LANES = 0xffffffffu;

INLINE int lane() { return threadIdx.x % WARP; }

// Tells the compiler that every lane has the same x, so that it can use one register for them all.
INLINE int warp_uniform(int x) { return __shfl_sync(ALL_LANES, x, 0); }

// The sum of x over each group of neighbouring lanes.
template <int LANES = WARP, class T>
INLINE T warp_sum(T x) {
#pragma unroll
    for (int step = LANES / 2; step; step /= 2) x += __shfl_xor_sync(ALL_LANES, x, step);
    return x;
}

// The sum of x over the threads before this one. `total` gets the sum over all of them.
template <int THREADS, class T>
INLINE T block_prefix(T x, T& total) {
    __shared__ T warp_totals[THREADS / WARP];
    T sum = x;
#pragma unroll
    for (int step = 1; step < WARP; step *= 2) {
        const T earlier = __shfl_up_sync(ALL_LANES, sum, step);
        if (lane() >= step) sum += earlier;
    }
    __syncthreads();  // an earlier call may still be reading
    if (lane() == WARP - 1) warp_totals[threadIdx.x / WARP] = sum;
    __syncthreads();
    total = 0;
#pragma unroll
    for (int warp = 0; warp < THREADS / WARP; ++warp) {
        if (warp == threadIdx.x / WARP) sum += total;
        total += warp_totals[warp];
    }
    return sum - x;
}

template <int THREADS, class T>
INLINE T block_sum(T x) {
    T total;
    block_prefix<THREADS>(x, total);
    return total;
}

// The last job whose first tile is not after `tile`. Each step tests 32 jobs at once.
template <class Job>
INLINE int find_job(const Job* jobs, int count, int32_t Job::* first_tile, int tile) {
    int low = 0;
    while (count > 1) {
        const int step = ceil_div(count, WARP), probe = lane() * step;
        const bool started = probe < count && jobs[low + probe].*first_tile <= tile;
        const int skipped = (__popc(__ballot_sync(ALL_LANES, started)) - 1) * step;
        low += skipped;
        count = lesser(step, count - skipped);
    }
    return low;
}

// The same for a few jobs among a kernel's parameters, which a warp reads at one index.
template <class Job, int MOST>
INLINE int own_job(const Job (&jobs)[MOST], int count) {
    int own = 0;
#pragma unroll
    for (int i = 1; i < MOST; ++i) own += i < count && jobs[i].first_tile <= blockIdx.x;
    return own;
}

// Copies a struct to shared memory.
template <int THREADS, class T>
INLINE void load_shared(T& to, const T& from) {
    static_assert(alignof(T) >= sizeof(uint32_t));
    for (int i = threadIdx.x; i < sizeof(T) / sizeof(uint32_t); i += THREADS)
        reinterpret_cast<uint32_t*>(&to)[i] = reinterpret_cast<const uint32_t*>(&from)[i];
    __syncthreads();
}

// Copies bytes from shared memory with 16-byte stores. `from` and `to` must be equal modulo 16.
template <int THREADS>
INLINE void store_bytes(uint8_t* to, const uint8_t* from, int count) {
    const int head = lesser(int(-uintptr_t(to) % 16), count), t = threadIdx.x;
    const int tail = head + (count - head) / 16 * 16;
    if (t < head) to[t] = from[t];
    for (int i = head + 16 * t; i < tail; i += 16 * THREADS)
        *reinterpret_cast<uint4*>(to + i) = *reinterpret_cast<const uint4*>(from + i);
    if (tail + t < count) to[tail + t] = from[tail + t];
}
