// The squared error of images with any strides, under a mask or on luma: for each channel of each
// image, and for each 8x8 block if a map is wanted.
#pragma once

#include "samples.h"
#include "squared_error.h"

constexpr int ERROR_BLOCK = 8;  // pixels on each side
constexpr int ERROR_PART_THREADS = 128;

struct ErrorParts {
    Tensor a;
    Tensor b;
    Tensor mask;       // with no data, every pixel counts
    uint8_t* sums;     // ErrorSum[planes][images][parts], where a plane is a channel or luma
    uint64_t* counts;  // [images][parts], of pixels
    double* map;       // [images][block rows][block columns], or null
    double peak;       // in decibels, for a map of PSNR; NaN for one of MSE
    Parts parts;       // whose wholes are the images
    int32_t luma;
};

// One copy serves every pass, since a logarithm is a lot of code.
OUT_OF_LINE double block_value(double sum, double samples, double peak) {
    return peak == peak ? peak - 10 * log10(sum / samples) : sum / samples;
}

// With its sign bit flipped, int16 is uint16 plus a constant, which changes no error.
template <class T, class Bits>
INLINE Bits as_unsigned(const ErrorParts& p, Bits samples) {
    if constexpr (sizeof(T) == 2) return samples ^ (p.a.type == INT16 ? Bits(0x80008000) : 0);
    else return samples;
}

// A pass over the pixels reads CHANNELS from `first` on, and gives PLANES sums.
template <class T, int C, bool LUMA = false>
struct ErrorPass {
    using Sample = T;
    static constexpr int CHANNELS = C, PLANES = LUMA ? 1 : C;
    static constexpr bool IS_LUMA = LUMA;

    int64_t first;

    // Adds to a block's entry in the map, which the last pass finishes.
    INLINE void map_block(const ErrorParts& p, int64_t image, int64_t top, int64_t left,
                          ErrorSum<T> sum, int pixels) const {
        const int64_t row = image * ceil_div(p.a.height, ERROR_BLOCK) + top / ERROR_BLOCK;
        double& entry = p.map[row * ceil_div(p.a.width, ERROR_BLOCK) + left / ERROR_BLOCK];
        const double total = first ? entry + sum : sum;
        const double samples = pixels * (LUMA ? 1 : p.a.channels);
        entry = first + C < p.a.channels ? total : block_value(total, samples, p.peak);
    }

    INLINE ErrorSum<T>* sums(const ErrorParts& p, int plane) const {
        return reinterpret_cast<ErrorSum<T>*>(p.sums) + (first + plane) * p.a.images * p.parts.each;
    }
};

// Calls visit(pass) until every channel is read.
template <class Visit>
INLINE void for_each_pass(const ErrorParts& p, const Visit& visit) {
    const int type = p.a.type == INT16 ? UINT16 : p.a.type;
    with_type<uint8_t, uint16_t, float, double>(type, [&](auto zero) INLINE_LAMBDA {
        using T = decltype(zero);
        if (p.luma) visit(ErrorPass<T, 3, true>());
        else if (p.a.channels == 3) visit(ErrorPass<T, 3>());
        else if (p.a.channels == 4) visit(ErrorPass<T, 4>());
        else
            for (int64_t c = 0; c < p.a.channels; ++c) visit(ErrorPass<T, 1>{c});
    });
}
