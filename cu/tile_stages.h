// The toolkit's stages around the DCT. Each makes one tile of its target, or a row of one.
//
// The arithmetic is the codec's own, from colour.h, quantise.h and sampling.h.
#pragma once

#include <math.h>

#include "colour.h"
#include "quantise.h"
#include "sampling.h"
#include "tiles.h"

// Past the edge of the source's plane, its last row and column repeat.
template <class T, int N = 8>
INLINE Run<T, N> read_row(const TileJob& p, const Tile& tile, int y, int channel = 0) {
    const TileLayout& from = p.grid.from;
    const int64_t row = lesser<int64_t>(y, from.height - 1 - tile.top);
    return Run<T, N>::read(tile.from + offset_of(from, row) + channel * from.channel_stride,
                           from.column_stride, from.width - tile.left);
}

// Past the edge of the target's plane, nothing is written.
template <class T, int N>
INLINE void write_row(const TileJob& p, const Tile& tile, int y, const Run<T, N>& row) {
    const TileLayout& to = p.grid.to;
    if (tile.top + y >= to.height) return;
    row.write(tile.to + offset_of(to, y), to.column_stride, to.width - tile.left);
}

template <class T> INLINE bool is_packed(const TileLayout& tiles) {
    return tiles.column_stride == sizeof(T) && tiles.row_stride == 8 * sizeof(T);
}

template <class T> struct CopyRow {
    static INLINE void run(const TileJob& p, const Tile& tile, int y) {
        write_row(p, tile, y, read_row<T>(p, tile, y));
    }
};

// The table says where in the source's tile each sample comes from.
template <class T> struct ReorderRow {
    static INLINE void run(const TileJob& p, const Tile& tile, int y) {
        Run<T> row;
#pragma unroll
        for (int x = 0; x < 8; ++x) {
            const uint32_t position = p.table[8 * y + x];
            const int64_t offset = is_packed<T>(p.grid.from)
                                       ? position * sizeof(T)
                                       : offset_of(p.grid.from, position / 8, position % 8);
            row[x] = *reinterpret_cast<const T*>(tile.from + offset);
        }
        write_row(p, tile, y, row);
    }
};

// Makes ROWS rows of a tile with Rule::apply(sample, step, fits). A GPU's thread takes one row, and
// a CPU fills its vectors with all eight. If any sample does not fit, no result is used.
template <class Rule, class T, int ROWS> struct RowsByStep {
    static INLINE void run(const TileJob& p, const Tile& tile, int y) {
        using Result = typename Rule::Result;
        const TileLayout &from = p.grid.from, &to = p.grid.to;
        const auto apply = [&](const auto* samples, Result* __restrict results) {
            const int32_t* steps = p.table + 8 * y;
            int fits = true;
            ACROSS_RUN for (int i = 0; i < 8 * ROWS; ++i)
                results[i] = Rule::apply(samples[i], steps[i], fits);
            if (!fits) *p.refused = true;
        };
        if (ROWS == 8 && is_packed<T>(from) && is_packed<Result>(to))
            return apply(reinterpret_cast<const T*>(tile.from), reinterpret_cast<Result*>(tile.to));
        // Short rows that are joined in memory would stall the CPU's load of them.
        using Wide = std::conditional_t<ROWS == 8 && sizeof(T) == 1, int, T>;
        Run<Wide> rows[ROWS];
        Run<Result> results[ROWS];
        for (int i = 0; i < ROWS; ++i)
            rows[i] = Run<T>::read(tile.from + offset_of(from, y + i), from.column_stride)
                          .template as<Wide>();
        apply(reinterpret_cast<Wide*>(rows), reinterpret_cast<Result*>(results));
        for (int i = 0; i < ROWS; ++i)
            results[i].write(tile.to + offset_of(to, y + i), to.column_stride);
    }
};

// The codec's quantiser takes integers. Every rounding boundary of x / step is a multiple of 1/2,
// so counting x and the step in whole halves changes no result, even for a float.
struct Quantise {
    using Result = int16_t;

    template <class T> static INLINE Result apply(T x, int step, int& fits) {
        const auto value = +x;  // at least an int
        fits &= (value >= INT16_MIN) & (value <= INT16_MAX);
        return quantise(int(2 * value), step_reciprocal(2 * step));
    }
};

