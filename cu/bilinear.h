// Bilinear interpolation: along the two nearest source rows first, and then between them.
// When enlarging, several target rows share the first step.
#pragma once

#include "strips.h"

constexpr int BILINEAR_PATCH_BYTES = 18432;  // of the source, that a GPU holds for each strip

struct Bilinear {
    Tensor source;
    Tensor target;  // packed
    double step_x;  // the source's size over the target's
    double step_y;
    Strips strips;
    int32_t pitch;    // of a patch's rows: a multiple of 16 bytes
    int32_t pixel;    // the bytes that one takes in a patch: 1 to 4 samples
    int32_t is_wide;  // whether rows are copied in aligned words, gaps and all
    double gain;      // multiplies every value
};

// The two source pixels around a target pixel, on one axis.
struct alignas(16) Neighbours {
    int first, second;
    float first_weight, second_weight;
};

INLINE Neighbours neighbours(int i, double step, int length, float gain) {
    const double position = source_position(i, step);
    const int first = position;  // above -1, so this is at least 0
    const float fraction = first + 1 < length ? greater(float(position - first), 0.0f) : 0;
    return {first, lesser(first + 1, length - 1), (1 - fraction) * gain, fraction * gain};
}

template <class T>
INLINE Neighbours row_neighbours(const Bilinear& p, int y) {
    return neighbours(y, p.step_y, p.source.height, float(p.gain) * SUM_GAIN<T>);
}

template <class T>
INLINE Neighbours column_neighbours(const Bilinear& p, int x) {
    return neighbours(x, p.step_x, p.source.width, WEIGHT_GAIN<T>);
}

template <class T>
INLINE float along_row(T first, T second, float first_weight, float second_weight) {
    const float sum = add_weighed(0, first_weight, first);
    return add_weighed(sum, second_weight, counts<T>(second_weight) ? second : T(0));
}

template <class T>
INLINE float between_rows(float upper, float lower, const Neighbours& n) {
    return fmaf(n.second_weight, counts<T>(n.second_weight) ? lower : 0, n.first_weight * upper);
}
