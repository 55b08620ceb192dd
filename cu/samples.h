// What the image operations share: their element types, rounding, and rows as runs of samples.
//
// Floats are multiplied and added only through fmaf, in one order. That leaves the compilers
// nothing to fuse or reorder, so both backends round to the same integers.
#pragma once

#include <math.h>

#include <type_traits>

#include "element_types.h"

template <class Visit>
INLINE void with_sample_type(int type, const Visit& visit) {
    with_type<uint8_t, uint16_t, float>(type, visit);
}

// Calls visit(channels), which tells its value by its type.
template <class Visit>
INLINE void with_channels(int channels, const Visit& visit) {
    if (channels == 1) visit(std::integral_constant<int, 1>());
    else if (channels == 2) visit(std::integral_constant<int, 2>());
    else if (channels == 3) visit(std::integral_constant<int, 3>());
    else visit(std::integral_constant<int, 4>());
}

// Calls visit(T(), channels).
template <class Visit>
INLINE void with_pixel_type(const Tensor& t, const Visit& visit) {
    with_sample_type(t.type, [&](auto zero) {
        with_channels(t.channels, [&](auto channels) { visit(zero, channels); });
    });
}

// As in NumPy, these pass NaN on. With ||, loops over them would keep their branches.
template <class T>
INLINE T maximum(T a, T b) {
    const T larger = greater(a, b);
    return a != a ? a : larger;
}
template <class T>
INLINE T minimum(T a, T b) {
    const T smaller = lesser(a, b);
    return a != a ? a : smaller;
}

#if __CUDA_ARCH__ >= 800  // which does so in one instruction
INLINE float maximum(float a, float b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
INLINE float minimum(float a, float b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#endif

template <class To, class From>
INLINE To same_bits(const From& x) {
    static_assert(sizeof(To) == sizeof(From));
    To result;
    memcpy(&result, &x, sizeof x);
    return result;
}

// Rounds to the nearest integer, halves to even, and saturates. NaN gives zero.
template <class T>
INLINE T to_sample(float x) {
    if constexpr (IS_FLOAT<T>) {
        return x;
    } else {
#ifdef __CUDA_ARCH__
        uint32_t rounded;
        if constexpr (sizeof(T) == 1) asm("cvt.rni.sat.u8.f32 %0, %1;" : "=r"(rounded) : "f"(x));
        else rounded = lesser(__float2uint_rn(x), 65535u);
#else
        // Past 2^23 a float has no fraction, so the sum's low bits are the rounded value. They are
        // clamped as integers, since GCC vectorises a clamp of floats with five times the work.
        const int zero = same_bits<int>(0x1p23f), bits = same_bits<int>(x + 0x1p23f) & -(x == x);
        const int rounded = clamp(bits, zero, zero + T(-1));
#endif
        return rounded;
    }
}

// A GPU converts integers at an eighth of the rate at which it multiplies, so it reads their bits
// as the subnormal float x / 2^149, which is exact. To make up for that, weights are multiplied by
// WEIGHT_GAIN and sums by SUM_GAIN.
#ifdef __CUDACC__
template <class T>
constexpr float WEIGHT_GAIN = IS_FLOAT<T> ? 1 : 0x1p120f;
#else
template <class T>
constexpr float WEIGHT_GAIN = IS_FLOAT<T> ? 1 : 0x1p-29f;
#endif
template <class T>
constexpr float SUM_GAIN = IS_FLOAT<T> ? 1 : 0x1p29f;

template <class T>
INLINE float to_weigh(T x) {
#ifdef __CUDACC__
    if constexpr (!IS_FLOAT<T>) return same_bits<float>(uint32_t(x));
#endif
    return x;
}

template <class T>
INLINE float add_weighed(float sum, float weight, T x) {
    return fmaf(weight, to_weigh(x), sum);
}

// A sample with no weight is left out, so that it cannot pass on NaN or infinity.
template <class T>
INLINE bool counts(float weight) {
    return !IS_FLOAT<T> || weight != 0;
}

// Consecutive samples that move in loads or stores as wide as their size allows, up to 16 bytes.
template <class T, int COUNT>
struct alignas((COUNT * sizeof(T) | 16) & -(COUNT * sizeof(T) | 16)) Samples {
    T at[COUNT];
};

#ifdef __CUDACC__
// Says that it is global memory, which the compiler cannot always see.
template <class T>
INLINE T* as_global(T* address) {
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(address));
#endif
    return address;
}

// Left as samples, a run would be moved in parts.
template <class T, int COUNT>
using Words = Samples<uint32_t, COUNT * sizeof(T) / 4>;

// Sample i of some loaded words, under the top bits of `fill`, in one instruction.
template <class T, class Loaded>
INLINE uint32_t unpack_bits(const Loaded& loaded, int i, uint32_t fill) {
    const uint32_t word =
        same_bits<Samples<uint32_t, sizeof loaded / 4>>(loaded).at[i * sizeof(T) / 4];
    if constexpr (sizeof(T) == 1) return __byte_perm(word, fill, 0x7650 + i % 4);
    else if constexpr (sizeof(T) == 2) return __byte_perm(word, fill, i % 2 ? 0x7632 : 0x7610);
    else return word;
}

template <class T, class Loaded>
INLINE T unpack(const Loaded& loaded, int i) {
    if constexpr (IS_FLOAT<T>) return same_bits<float>(unpack_bits<T>(loaded, i, 0));
    else return unpack_bits<T>(loaded, i, 0);
}

// Set into the low bits of 2^23, an integer needs no slow conversion.
template <class T, class Loaded>
INLINE float unpack_float(const Loaded& loaded, int i) {
    const float bits = same_bits<float>(unpack_bits<T>(loaded, i, same_bits<uint32_t>(0x1p23f)));
    return IS_FLOAT<T> ? bits : bits - 0x1p23f;
}

template <class T, int COUNT>
INLINE Words<T, COUNT> pack(const Samples<T, COUNT>& run) {
    return same_bits<Words<T, COUNT>>(run);
}

// The compiler makes one instruction of rounding and packing two bytes.
template <class T, int COUNT>
INLINE Words<T, COUNT> round_and_pack(const float (&x)[COUNT]) {
#if __CUDA_ARCH__ >= 750
    if constexpr (sizeof(T) == 1) {
        Words<T, COUNT> words = {};
#pragma unroll
        for (int i = COUNT - 2; i >= 0; i -= 2)
            asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;"
                : "+r"(words.at[i / 4])
                : "r"(__float2int_rn(x[i + 1])), "r"(__float2int_rn(x[i])));
        return words;
    } else
#endif
    {
        Samples<T, COUNT> run;
#pragma unroll
        for (int i = 0; i < COUNT; ++i) run.at[i] = to_sample<T>(x[i]);
        return pack(run);
    }
}

