// The filter of resample.cu, to the same bits, for a source that it reduces.
//
// The target's pixel centres cut each axis into segments, and segment i lies under two windows:
// the falling side of window i - 1 and the rising side of window i. So a thread reads each sample
// once, as the rows stream past, and adds it to two sums. Those of a finished row make a line.
//
// On an axis that grows, segments overlap instead: window i is both pixels of segment i + 1.
#pragma once

#include "downscale.h"
#include "row_stream.cuh"
#include "separable.h"

struct alignas(8) Weights {
    float falling, rising;  // zero outside the window
};

// A segment has `cell` weights, whatever its length. Its start is counted from the tile's first.
struct RowSegments {
    Weights weights[DOWNSCALE_ROW_WEIGHTS];
    int starts[DOWNSCALE_MOST_ROWS + 2];
};

template <int THREADS>
struct DownscaleMemory {
    static constexpr int SAMPLES = Ring<THREADS>::SAMPLES;

    Ring<THREADS> ring;
    RowSegments rows;
    float falling[SAMPLES], rising[SAMPLES];  // of columns, apart so that a side fills every bank
    union {
        int column_starts[SAMPLES];
        float line[SAMPLES];
    };
};

INLINE int segment_start(const FilterAxis& axis, int i) {
    return pixel_after(axis, source_position(i - 1, axis.step, axis.origin) - (axis.step < 1));
}

INLINE int segment_end(const FilterAxis& axis, int i) {
    if (axis.step < 1) return lesser(segment_start(axis, i) + 2, axis.source_length);
    return segment_start(axis, i + 1);
}

// n pixels of the target need n + 1 segments of the source.
struct SegmentedTile : Tile {
    Region source;

    INLINE explicit SegmentedTile(const FilterJob& job) : Tile(job, blockIdx.x) {
        source.left = segment_start(job.x, left);
        source.top = segment_start(job.y, top);
        source.width = segment_end(job.x, left + width) - source.left;
        source.height = segment_end(job.y, top + height) - source.top;
    }
};

// Of a source pixel, which may lie outside the window.
template <class T>
INLINE float weight_at(const FilterAxis& axis, const typename Triangles<T>::Window& window,
                       int position) {
    const int k = position - window.first;
    return uint32_t(k) < window.count ? Triangles<T>::weight(axis, window, k) : 0;
}

// Plans `count` windows of an axis. SHARE threads take each, in the order of their `own` numbers.
// A side's weights are STRIDE floats apart.
template <class T, int THREADS, int SHARE, int STRIDE>
INLINE void plan_axis(const FilterAxis& axis, int first, int count, float gain, int own, int origin,
                      int length, float* falling, float* rising, int* starts) {
#pragma unroll 1
    for (int i = own / SHARE; i < count; i += THREADS / SHARE) {
        const auto window = Triangles<T>::window(axis, first + i, gain);
        const int start = segment_start(axis, first + i);
        const int middle = segment_start(axis, first + i + 1);
        if (own % SHARE == 0) starts[i + 1] = middle - origin;
#pragma unroll 2
        for (int k = own % SHARE; k < axis.cell; k += SHARE) {
            rising[(i * axis.cell + k) * STRIDE] =
                start + k < middle ? weight_at<T>(axis, window, start + k) : 0;
            falling[((i + 1) * axis.cell + k) * STRIDE] = weight_at<T>(axis, window, middle + k);
        }
    }
    if (own == 0) starts[0] = 0, starts[count + 1] = length;
}

// The last threads go first, as they are the least likely to have had a column to plan.
template <class T, int THREADS, int SHARE>
INLINE void plan_rows(const FilterJob& job, const SegmentedTile& tile, RowSegments& rows) {
    plan_axis<T, THREADS, SHARE, 2>(job.y, tile.top, tile.height, WEIGHT_GAIN<T>,
                                    THREADS - 1 - threadIdx.x, tile.source.top, tile.source.height,
                                    &rows.weights->falling, &rows.weights->rising, rows.starts);
    __syncthreads();
}

