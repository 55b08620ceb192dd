// Colour conversion (JFIF), with 16 fraction bits.
#pragma once

#include "fixed_point.h"

constexpr int MID_GREY = 128;

INLINE int to_sample(Level x) { return clamp<Level>(x, 0, 255); }

constexpr int LUMA_RED = 19595, LUMA_GREEN = 38470, LUMA_BLUE = 7471;

INLINE int luma(int r, int g, int b) {
    return weigh<FIXED_HALF, LUMA_RED, LUMA_GREEN, LUMA_BLUE>(r, g, b);
}

// Chroma rounds halves down, which keeps it below 256.
constexpr int CHROMA_OFFSET = MID_GREY * FIXED_ONE + FIXED_HALF - 1;

INLINE int blue_chroma(int r, int g, int b) {
    return weigh<CHROMA_OFFSET, -11059, -21709, 32768>(r, g, b);
}

INLINE int red_chroma(int r, int g, int b) {
    return weigh<CHROMA_OFFSET, 32768, -27439, -5329>(r, g, b);
}

INLINE void rgb_to_ycbcr(int& first, int& second, int& third) {
    const int r = first, g = second, b = third;
    first = luma(r, g, b), second = blue_chroma(r, g, b), third = red_chroma(r, g, b);
}

INLINE void ycbcr_to_rgb(int& first, int& second, int& third) {
    const int y = first, cb = second - MID_GREY, cr = third - MID_GREY;
    first = to_sample(y + weigh<FIXED_HALF, 91881>(cr));
    second = to_sample(y + weigh<FIXED_HALF, -22554, -46802>(cb, cr));
    third = to_sample(y + weigh<FIXED_HALF, 116130>(cb));
}
