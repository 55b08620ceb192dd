// Bilinear interpolation: along the two nearest source rows first, and then between them.
// When enlarging, several target rows share the first step.
#pragma once

#include "strips.h"

struct Bilinear {
    Tensor source;
    Tensor target;  // packed
    double step_x;  // the source's size over the target's
    double step_y;
    float gain;  // multiplies every value
    Strips strips;
};

// The two source pixels around a target pixel, on one axis.
struct alignas(16) Neighbours {
    int first, second;
    float first_weight, second_weight;
};

INLINE Neighbours neighbours(int i, double step, int length, float gain) {
    const double position = source_position(i, step);
    const int first = position;  // above -1, so this is at least 0
    const float fraction = greater(float(position - first), 0.0f);
    return {first, lesser(first + 1, length - 1), (1 - fraction) * gain, fraction * gain};
}

template <class T>
INLINE Neighbours row_neighbours(const Bilinear& p, int y) {
    return neighbours(y, p.step_y, p.source.height, p.gain * SUM_GAIN<T>);
}

// The same for one sample of a row, in the source's first row.
struct SampleNeighbours {
    const uint8_t *first, *second;
    float first_weight, second_weight;
};

template <class T>
INLINE SampleNeighbours sample_neighbours(const Bilinear& p, int i) {
    const SamplePlace place = place_of(i, p.source.channels);
    const Neighbours n = neighbours(place.x, p.step_x, p.source.width, WEIGHT_GAIN<T>);
    return {element<uint8_t>(p.source, 0, 0, n.first, place.channel),
            element<uint8_t>(p.source, 0, 0, n.second, place.channel), n.first_weight,
            n.second_weight};
}

// `row` is the offset in bytes from the source's first row.
template <class T>
INLINE float along_row(int64_t row, const SampleNeighbours& n) {
    const float sum = add_weighed(0, n.first_weight, *reinterpret_cast<const T*>(n.first + row));
    return add_weighed(sum, n.second_weight, *reinterpret_cast<const T*>(n.second + row));
}

INLINE float between_rows(float upper, float lower, const Neighbours& n) {
    return fmaf(n.second_weight, lower, n.first_weight * upper);
}
