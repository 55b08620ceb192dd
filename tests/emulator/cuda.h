// Enough of CUDA C++ to run the kernels under g++ on x86-64. Each GPU thread is a fibre, and a few
// thread blocks run at once, each on a thread of its own.
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#define __CUDACC__
#define __global__
#define __device__
#define __constant__ const
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __shared__ static thread_local
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(threads, ...) __attribute__((emulated_threads(threads)))

template <class T> struct alignas(2 * sizeof(T)) Vector2 { T x, y; };
template <class T> struct alignas(4 * sizeof(T)) Vector4 { T x, y, z, w; };
using int2 = Vector2<int>;
using uint2 = Vector2<unsigned>;
using float2 = Vector2<float>;
using int4 = Vector4<int>;
using uint4 = Vector4<unsigned>;
using float4 = Vector4<float>;

static thread_local struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

constexpr int MOST_THREADS = 1024, STACK_BYTES = 32 << 10, BLOCKS_AT_ONCE = 3;

struct Barrier {
    int expected, arrived;
    unsigned generation;
};

static thread_local struct {
    void *scheduler, *fibres[MOST_THREADS];
    Barrier all, warps[MOST_THREADS / 32];
    uint64_t values[MOST_THREADS], steps;
    void (*kernel)(const void*);
    const void* parameters;
} block;

__attribute__((naked, noipa)) static void switch_stack(void** from, void* to) {
    asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
        "mov %rsp, (%rdi); mov %rsi, %rsp;"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

static void yield() { switch_stack(&block.fibres[threadIdx.x], block.scheduler); }

static void open_if_full(Barrier& barrier) {
    ++block.steps;
    if (barrier.arrived == barrier.expected) barrier.arrived = 0, ++barrier.generation;
}

static void arrive(Barrier& barrier) {
    const unsigned generation = barrier.generation;
    ++barrier.arrived;
    open_if_full(barrier);
    while (barrier.generation == generation) yield();
}

static void run_fibre() {
    block.kernel(block.parameters);
    for (Barrier* barrier : {&block.all, &block.warps[threadIdx.x / 32]})
        --barrier->expected, open_if_full(*barrier);
    block.fibres[threadIdx.x] = nullptr;
    void* unused;
    switch_stack(&unused, block.scheduler);
}

static void run_block(char* stacks) {
    const int threads = blockDim.x;
    block.all = {threads};
    for (int t = 0; t < threads; ++t) {
        void** top = reinterpret_cast<void**>(stacks + (t + 1) * STACK_BYTES - t % 64 * 64);
        top[-2] = reinterpret_cast<void*>(run_fibre);
        block.fibres[t] = top - 8;
        block.warps[t / 32] = {32};
    }
    while (block.all.expected) {
        const uint64_t steps = block.steps;
        // Alternate blocks run their threads backwards, which shows up missing barriers.
        for (int i = 0; i < threads; ++i) {
            threadIdx.x = blockIdx.x % 2 ? threads - 1 - i : i;
            if (block.fibres[threadIdx.x]) switch_stack(&block.scheduler, block.fibres[threadIdx.x]);
        }
        if (steps == block.steps) fputs("threads wait at different barriers\n", stderr), abort();
    }
}

template <class P, void (*KERNEL)(P)> void launch(int blocks, int threads, const void* p, int size) {
    if (size != sizeof(P)) fputs("the parameters have the wrong size\n", stderr), abort();
    std::atomic<int> next{0};
    std::vector<std::thread> workers;
    for (int i = 0; i < BLOCKS_AT_ONCE && i < blocks; ++i)
        workers.emplace_back([&] {
            std::unique_ptr<char[]> stacks(new char[threads * STACK_BYTES]);
            block.kernel = [](const void* p) { KERNEL(*static_cast<const P*>(p)); };
            block.parameters = p;
            blockDim.x = threads, gridDim.x = blocks;
            while ((blockIdx.x = next++) < gridDim.x) run_block(stacks.get());
        });
    for (std::thread& worker : workers) worker.join();
}

template <class P> P parameter_of(void (*)(P));

// Publishes x to a warp or a block, and returns what `read` makes of all the values.
template <class T, class Read> auto exchange(Barrier& barrier, T x, Read read) {
    block.values[threadIdx.x] = 0;
    memcpy(&block.values[threadIdx.x], &x, sizeof x);
    arrive(barrier);
    const auto result = read();
    arrive(barrier);
    return result;
}

static Barrier& warp() { return block.warps[threadIdx.x / 32]; }

}  // namespace emulator

