// The toolkit's stages around the DCT. Each makes row y of one tile of its target.
//
// The arithmetic is the codec's own, from colour.h, quantise.h and sampling.h.
#pragma once

#include <type_traits>

#include "colour.h"
#include "quantise.h"
#include "sampling.h"
#include "tiles.h"

// nvcc must unroll a loop over a run to keep it in registers. GCC vectorises it better whole.
#ifdef __CUDACC__
#define ACROSS_RUN _Pragma("unroll")
#else
#define ACROSS_RUN _Pragma("GCC unroll 1")
#endif

// Past the edge of the source's plane, its last row and column repeat.
template <class T>
INLINE Run<T> read_row(const TileJob& p, const Tile& tile, int y, int channel = 0) {
    const TileLayout& from = p.grid.from;
    const int64_t row = lesser<int64_t>(y, from.height - 1 - tile.top);
    return Run<T>::read(tile.from + offset_of(from, row) + channel * from.channel_stride,
                        from.column_stride, from.width - tile.left);
}

// Past the edge of the target's plane, nothing is written.
template <class T>
INLINE void write_row(const TileJob& p, const Tile& tile, int y, const Run<T>& row) {
    const TileLayout& to = p.grid.to;
    if (tile.top + y >= to.height) return;
    row.write(tile.to + offset_of(to, y), to.column_stride, to.width - tile.left);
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
            const int64_t offset = offset_of(p.grid.from, position / 8, position % 8);
            row[x] = *reinterpret_cast<const T*>(tile.from + offset);
        }
        write_row(p, tile, y, row);
    }
};

// The codec's quantiser takes integers. Every rounding boundary of x / step is a multiple of 1/2,
// so counting x and the step in whole halves changes no result, even for a float.
template <class T> struct QuantiseRow {
    static INLINE void run(const TileJob& p, const Tile& tile, int y) {
        using Real = std::conditional_t<sizeof(T) == 8, double, float>;
        const Run<Real> row = read_row<T>(p, tile, y).template as<Real>();
        Run<int16_t> levels;
        int misfits = 0;
        ACROSS_RUN for (int x = 0; x < 8; ++x) {
            const bool fits = (row[x] >= INT16_MIN) & (row[x] <= INT16_MAX);
            const Real value = fits ? row[x] : 0;
            misfits |= !fits;
            levels[x] = quantise(int(2 * value), step_reciprocal(2 * p.table[8 * y + x]));
        }
        if (misfits) *p.refused = true;
        write_row(p, tile, y, levels);
    }
};

template <class T> struct DequantiseRow {
    static INLINE void run(const TileJob& p, const Tile& tile, int y) {
        Run<int32_t> row = read_row<T>(p, tile, y).template as<int32_t>();
        int misfits = 0;
        ACROSS_RUN for (int x = 0; x < 8; ++x) {
            const int64_t product = int64_t(row[x]) * p.table[8 * y + x];
            row[x] = int32_t(product);
            misfits |= row[x] != product;
        }
        if (misfits) *p.refused = true;
        write_row(p, tile, y, row);
    }
};

// The target's pixels are packed, so a row of a tile is one run of 24 bytes.
struct ConvertColourRow {
    using Pixels = Run<uint8_t, 24>;

    static INLINE Pixels read(const TileJob& p, const Tile& tile, int y, int64_t bytes) {
        const TileLayout& from = p.grid.from;
        if (from.column_stride == 3 && from.channel_stride == 1)
            return Pixels::read(tile.from + offset_of(from, y), 1, bytes);
        Pixels pixels;
#pragma unroll
        for (int channel = 0; channel < 3; ++channel) {
            const Run<uint8_t> row = read_row<uint8_t>(p, tile, y, channel);
#pragma unroll
            for (int x = 0; x < 8; ++x) pixels[3 * x + channel] = row[x];
        }
        return pixels;
    }

    static INLINE void run(const TileJob& p, const Tile& tile, int y) {
        if (tile.top + y >= p.grid.to.height) return;
        const int64_t bytes = 3 * (p.grid.to.width - tile.left);
        Pixels pixels = read(p, tile, y, bytes);
        ACROSS_RUN for (int x = 0; x < 8; ++x) {
            int first = pixels[3 * x], second = pixels[3 * x + 1], third = pixels[3 * x + 2];
            if (p.inverse) ycbcr_to_rgb(first, second, third);
            else rgb_to_ycbcr(first, second, third);
            pixels[3 * x] = first, pixels[3 * x + 1] = second, pixels[3 * x + 2] = third;
        }
        pixels.write(tile.to + offset_of(p.grid.to, y), 1, bytes);
    }
};

// In the sampling stages, the source of every tile is the corner of its plane.
template <int N>
INLINE Run<uint8_t, N> read_plane(const TileJob& p, const Tile& tile, int64_t y, int64_t x) {
    const TileLayout& from = p.grid.from;
    const uint8_t* at = tile.from + offset_of(from, lesser(y, from.height - 1), x);
    return Run<uint8_t, N>::read(at, from.column_stride, from.width - x);
}

// Cells are two samples wide, and one or two high.
struct DownsampleRow {
    static INLINE void run(const TileJob& p, const Tile& tile, int y) {
        Run<int> sums = {};
        for (int i = 0; i < p.cell_height; ++i) {
            const int64_t source_y = (tile.top + y) * p.cell_height + i;
            const auto row = read_plane<16>(p, tile, source_y, 2 * tile.left);
            ACROSS_RUN for (int x = 0; x < 8; ++x) sums[x] += row[2 * x] + row[2 * x + 1];
        }
        Run<uint8_t> means;
#pragma unroll
        for (int x = 0; x < 8; ++x) means[x] = downsample(sums[x], 2, p.cell_height, x);
        write_row(p, tile, y, means);
    }
};

struct UpsampleRow {
    // The four source samples under the tile's row, between their two neighbours.
    static INLINE Run<int, 6> read(const TileJob& p, const Tile& tile, int64_t y) {
        const int width = p.grid.from.width, left = tile.left;
        const uint8_t* row = tile.from + offset_of(p.grid.from, y);
        const auto under = read_plane<4>(p, tile, y, left / 2);
        return {row[farther(left, width) * p.grid.from.column_stride],
                under[0], under[1], under[2], under[3],
                row[farther(left + 7, width) * p.grid.from.column_stride]};
    }

    static INLINE void run(const TileJob& p, const Tile& tile, int y) {
        const int row = tile.top + y;
        if (row >= p.grid.to.height) return;
        // As in libjpeg-turbo, a plane this narrow has its samples repeated.
        const bool filter_x = p.grid.from.width > 2, filter_y = filter_x && p.cell_height == 2;
        const Run<int, 6> near = read(p, tile, row >> (p.cell_height - 1));
        const Run<int, 6> far = filter_y ? read(p, tile, farther(row, p.grid.from.height)) : near;
        Run<uint8_t> samples;
#pragma unroll
        for (int x = 0; x < 8; ++x) {
            const int i = 1 + x / 2, j = x % 2 ? i + 1 : i - 1;
            const int own = triangle(near[i], far[i]), other = triangle(near[j], far[j]);
            samples[x] = upsample(own, filter_x ? other : own, filter_x, filter_y, x, y);
        }
        write_row(p, tile, y, samples);
    }
};