struct Dequantise {
    using Result = int32_t;

    static INLINE Result apply(int level, int step, int& fits) {
        // A product that wraps is off by at least 2^32, which even floats can tell. 64 bits would
        // not be vectorised.
        const Result product = uint32_t(level) * uint32_t(step);
        fits &= fabsf(float(level) * float(step) - float(product)) < 0x1p31f;
        return product;
    }
};

// The stages below work on bytes, and eight of those do not fill a CPU's vectors. So they make N
// samples of a row, from the tile's left edge on.

// The target's pixels are packed, so they are one run.
template <int N> struct ConvertColourRow {
    using Pixels = Run<uint8_t, 3 * N>;

    static INLINE Pixels read(const TileJob& p, const Tile& tile, int y, int64_t bytes) {
        const TileLayout& from = p.grid.from;
        if (from.column_stride == 3 && from.channel_stride == 1)
            return Pixels::read(tile.from + offset_of(from, y), 1, bytes);
        Pixels pixels;
        ACROSS_RUN for (int channel = 0; channel < 3; ++channel) {
            const auto row = read_row<uint8_t, N>(p, tile, y, channel);
            ACROSS_RUN for (int x = 0; x < N; ++x) pixels[3 * x + channel] = row[x];
        }
        return pixels;
    }

    template <bool INVERSE> static INLINE void convert(Pixels& pixels) {
        ACROSS_RUN for (int x = 0; x < N; ++x) {
            int first = pixels[3 * x], second = pixels[3 * x + 1], third = pixels[3 * x + 2];
            if (INVERSE) ycbcr_to_rgb(first, second, third);
            else rgb_to_ycbcr(first, second, third);
            pixels[3 * x] = first, pixels[3 * x + 1] = second, pixels[3 * x + 2] = third;
        }
    }

    // Makes the pixels from the tile's left edge up to `right`, and no more than N.
    static INLINE void make(const TileJob& p, const Tile& tile, int y, int64_t right) {
        const int64_t bytes = 3 * (lesser(right, p.grid.to.width) - tile.left);
        if (bytes <= 0) return;
        Pixels pixels = read(p, tile, y, bytes);
        if (p.inverse) convert<true>(pixels);
        else convert<false>(pixels);
        pixels.write(tile.to + offset_of(p.grid.to, y), 1, bytes);
    }

    // Runs move right until they are aligned in the target, and a row's first leaves a shorter one.
    static INLINE void run(const TileJob& p, const Tile& tile, int y) {
        static_assert(8 % alignof(Pixels) == 0);  // since 3 * 5 + 1 is a multiple of 8
        if (tile.top + y >= p.grid.to.height) return;
        const int lead = 5 * uintptr_t(tile.to + offset_of(p.grid.to, y)) % alignof(Pixels);
        const uint8_t* const from = tile.from + lead * p.grid.from.column_stride;
        make(p, {from, tile.to + 3 * lead, tile.top, tile.left + lead}, y, p.grid.to.width);
        if (lead && !tile.left) make(p, tile, y, lead);
    }
};

// Narrow sums fill a CPU's vectors, but a GPU would mask each one.
#ifdef __CUDACC__
using SampleSum = int;
#else
using SampleSum = uint16_t;
#endif

// In the sampling stages, the source of every tile is the corner of its plane.
// Rows past its edges repeat the nearest.
INLINE const uint8_t* plane_row(const TileJob& p, const Tile& tile, int64_t y) {
    return tile.from + offset_of(p.grid.from, clamp<int64_t>(y, 0, p.grid.from.height - 1));
}

// Reads from (x, y) down.
template <int N, int ROWS>
INLINE void read_plane(const TileJob& p, const Tile& tile, int64_t y, int64_t x,
                       Run<uint8_t, N> (&rows)[ROWS]) {
    const TileLayout& from = p.grid.from;
    const auto at = [&](int i) { return plane_row(p, tile, y + i) + x * from.column_stride; };
    Run<uint8_t, N>::read_all(at, from.row_stride, from.column_stride, from.width - x, rows);
}

