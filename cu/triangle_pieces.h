// The antialiasing filter for large ratios, whose few windows would leave most of a GPU idle.
//
// The target's pixel centres cut each axis into segments, and each segment is cut into pieces. A
// piece lies under the rising side of one window and the falling side of another, on both axes. So
// it is read once, and leaves four totals for pieces.h to add.
//
// In a FilterAxis here, `radius` is a segment's length, `step` is a piece's, `cell` is their ratio,
// and `target_length` counts the pieces. The FilterJob's target takes the totals.
#pragma once

#include <initializer_list>

#include "separable.h"

constexpr int TRIANGLE_PIECE_THREADS = 64;
constexpr int TRIANGLE_PIECE_RESIDENT = 11;

// Piece i is this part of this segment. The source starts half way along segment 0.
struct PiecePlace {
    int segment, part;

    INLINE PiecePlace(const FilterAxis& axis, uint32_t i)
        : segment((i + axis.cell / 2) / axis.cell), part(i + axis.cell / 2 - segment * axis.cell) {}
};

INLINE double window_centre(const FilterAxis& axis, int i) {
    return source_position(i, axis.radius, axis.origin);
}

INLINE int piece_start(const FilterAxis& axis, int i) {
    const PiecePlace place(axis, i);
    return pixel_after(axis,
                       fma(double(place.part), axis.step, window_centre(axis, place.segment - 1)));
}

// What makes the weights of window i add up to the gain, if each is its distance from an end.
INLINE float window_scale(const FilterAxis& axis, int i, float gain) {
    const double left = window_centre(axis, i - 1), right = window_centre(axis, i + 1);
    const int first = pixel_after(axis, left), end = pixel_after(axis, right);
    const int middle = pixel_after(axis, window_centre(axis, i));
    const double rising = middle - first, falling = end - middle;  // how many weights
    const double rising_mean = fma(0.5, rising - 1, first - left);
    const double falling_mean = fma(0.5, falling + 1, right - end);
    const float sum = fma(rising, rising_mean, falling * falling_mean);
    return gain / sum;
}

enum Side { RISING, FALLING };

struct TrianglePiece {
    int first, count;
    int slots[2];              // where each side's total goes, unless that is outside the target
    float least[2], slope[2];  // of each side's weights

    INLINE TrianglePiece(const FilterAxis& axis, int i, float gain)
        : first(piece_start(axis, i)), count(piece_start(axis, i + 1) - first) {
        const int segment = PiecePlace(axis, i).segment;
        slots[RISING] = i + segment * axis.cell, slots[FALLING] = slots[RISING] - axis.cell;
        slope[RISING] = window_scale(axis, segment, gain);
        slope[FALLING] = window_scale(axis, segment - 1, gain);
        least[RISING] = float(first - window_centre(axis, segment - 1)) * slope[RISING];
        least[FALLING] = float(window_centre(axis, segment) - (first + count - 1)) * slope[FALLING];
    }

    INLINE float weight(Side side, float k) const {
        return fmaf(side == RISING ? k : float(count - 1) - k, slope[side], least[side]);
    }
};

// Weighs a piece's sums of columns, which at(k) gives, and stores both totals in a row of them.
template <class T, class At>
INLINE void finish_piece(const FilterJob& job, const TrianglePiece& piece, int64_t image, int row,
                         int channel, const At& at) {
    if (uint32_t(row) >= job.target.height) return;
    float totals[2] = {}, position = 0;
#pragma unroll 4
    for (int k = 0; k < piece.count; ++k, ++position)
        for (const Side side : {RISING, FALLING})
            totals[side] = add_counted<T>(totals[side], piece.weight(side, position), at(k));
    for (const Side side : {RISING, FALLING})
        if (uint32_t(piece.slots[side]) < job.target.width)
            *element<float>(job.target, image, row, piece.slots[side], channel) = totals[side];
}
