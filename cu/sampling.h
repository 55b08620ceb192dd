// Chroma sampling: a box filter down and a triangle filter up.
#pragma once

#include "common.h"

// The mean of a cell of h x v samples (1x1, 2x1 or 2x2) that sum to `sum`. The rounding alternates
// with the output's column, so that it adds no bias to the picture.
INLINE int downsample(int sum, int h, int v, int column) {
    return h == 1 ? sum : v == 1 ? (sum + (column & 1)) >> 1 : (sum + 1 + (column & 1)) >> 2;
}

// A doubled sample is three parts the nearer source sample and one part the farther.
INLINE int triangle(int near, int far) { return 3 * near + far; }

// The farther source sample of output sample i, on an axis of `length` source samples.
INLINE int farther(int i, int length) { return clamp(i / 2 + (i & 1 ? 1 : -1), 0, length - 1); }

// The sample at (x, y), from the vertical triangles of its nearer and farther source columns. On
// an axis that is not filtered, far is near. The rounding alternates, as above.
INLINE int upsample(int near, int far, bool filter_x, bool filter_y, int x, int y) {
    const int bias = filter_x && filter_y ? 8 - (x & 1) : 4 + 4 * ((filter_x ? x : y) & 1);
    return (triangle(near, far) + bias) >> 4;
}