// Cells are two samples wide, and one or two high.
template <int N> struct DownsampleRow {
    template <int HEIGHT> static INLINE void sample(const TileJob& p, const Tile& tile, int y) {
        Run<SampleSum, N> sums = {};
        Run<uint8_t, 2 * N> rows[HEIGHT];
        read_plane(p, tile, (tile.top + y) * HEIGHT, 2 * tile.left, rows);
        for (const auto& row : rows)
            ACROSS_RUN for (int x = 0; x < N; ++x) sums[x] += row[2 * x] + row[2 * x + 1];
        Run<uint8_t, N> means;
        ACROSS_RUN for (int x = 0; x < N; ++x) means[x] = downsample(sums[x], 2, HEIGHT, x);
        write_row(p, tile, y, means);
    }

    static INLINE void run(const TileJob& p, const Tile& tile, int y) {
        if (p.cell_height == 2) sample<2>(p, tile, y);
        else sample<1>(p, tile, y);
    }
};

// It makes all eight rows, which share their sources.
template <int N> struct UpsampleTile {
    using Source = Run<SampleSum, N / 2 + 2>;

    // The source samples under the run, between their two neighbours, from row y down.
    template <int ROWS>
    static INLINE void read(const TileJob& p, const Tile& tile, int64_t y, Source (&rows)[ROWS]) {
        const int width = p.grid.from.width, left = tile.left;
        const int64_t before = farther(left, width) * p.grid.from.column_stride;
        const int64_t after = farther(left + N - 1, width) * p.grid.from.column_stride;
        for (int i = 0; i < ROWS; ++i) {
            const uint8_t* const row = plane_row(p, tile, y + i);
            rows[i][0] = row[before], rows[i][N / 2 + 1] = row[after];
        }
        Run<uint8_t, N / 2> under[ROWS];
        read_plane(p, tile, y, left / 2, under);
        for (int i = 0; i < ROWS; ++i)
            ACROSS_RUN for (int x = 0; x < N / 2; ++x) rows[i][1 + x] = under[i][x];
    }

    template <bool FILTER_X, bool FILTER_Y>
    static INLINE void make_row(const TileJob& p, const Tile& tile, int y, const Source& near,
                                const Source& far) {
        Source columns;
        ACROSS_RUN for (int x = 0; x < N / 2 + 2; ++x) columns[x] = triangle(near[x], far[x]);
        Run<uint8_t, N> samples;
        ACROSS_RUN for (int x = 0; x < N / 2; ++x) {
            const int own = columns[x + 1], before = columns[x], after = columns[x + 2];
            samples[2 * x] = upsample(own, FILTER_X ? before : own, FILTER_X, FILTER_Y, 0, y);
            samples[2 * x + 1] = upsample(own, FILTER_X ? after : own, FILTER_X, FILTER_Y, 1, y);
        }
        write_row(p, tile, y, samples);
    }

    static INLINE void repeat_samples(const TileJob& p, const Tile& tile) {
#pragma unroll 1
        for (int y = 0; y < 8 && tile.top + y < p.grid.to.height; ++y) {
            Source row[1];
            read(p, tile, (tile.top + y) >> (p.cell_height - 1), row);
            make_row<false, false>(p, tile, y, *row, *row);
        }
    }

    static INLINE void filter_across(const TileJob& p, const Tile& tile) {
        Source rows[8];
        read(p, tile, tile.top, rows);
#pragma unroll
        for (int y = 0; y < 8; ++y) make_row<true, false>(p, tile, y, rows[y], rows[y]);
    }

    static INLINE void run(const TileJob& p, const Tile& tile) {
        // As in libjpeg-turbo, a plane this narrow has its samples repeated.
        if (p.grid.from.width <= 2) return repeat_samples(p, tile);
        if (p.cell_height == 1) return filter_across(p, tile);
        Source rows[6];  // those under the tile, between their two neighbours
        read(p, tile, tile.top / 2 - 1, rows);
#pragma unroll
        for (int y = 0; y < 8; ++y)
            make_row<true, true>(p, tile, y, rows[1 + y / 2], rows[farther(y + 2, 6)]);
    }
};
