// What the image operations share: their element types, rounding, and rows as runs of samples.
//
// Floats are multiplied and added only through fmaf, in one order. That leaves the compilers
// nothing to fuse or reorder, so both backends round to the same integers.
#pragma once

#include <math.h>

#include "element_types.h"

template <class Visit> INLINE void with_sample_type(int type, const Visit& visit) {
    with_type<uint8_t, uint16_t, float>(type, visit);
}

template <class To, class From> INLINE To same_bits(const From& x) {
    static_assert(sizeof(To) == sizeof(From));
    To result;
    memcpy(&result, &x, sizeof x);
    return result;
}

// Rounds to the nearest integer, halves to even, and saturates. NaN gives zero.
template <class T> INLINE T to_sample(float x) {
    if constexpr (IS_FLOAT<T>) {
        return x;
    } else {
#ifdef __CUDA_ARCH__
        uint32_t rounded;
        if constexpr (sizeof(T) == 1) asm("cvt.rni.sat.u8.f32 %0, %1;" : "=r"(rounded) : "f"(x));
        else rounded = lesser(__float2uint_rn(x), 65535u);
#else
        // Past 2^23 a float has no fraction, so the sum's low bits are the rounded value.
        const auto rounded = same_bits<uint32_t>(clamp(x, 0.0f, float(T(-1))) + 0x1p23f);
#endif
        return rounded;
    }
}

// sum + weight * x, in units of WEIGHED_UNIT. A GPU converts integers at an eighth of the rate at
// which it multiplies, so it reads their bits as the subnormal float x / 2^149, which is exact.
template <class T> constexpr float WEIGHED_UNIT = IS_FLOAT<T> ? 1 : 0x1p29f;

template <class T> INLINE float add_weighed(float sum, float weight, T x) {
#ifdef __CUDACC__
    if constexpr (!IS_FLOAT<T>) return fmaf(weight * 0x1p120f, same_bits<float>(uint32_t(x)), sum);
#endif
    return fmaf(weight * (1 / WEIGHED_UNIT<T>), x, sum);
}

// Consecutive samples that move in one load or store.
template <class T, int COUNT> struct alignas(COUNT * sizeof(T)) Samples {
    T at[COUNT];
};

#ifdef __CUDACC__
// Sample i of some loaded words, in one instruction.
template <class T, class Words> INLINE T unpack(const Words& loaded, int i) {
    uint32_t words[sizeof(Words) / 4];
    memcpy(words, &loaded, sizeof words);
    if constexpr (sizeof(T) == 1) return __byte_perm(words[i / 4], 0, 0x4440 + i % 4);
    else if constexpr (sizeof(T) == 2) return words[i / 2] >> i % 2 * 16;
    else return same_bits<float>(words[i]);
}
#endif

INLINE int row_samples(const Tensor& t) { return int(t.width) * int(t.channels); }

INLINE uint8_t* row_start(const Tensor& t, int64_t n, int64_t y) {
    return element<uint8_t>(t, n, y, 0, 0);
}

template <class T> INLINE bool has_packed_rows(const Tensor& t) {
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

template <class T> INLINE T& sample_at(const Tensor& t, uint8_t* row, uint32_t i) {
    return *reinterpret_cast<T*>(row + offset_of(t, place_of(i, t.channels)));
}

// Where the centre of target pixel i lies among the source's, which are `step` times as many.
INLINE double source_position(int i, double step) { return fma(i + 0.5, step, -0.5); }
