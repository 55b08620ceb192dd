// Sums of squared differences, for MSE and PSNR. Integers are summed exactly, floats as doubles.
//
// The stages leave partial sums for Python to add. That needs no atomics, so a float result is
// the same on every run.
#pragma once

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

// The fast stage: all the error of two tensors whose rows are packed, a piece of a row at a time.

constexpr int ERROR_PIECE_BYTES = 2048;

struct TotalError {
    Tensor a;
    Tensor b;
    uint8_t* sums;  // an ErrorSum for each part
    uint32_t parts;
    uint32_t pieces;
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

// The general stage: any strides, a mask, luma, and a sum for each cell of a grid over the image.

struct CellErrors {
    Tensor a;
    Tensor b;
    Tensor mask;       // of the same shape; with no data, every sample counts
    uint8_t* sums;     // ErrorSum[images][cell rows][cell columns][planes]
    uint32_t* counts;  // the samples in each sum
    int32_t cell_height;
    int32_t cell_width;  // a power of two, up to a warp
    int32_t cell_rows;
    int32_t cell_columns;
    int32_t planes;  // 1, or one for each channel
    int32_t luma;
};

// 8-bit pixels get the codec's luma. Deeper ones get the BT.601 weights that it approximates.
template <class T> INLINE T luma_at(const uint8_t* pixel, int64_t stride) {
    const T r = *(const T*)pixel, g = *(const T*)(pixel + stride);
    const T b = *(const T*)(pixel + 2 * stride);
    if constexpr (sizeof(T) == 1) return luma(r, g, b);
    else if constexpr (IS_FLOAT<T>) return T(0.299) * r + T(0.587) * g + T(0.114) * b;
    else return (299 * r + 587 * g + 114 * b + 500 + 1000 * 32768) / 1000 - 32768;  // floors
}

template <class T> struct CellError {
    ErrorSum<T> sum;
    uint32_t count;
};

// Adds one column of a cell to its total.
template <class T>
INLINE void add_column(const CellErrors& p, int64_t n, int64_t top, int64_t x, int plane,
                       CellError<T>& total) {
    const int rows = lesser<int64_t>(p.cell_height, p.a.height - top);
    const int channels = p.luma || p.planes > 1 ? 1 : p.a.channels;
    for (int c = plane; c < plane + channels; ++c) {
        const uint8_t* a = element<uint8_t>(p.a, n, top, x, c);
        const uint8_t* b = element<uint8_t>(p.b, n, top, x, c);
        const uint8_t* mask = p.mask.data ? element<uint8_t>(p.mask, n, top, x, c) : nullptr;
#pragma unroll 4
        for (int y = 0; y < rows; ++y, a += p.a.row_stride, b += p.b.row_stride) {
            const auto error = p.luma ? squared_error(luma_at<T>(a, p.a.channel_stride),
                                                      luma_at<T>(b, p.b.channel_stride))
                                      : squared_error(*(const T*)a, *(const T*)b);
            const bool counted = !mask || mask[y * p.mask.row_stride];
            total.sum += counted ? error : 0;
            total.count += counted;
        }
    }
}

template <class T>
INLINE void store_cell(const CellErrors& p, int64_t n, int64_t row, int64_t column, int plane,
                       const CellError<T>& total) {
    const int64_t index = ((n * p.cell_rows + row) * p.cell_columns + column) * p.planes + plane;
    reinterpret_cast<ErrorSum<T>*>(p.sums)[index] = total.sum;
    p.counts[index] = total.count;
}

constexpr int CELL_ERROR_THREADS = 128;
constexpr int TOTAL_ERROR_THREADS = 256;
