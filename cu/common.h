// What every stage header needs in order to compile for both the GPU and the CPU.
//
// Python reads plain structs and `constexpr int` values straight from the headers in this folder
// (dctcodec/structs.py), so each is defined once.
#pragma once

#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define INLINE __device__ __forceinline__
#define INLINE_LAMBDA
#define OUT_OF_LINE static __device__ __noinline__
#define UNIFORM_TABLE static __constant__  // for tables that a warp reads at one index
#define TABLE static __device__ const      // for tables that each thread reads at its own
#else
#define INLINE inline __attribute__((always_inline))
#define INLINE_LAMBDA __attribute__((always_inline))
#define OUT_OF_LINE inline
#define UNIFORM_TABLE static constexpr
#define TABLE static constexpr
#endif

// nvcc must unroll a loop over a run to keep it in registers. GCC vectorises it better whole.
#ifdef __CUDACC__
#define ACROSS_RUN _Pragma("unroll")
#else
#define ACROSS_RUN _Pragma("GCC unroll 1")
#endif

constexpr int WARP = 32;

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

template <class T>
INLINE constexpr T lesser(T a, T b) {
    return a < b ? a : b;
}
template <class T>
INLINE T greater(T a, T b) {
    return a > b ? a : b;
}
template <class T>
INLINE T clamp(T x, T low, T high) {
    return lesser(greater(x, low), high);
}
template <class T, class U>
INLINE constexpr T ceil_div(T a, U b) {
    return (a + b - 1) / b;
}

// x / 2^bits, halves rounded up.
template <class T>
INLINE T descale(T x, int bits) {
    return (x + (1 << (bits - 1))) >> bits;
}

INLINE uint64_t from_bit(int k) { return k < 64 ? ~0ull << k : 0; }

#ifdef __CUDACC__
INLINE int bit_length(uint32_t x) { return 32 - __clz(x); }
INLINE int lowest_bit(uint64_t x) { return __ffsll(x) - 1; }
INLINE int highest_bit(uint64_t x) { return 63 - __clzll(x); }
INLINE int bit_count(uint64_t x) { return __popcll(x); }
INLINE uint32_t swap_bytes(uint32_t x) { return __byte_perm(x, 0, 0x0123); }
#else
INLINE int bit_length(uint32_t x) { return 63 - __builtin_clzll(2 * uint64_t(x) + 1); }
INLINE int lowest_bit(uint64_t x) { return __builtin_ctzll(x); }
INLINE int highest_bit(uint64_t x) { return 63 - __builtin_clzll(x); }
INLINE int bit_count(uint64_t x) { return __builtin_popcountll(x); }
INLINE uint32_t swap_bytes(uint32_t x) { return __builtin_bswap32(x); }
#endif

#ifdef __CUDA_ARCH__
INLINE void prefetch(const void* address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}
#else
INLINE void prefetch(const void* address) { __builtin_prefetch(address, 1); }
#endif
