// The filter of resample.cu, to the same bits, for a source that it reduces on both axes.
//
// The target's pixel centres cut each axis into segments, and segment i lies under two windows:
// the falling side of window i - 1 and the rising side of window i. So a thread reads each sample
// once, as the rows stream past, and adds it to two sums. Those of a finished row make a line.
#include "downscale.h"

#include "row_stream.cuh"
#include "separable.h"

struct alignas(8) Weights {
    float falling, rising;  // zero outside the window
};

using Side = float Weights::*;

// A segment has `cell` weights, whatever its length. Its start is counted from the tile's first.
struct DownscaleMemory {
    Ring ring;
    Weights row_weights[DOWNSCALE_ROW_WEIGHTS], column_weights[STREAM_SAMPLES];
    int row_starts[DOWNSCALE_MOST_ROWS + 2];
    union {
        int column_starts[STREAM_SAMPLES];
        float line[STREAM_SAMPLES];
    };
};

INLINE int segment_start(const FilterAxis& axis, int i) {
    const int start = int(floor(source_position(i - 1, axis.step, axis.origin))) + 1;
    return clamp(start, 0, axis.source_length);
}

// n pixels of the target need n + 1 segments of the source.
struct SegmentedTile : Tile {
    Region source;

    INLINE explicit SegmentedTile(const FilterJob& job) : Tile(job, blockIdx.x) {
        source.left = segment_start(job.x, left);
        source.top = segment_start(job.y, top);
        source.width = segment_start(job.x, left + width + 1) - source.left;
        source.height = segment_start(job.y, top + height + 1) - source.top;
    }
};

// Plans `count` windows of an axis. SHARE threads take each, in the order of their `own` numbers.
template <class T, int SHARE>
INLINE void plan_axis(const FilterAxis& axis, int first, int count, float gain, int own, int origin,
                      int length, Weights* weights, int* starts) {
    using F = Triangles<T>;
#pragma unroll 1
    for (int i = own / SHARE; i < count; i += STREAM_THREADS / SHARE) {
        const auto window = F::window(axis, first + i, gain);
        const auto weight_at = [&](int position) {
            const int k = position - window.first;
            return uint32_t(k) < window.count ? F::weight(axis, window, k) : 0;
        };
        const int start = segment_start(axis, first + i);
        const int middle = segment_start(axis, first + i + 1);
        if (own % SHARE == 0) starts[i + 1] = middle - origin;
#pragma unroll 2
        for (int k = own % SHARE; k < axis.cell; k += SHARE) {
            weights[i * axis.cell + k].rising = start + k < middle ? weight_at(start + k) : 0;
            weights[(i + 1) * axis.cell + k].falling = weight_at(middle + k);
        }
    }
    if (own == 0) starts[0] = 0, starts[count + 1] = length;
}

template <class T, int SHARE>
INLINE void plan_segments(const FilterJob& job, const SegmentedTile& tile,
                          DownscaleMemory& shared) {
    const int t = threadIdx.x;
    plan_axis<T, SHARE>(job.x, tile.left, tile.width, SUM_GAIN<T>, t, tile.source.left,
                        tile.source.width, shared.column_weights, shared.column_starts);
    // The last threads are the least likely to have had a column to plan.
    plan_axis<T, SHARE>(job.y, tile.top, tile.height, WEIGHT_GAIN<T>, STREAM_THREADS - 1 - t,
                        tile.source.top, tile.source.height, shared.row_weights, shared.row_starts);
    __syncthreads();
}

// Which sample of a tile's row is pixel k of a segment.
INLINE SamplePlace source_sample(const SegmentedTile& tile, const DownscaleMemory& shared,
                                 SamplePlace segment, uint32_t k) {
    return {shared.column_starts[lesser<int>(segment.x, tile.width)] + k, segment.channel};
}

template <class T>
INLINE float add_across(float total, float weight, float sum) {
    return counts<T>(weight) ? Triangles<T>::add_partial(total, weight, sum) : total;
}

// For short segments. A thread holds one channel of a few, so the line never leaves its registers.
// It weighs each for the rising window, and hands that to the lane that has the next segment.
template <class T, int CELL>
struct HeldLine {
    static constexpr int RUN = STREAM_SLOTS / CELL, SLOTS = RUN * CELL;

    SamplePlace samples[SLOTS];
    Weights weights[SLOTS];
    int channels, end;  // of the warp's segments, from this lane's first
    uint8_t* target;

    INLINE HeldLine(const FilterJob& job, const SegmentedTile& tile, DownscaleMemory& shared)
        : channels(job.source.channels) {
        const int pixels = place_of(RUN * WARP, channels).x - 1, left = threadIdx.x / WARP * pixels;
        end = (lesser(pixels, tile.width - left) + 1) * channels - lane();
        target = tile.corner(job) + ((left - 1) * channels + lane()) * int(sizeof(T));
#pragma unroll
        for (int i = 0; i < SLOTS; ++i) {
            SamplePlace segment = place_of(i / CELL * WARP + lane(), channels);
            segment.x += left;
            samples[i] = source_sample(tile, shared, segment, i % CELL);
            weights[i] = shared.column_weights[segment.x * CELL + i % CELL];
        }
    }