template <int COUNT>
INLINE void store_words(void* to, const Samples<uint32_t, COUNT>& words) {
    *static_cast<Samples<uint32_t, COUNT>*>(to) = words;
}
#endif

// Some pixels of an image.
struct Region {
    int left, top, width, height;
};

INLINE int row_samples(const Tensor& t) { return int(t.width) * int(t.channels); }

INLINE uint8_t* row_start(const Tensor& t, int64_t n, int64_t y) {
    return element<uint8_t>(t, n, y, 0, 0);
}

template <class T>
INLINE bool has_packed_rows(const Tensor& t) {
    return t.column_stride == t.channels * int64_t(sizeof(T)) &&
           (t.channels == 1 || t.channel_stride == sizeof(T));
}

INLINE bool has_aligned_rows(const Tensor& t, int bytes) {
    return (uintptr_t(t.data) | t.image_stride | t.row_stride) % bytes == 0;
}

// Sample i of a row is this channel of this pixel. There are at most four channels.
struct SamplePlace {
    uint32_t x, channel;
};

INLINE SamplePlace place_of(uint32_t i, uint32_t channels) {
    const uint32_t x = channels == 3 ? i / 3 : i >> channels / 2;
    return {x, i - x * channels};
}

INLINE int64_t offset_of(const Tensor& t, SamplePlace place) {
    return place.x * t.column_stride + place.channel * t.channel_stride;
}

template <class T>
INLINE T& sample_at(const Tensor& t, uint8_t* row, uint32_t i) {
    return *reinterpret_cast<T*>(row + offset_of(t, place_of(i, t.channels)));
}

// Where the centre of target pixel i lies among the source's, which are `step` times as many.
INLINE double source_position(int i, double step, double origin = -0.5) {
    return fma(i + 0.5, step, origin);
}
