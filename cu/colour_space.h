// The colour spaces of files and pictures, and the ways between them, as Pillow takes them.
#pragma once

#include "colour.h"

// Files hold CMYK inverted, and YCCK is that with its first three components as YCbCr.
enum ColourSpace { GREY, YCBCR, RGB, CMYK, INVERTED_CMYK, YCCK };

INLINE int channel_count(int space) { return space == GREY ? 1 : space < CMYK ? 3 : 4; }

INLINE int under_black(int ink, int black) {
    const int product = ink * (255 - black) + 128;
    return 255 - black - ((product + (product >> 8)) >> 8);
}

INLINE void convert(int from, int to, int& a, int& b, int& c, int& d) {
    if (from == to || (from == YCBCR && to == GREY)) return;
    if (from == CMYK || from == INVERTED_CMYK) a = 255 - a, b = 255 - b, c = 255 - c;
    if (from == YCBCR || from == YCCK) ycbcr_to_rgb(a, b, c);
    if (from >= CMYK) {
        d = 255 - d;
        if (to >= CMYK) return;
        a = under_black(a, d), b = under_black(b, d), c = under_black(c, d);
    }
    if (from == GREY) b = c = a;
    if (to == GREY) a = luma(a, b, c);
    if (to == YCBCR) rgb_to_ycbcr(a, b, c);
    if (to == CMYK && from == GREY) d = 255 - a, a = b = c = 0;
    else if (to == CMYK) a = 255 - a, b = 255 - b, c = 255 - c, d = 0;
}