    INLINE void append_row(const FilterJob& job, const float (&line)[SLOTS]) {
        const auto add_segment = [&](float total, int i, Side side) {
#pragma unroll
            for (int k = i * CELL; k < (i + 1) * CELL; ++k)
                total = add_across<T>(total, weights[k].*side, line[k]);
            return total;
        };
        float halves[RUN], before = 0;
#pragma unroll
        for (int i = 0; i < RUN; ++i) {
            const float own = add_segment(0, i, &Weights::rising);
            const bool wraps = i && lane() + channels >= WARP;
            halves[i] = __shfl_sync(ALL_LANES, wraps ? before : own, lane() - channels);
            before = own;
        }
#pragma unroll
        for (int i = 0; i < RUN; ++i) {
            const T sample = to_sample<T>(add_segment(halves[i], i, &Weights::falling));
            if (i * WARP < end && (i || lane() >= channels))
                reinterpret_cast<T*>(target)[i * WARP] = sample;
        }
        target += job.target.row_stride;
    }
};

// For long segments. The line goes to shared memory, with each channel of each segment in one run.
template <class T>
struct SharedLine {
    static constexpr int SLOTS = STREAM_SLOTS;

    SamplePlace samples[SLOTS];
    DownscaleMemory& shared;
    int length;  // of the tile's rows, in samples
    uint8_t* target;

    INLINE SharedLine(const FilterJob& job, const SegmentedTile& tile, DownscaleMemory& shared)
        : shared(shared), length(tile.width * job.source.channels), target(tile.corner(job)) {
        const float per_slot = 1.0f / job.x.cell;  // whole numbers divide slowly
#pragma unroll
        for (int i = 0; i < SLOTS; ++i) {
            const int slot = i * STREAM_THREADS + threadIdx.x, run = (slot + 0.5f) * per_slot;
            const SamplePlace segment = place_of(run, job.source.channels);
            samples[i] = source_sample(tile, shared, segment, slot - run * job.x.cell);
        }
    }

    INLINE void append_row(const FilterJob& job, const float (&own)[SLOTS]) {
        const int cell = job.x.cell, channels = job.source.channels;
        const auto add_segment = [&](float total, int run, Side side) {
            const Weights* const weights = shared.column_weights + place_of(run, channels).x * cell;
            const float* const line = shared.line + run * cell;
#pragma unroll 4
            for (int k = 0; k < cell; ++k) total = add_across<T>(total, weights[k].*side, line[k]);
            return total;
        };
        __syncthreads();
#pragma unroll
        for (int i = 0; i < SLOTS; ++i) shared.line[i * STREAM_THREADS + threadIdx.x] = own[i];
        __syncthreads();
#pragma unroll 1
        for (int first = 0; first < length; first += STREAM_THREADS) {
            const int i = first + threadIdx.x;
            if (i >= length) continue;
            const float half = add_segment(0, i, &Weights::rising);
            const float total = add_segment(half, i + channels, &Weights::falling);
            reinterpret_cast<T*>(target)[i] = to_sample<T>(total);
        }
        target += job.target.row_stride;
    }
};

template <class T, class Line>
INLINE void downscale_tile(const FilterJob& job, const SegmentedTile& tile,
                           const RowStream<T>& source, DownscaleMemory& shared) {
    Line line(job, tile, shared);
    int offsets[Line::SLOTS];
#pragma unroll
    for (int i = 0; i < Line::SLOTS; ++i) offsets[i] = source.offset_of(line.samples[i]);

    float falling[Line::SLOTS] = {}, rising[Line::SLOTS] = {};
    int segment = 0, end = shared.row_starts[1];
    const Weights* weights = shared.row_weights;
    source.for_each_half([&](int y, int bottom, const uint8_t* row) {
        const auto add_row = [&](bool starts_segment) {
            const Weights own = *weights++;
#pragma unroll
            for (int i = 0; i < Line::SLOTS; ++i) {
                const T x = *reinterpret_cast<const T*>(row + offsets[i]);
                const auto add = [&](float sum, float weight) {
                    return counts<T>(weight) ? Triangles<T>::add_sample(sum, weight, x) : sum;
                };
                falling[i] = add(starts_segment ? rising[i] : falling[i], own.falling);
                rising[i] = add(starts_segment ? 0 : rising[i], own.rising);
            }
            ++y, row += source.pitch;
        };
#pragma unroll 1
        while (true) {
#pragma unroll 1
            for (const int stop = lesser(end, bottom); y < stop;) add_row(false);
            if (y == bottom) break;
            if (segment++) line.append_row(job, falling);
            end = shared.row_starts[segment + 1];
            weights = shared.row_weights + segment * job.y.cell;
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

KERNEL(STREAM_THREADS, DOWNSCALE_RESIDENT) downscale(const FilterJob job) {
    __shared__ DownscaleMemory shared;
    const SegmentedTile tile(job);
    with_sample_type(job.source.type, [&](auto zero) {
        using T = decltype(zero);
        const RowStream<T> source(job.source, tile.image, tile.source, shared.ring);
        if (job.x.cell > STREAM_MOST_HELD) {
            plan_segments<T, 4>(job, tile, shared);
            return downscale_tile<T, SharedLine<T>>(job, tile, source, shared);
        }
        plan_segments<T, 1>(job, tile, shared);
        with_held_cell<2>(job.x.cell, [&](auto cell) {
            downscale_tile<T, HeldLine<T, decltype(cell)::value>>(job, tile, source, shared);
        });
    });
}