#define EXPORT_LAUNCHER(name, threads)                                                    \
    extern "C" const int threads_##name = threads;                                        \
    extern "C" void launch_##name(int blocks, const void* p, int size) {                  \
        emulator::launch<decltype(emulator::parameter_of(name)), name>(blocks, threads, p, size); \
    }

static void __syncthreads() { emulator::arrive(emulator::block.all); }
static void __syncwarp(unsigned = ~0u) { emulator::arrive(emulator::warp()); }
static void __threadfence() { std::atomic_thread_fence(std::memory_order_seq_cst); }
static void __nanosleep(unsigned) { std::this_thread::yield(); }

static int __syncthreads_or(int x) {
    return emulator::exchange(emulator::block.all, x, [] {
        uint64_t any = 0;
        for (unsigned t = 0; t < blockDim.x; ++t) any |= emulator::block.values[t];
        return any != 0;
    });
}

static unsigned __ballot_sync(unsigned, int x) {
    return emulator::exchange(emulator::warp(), x, [] {
        unsigned votes = 0;
        for (int i = 0; i < 32; ++i)
            votes |= unsigned(emulator::block.values[threadIdx.x / 32 * 32 + i] != 0) << i;
        return votes;
    });
}

template <class T> T __shfl_sync(unsigned, T x, int lane) {
    return emulator::exchange(emulator::warp(), x, [&] {
        memcpy(&x, &emulator::block.values[threadIdx.x / 32 * 32 + (lane & 31)], sizeof x);
        return x;
    });
}
template <class T> T __shfl_xor_sync(unsigned m, T x, int d) {
    return __shfl_sync(m, x, threadIdx.x ^ d);
}
template <class T> T __shfl_up_sync(unsigned m, T x, int d) {
    return __shfl_sync(m, x, threadIdx.x - (threadIdx.x % 32 >= d ? d : 0));
}
template <class T> T __shfl_down_sync(unsigned m, T x, int d) {
    return __shfl_sync(m, x, threadIdx.x + (threadIdx.x % 32 + d < 32 ? d : 0));
}

template <class T, class Change> T atomically(T* address, Change change) {
    T old = *address, changed;
    do changed = change(old);
    while (!__atomic_compare_exchange(address, &old, &changed, false, 5, 5));
    return old;
}
template <class T> T atomicAdd(T* a, T x) { return atomically(a, [=](T o) { return o + x; }); }
template <class T> T atomicOr(T* a, T x) { return atomically(a, [=](T o) { return o | x; }); }
template <class T> T atomicMin(T* a, T x) {
    return atomically(a, [=](T o) { return o < x ? o : x; });
}

template <class T> T __ldg(const T* address) { return *address; }
static int __popc(unsigned x) { return __builtin_popcount(x); }
static int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
static int __popcll(uint64_t x) { return __builtin_popcountll(x); }
static int __clzll(uint64_t x) { return x ? __builtin_clzll(x) : 64; }
static int __ffs(unsigned x) { return __builtin_ffs(x); }
static int __ffsll(uint64_t x) { return __builtin_ffsll(x); }

static unsigned __vabsdiffu4(unsigned a, unsigned b) {
    unsigned result = 0;
    for (int i = 0; i < 32; i += 8) result |= abs(int(a >> i & 255) - int(b >> i & 255)) << i;
    return result;
}
static unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
    for (int i = 0; i < 32; i += 8) sum += (a >> i & 255) * (b >> i & 255);
    return sum;
}
static unsigned __dp2a_lo(unsigned a, unsigned b, unsigned sum) {
    return sum + (a & 65535) * (b & 255) + (a >> 16) * (b >> 8 & 255);
}
static unsigned __dp2a_hi(unsigned a, unsigned b, unsigned sum) {
    return __dp2a_lo(a, b >> 16, sum);
}

static unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return (uint64_t(high) << 32 | low) << shift % 32 >> 32;
}
static unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
    return shift < 32 ? __funnelshift_l(low, high, shift) : low;
}
static unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return (uint64_t(high) << 32 | low) >> shift % 32;
}
static unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    unsigned result = 0;
    for (int i = 0; i < 4; ++i)
        result |= ((uint64_t(high) << 32 | low) >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
    return result;
}
