// Sums of squared differences, for MSE and PSNR. Integers are summed exactly, floats as doubles.
//
// The stages leave partial sums for Python to add. That needs no atomics, so a float result is
// the same on every run.
#pragma once

#include <math.h>

#include <type_traits>

#include "colour.h"
#include "element_types.h"

template <class T> using ErrorSum = std::conditional_t<IS_FLOAT<T>, double, uint64_t>;

template <class Visit> INLINE void with_measured_type(int type, const Visit& visit) {
    with_type<uint8_t, uint16_t, int16_t, float, double>(type, visit);
}

template <class T> INLINE auto squared_error(T a, T b) {
    if constexpr (IS_FLOAT<T>) {
        const double difference = double(a) - double(b);
        return difference * difference;
    } else {
        const uint32_t difference = a - b;  // a negative one wraps, and squares to the same
        return difference * difference;
    }
}

// 8-bit pixels get the codec's luma. Deeper ones get the BT.601 weights that it approximates, which
// floats apply in one order on both backends.
template <class T> INLINE T luma_of(T r, T g, T b) {
    if constexpr (sizeof(T) == 1) return luma(r, g, b);
    else if constexpr (IS_FLOAT<T>) return fma(T(0.299), r, fma(T(0.587), g, T(0.114) * b));
    else return (299 * r + 587 * g + 114 * b + 500 + 1000 * 32768) / 1000 - 32768;  // floors
}

#ifdef __CUDACC__
// Adds the errors of four pairs of bytes to `sum`, where `counted` is 255.
INLINE uint32_t add_four_errors(uint32_t sum, uint32_t a, uint32_t b, uint32_t counted = ~0u) {
    const uint32_t differences = __vabsdiffu4(a, b) & counted;
    return __dp4a(differences, differences, sum);
}
#endif

// A whole is an image, or all of a batch. It has a sum for each of its parts.
struct Parts {
    uint32_t wholes;
    uint32_t each;
    uint32_t team_bits;  // a GPU gives each part 2^team_bits warps
};

// The fast stage: the error of two tensors whose rows are packed, a piece of a row at a time.

constexpr int ERROR_PIECE_BYTES = 2048;
constexpr int TOTAL_ERROR_THREADS = 256;

struct TotalError {
    Tensor a;
    Tensor b;
    uint8_t* sums;  // ErrorSum[wholes][parts]
    Parts parts;
    uint32_t pieces;  // of each whole
    uint32_t pieces_in_row;
};

template <class T> struct ErrorPiece {
    const T *a, *b;
    int count;
};

template <class T> INLINE ErrorPiece<T> error_piece(const TotalError& p, uint32_t index) {
    constexpr int64_t FULL = ERROR_PIECE_BYTES / sizeof(T);
    const int64_t start = peel(index, p.pieces_in_row) * FULL, y = peel(index, p.a.height);
    return {element<T>(p.a, index, y, 0, 0) + start, element<T>(p.b, index, y, 0, 0) + start,
            int(lesser(FULL, p.a.width * p.a.channels - start))};
}