template <class T, int SHARE, int THREADS>
INLINE void plan_segments(const FilterJob& job, const SegmentedTile& tile,
                          DownscaleMemory<THREADS>& shared) {
    plan_axis<T, THREADS, SHARE, 1>(job.x, tile.left, tile.width, SUM_GAIN<T>, threadIdx.x,
                                    tile.source.left, tile.source.width, shared.falling,
                                    shared.rising, shared.column_starts);
    plan_rows<T, THREADS, SHARE>(job, tile, shared.rows);
}

// Which sample of a tile's row is pixel k of a segment.
INLINE SamplePlace source_sample(const SegmentedTile& tile, const int* starts, SamplePlace segment,
                                 uint32_t k) {
    return {starts[lesser<int>(segment.x, tile.width)] + k, segment.channel};
}

// A Line reads the SLOTS samples that a thread sums down the rows, and filters those sums along
// each row. This reads them one by one, from anywhere in the row.
template <class T, int COUNT>
struct ScatteredSlots {
    static constexpr int SLOTS = COUNT;

    int offsets[SLOTS];

    INLINE void read(const uint8_t* row, float (&samples)[SLOTS]) const {
#pragma unroll
        for (int i = 0; i < SLOTS; ++i)
            samples[i] = to_weigh(*reinterpret_cast<const T*>(row + offsets[i]));
    }
};

// Adds each row to two sums, and hands the Line those that a segment finishes.
struct DownRows {
    template <class T, class Line, class Source>
    static INLINE void walk(const FilterJob& job, const Tile& tile, Line& line,
                            const Source& source, const RowSegments& rows) {
        float falling[Line::SLOTS] = {}, rising[Line::SLOTS] = {};
        int segment = 0, end = rows.starts[1];
        const Weights* weights = rows.weights;
        source.for_each_half([&](int y, int bottom, const uint8_t* row) {
            const auto add_row = [&](bool starts_segment) {
                const Weights own = *weights++;
                float samples[Line::SLOTS];
                line.read(row, samples);
#pragma unroll
                for (int i = 0; i < Line::SLOTS; ++i) {
                    const float x = samples[i];
                    falling[i] =
                        add_counted<T>(starts_segment ? rising[i] : falling[i], own.falling, x);
                    rising[i] = add_counted<T>(starts_segment ? 0 : rising[i], own.rising, x);
                }
                ++y, row += source.pitch;
            };
#pragma unroll 1
            while (true) {
#pragma unroll 1
                for (const int stop = lesser(end, bottom); y < stop;) add_row(false);
                if (y == bottom) break;
                if (segment++) line.append_row(job, falling);
                end = rows.starts[segment + 1];
                weights = rows.weights + segment * job.y.cell;
                add_row(true);
            }
        });
        // The last segment is empty if the height stays as it was.
#pragma unroll 1
        for (; segment <= tile.height; ++segment) {
            if (segment) line.append_row(job, falling);
            memcpy(falling, rising, sizeof rising);
        }
    }
};

// Each target row lies between two neighbouring rows of the source, which a thread holds.
struct BetweenRows {
    template <class T, class Line, class Source>
    static INLINE void walk(const FilterJob& job, const Tile& tile, Line& line,
                            const Source& source, const RowSegments& rows) {
        using Row = float[Line::SLOTS];
        Row even = {}, odd = {};  // which take turns as the upper, so that neither is copied
        int segment = 1;
        const auto append_rows_under = [&](int y, const Row& upper, const Row& lower) {
#pragma unroll 1
            for (; segment <= tile.height && rows.starts[segment] == y; ++segment) {
                const Weights* const weights = rows.weights + 2 * segment;
                Row sums;
#pragma unroll
                for (int i = 0; i < Line::SLOTS; ++i)
                    sums[i] = add_counted<T>(add_counted<T>(0, weights[0].falling, upper[i]),
                                             weights[1].falling, lower[i]);
                line.append_row(job, sums);
            }
        };
        // A window at the image's last row gives no weight to the next, whatever the ring has.
        source.for_each_half([&](int y, int bottom, const uint8_t* row) {
#pragma unroll 1
            for (; y < bottom; y += 2, row += 2 * source.pitch) {
                line.read(row, even);
                append_rows_under(y - 1, odd, even);
                line.read(row + source.pitch, odd);
                append_rows_under(y, even, odd);
            }
        });
        append_rows_under(source.height - 1, odd, odd);
    }
};
