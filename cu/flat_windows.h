// The antialiasing filter for wide windows that are only a few rows high, where adding along the
// row is most of the work. It filters the rows first, which leaves little to filter down.
//
// Each segment of a row is one piece of triangle_pieces.h. Its runs of pixels are dealt in turn to
// the lanes of a team, and a tree combines the lanes.
#pragma once

#include "pixel_runs.h"
#include "pool.h"
#include "triangle_pieces.h"

constexpr int FLAT_THREADS = 256;
constexpr int FLAT_LINES = 3072;  // of its segments and rows, that a thread block has room for
constexpr int FLAT_COLUMNS = 4;   // samples of a row, for each thread that filters down

// Filters rows. The target has the source's height, and the source's type or floats.
struct FlatRows {
    Tensor source;
    Tensor target;
    FilterAxis x;
    uint32_t lanes;      // of a team: a power of two, up to a warp
    uint32_t team_rows;  // that a team takes, in one segment
};

// Filters floats down their columns, to any type. Both tensors have packed rows.
struct FlatColumns {
    Tensor source;
    Tensor target;
    FilterAxis y;
};

// A piece's totals for each Side of N lines. A line is one channel of one row.
template <int N>
struct SideTotals {
    float sides[2][N];

    // Pixel k of the piece.
    INLINE void add_floats(const TrianglePiece& piece, int k, const float* samples) {
        for (const Side side : {RISING, FALLING})
            if (const float weight = piece.weight(side, k); counts<float>(weight))
                ACROSS_RUN for (int i = 0; i < N; ++i)
                    sides[side][i] = fmaf(weight, samples[i], sides[side][i]);
    }

    // The weights change evenly, so a run of integers from pixel k needs only two exact sums: of
    // its samples, and of each times its place in the run.
    INLINE void add_integers(const TrianglePiece& piece, int k, const int* sums,
                             const int* moments) {
        for (const Side side : {RISING, FALLING}) {
            const float weight = piece.weight(side, k);
            const float slope = side == RISING ? piece.slope[side] : -piece.slope[side];
            ACROSS_RUN for (int i = 0; i < N; ++i)
                sides[side][i] = fmaf(weight, sums[i], fmaf(slope, moments[i], sides[side][i]));
        }
    }
};

// A window's rising side is in the segment before its falling side.
template <class T, int N>
INLINE void finish_window(int type, uint8_t* at, const SideTotals<N>& before,
                          const SideTotals<N>& after, int line) {
    const float total = before.sides[RISING][line] + after.sides[FALLING][line];
    if (type == TYPE_OF<T>) *reinterpret_cast<T*>(at) = to_sample<T>(total);
    else *reinterpret_cast<float*>(at) = total;
}

// Samples `first`, `first + step` and so on, of one row.
template <class T, int COUNT>
INLINE void filter_down(const FlatColumns& job, int64_t image, int y,
                        const Triangles<float>::Window& window, int first, int step) {
    const int last = row_samples(job.target) - 1;
    float totals[COUNT] = {};
#pragma unroll 4
    for (int k = 0; k < window.count; ++k) {
        const float weight = Triangles<float>::weight(job.y, window, k);
        const float* const row = element<float>(job.source, image, window.first + k, 0, 0);
        for (int i = 0; i < COUNT; ++i)
            totals[i] = fmaf(weight, row[lesser(first + i * step, last)], totals[i]);
    }
    T* const to = element<T>(job.target, image, y, 0, 0);
    for (int i = 0; i < COUNT; ++i)
        if (first + i * step <= last) to[first + i * step] = to_sample<T>(totals[i]);
}
