// Downscaling with short segments.
#pragma once

#include "segments.cuh"

// A thread holds one channel of a few, so the line never leaves its registers.
// It weighs each for the rising window, and hands that to the lane that has the next segment.
template <class T, int CELL>
struct HeldLine {
    static constexpr int RUN = STREAM_SLOTS / CELL, SLOTS = RUN * CELL;

    SamplePlace samples[SLOTS];
    Weights weights[SLOTS];
    int channels, end;  // of the warp's segments, from this lane's first
    uint8_t* target;

    template <int THREADS>
    INLINE HeldLine(const FilterJob& job, const SegmentedTile& tile,
                    DownscaleMemory<THREADS>& shared)
        : channels(job.source.channels) {
        const int pixels = place_of(RUN * WARP, channels).x - 1, left = threadIdx.x / WARP * pixels;
        end = (lesser(pixels, tile.width - left) + 1) * channels - lane();
        target = tile.corner(job) + ((left - 1) * channels + lane()) * int(sizeof(T));
#pragma unroll
        for (int i = 0; i < SLOTS; ++i) {
            SamplePlace segment = place_of(i / CELL * WARP + lane(), channels);
            segment.x += left;
            samples[i] = source_sample(tile, shared.column_starts, segment, i % CELL);
            const int k = segment.x * CELL + i % CELL;
            weights[i] = {shared.falling[k], shared.rising[k]};
        }
    }

    INLINE void append_row(const FilterJob& job, const float (&line)[SLOTS]) {
        const auto add_segment = [&](float total, int i, float Weights::* side) {
#pragma unroll
            for (int k = i * CELL; k < (i + 1) * CELL; ++k)
                total = add_counted<T>(total, weights[k].*side, line[k]);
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

template <int THREADS, class Rows = DownRows>
INLINE void downscale_near(const FilterJob& job) {
    __shared__ DownscaleMemory<THREADS> shared;
    const SegmentedTile tile(job);
    with_sample_type(job.source.type, [&](auto zero) {
        using T = decltype(zero);
        const RowStream<T, THREADS> source(job.source, tile.image, tile.source, shared.ring);
        plan_segments<T, 1>(job, tile, shared);
        with_held_cell<2>(job.x.cell, [&](auto cell) {
            downscale_tile<HeldLine<T, decltype(cell)::value>, Rows>(job, tile, source, shared);
        });
    });
}
