// Colour conversion (JFIF), with 16 fraction bits.
#pragma once

#include "common.h"

constexpr int MID_GREY = 128;

INLINE int to_sample(int x) { return clamp(x, 0, 255); }

constexpr int LUMA_RED = 19595, LUMA_GREEN = 38470, LUMA_BLUE = 7471;

INLINE int luma(int r, int g, int b) {
    return descale(LUMA_RED * r + LUMA_GREEN * g + LUMA_BLUE * b, 16);
}

// Chroma rounds halves down, which keeps it below 256.
INLINE int blue_chroma(int r, int g, int b) {
    return (-11059 * r - 21709 * g + 32768 * b + (MID_GREY << 16) + 32767) >> 16;
}

INLINE int red_chroma(int r, int g, int b) {
    return (32768 * r - 27439 * g - 5329 * b + (MID_GREY << 16) + 32767) >> 16;
}

INLINE void rgb_to_ycbcr(int& first, int& second, int& third) {
    const int r = first, g = second, b = third;
    first = luma(r, g, b), second = blue_chroma(r, g, b), third = red_chroma(r, g, b);
}

INLINE void ycbcr_to_rgb(int& first, int& second, int& third) {
    const int y = first, cb = second - MID_GREY, cr = third - MID_GREY;
    first = to_sample(y + descale(91881 * cr, 16));
    second = to_sample(y + descale(-22554 * cb - 46802 * cr, 16));
    third = to_sample(y + descale(116130 * cb, 16));
}
