// Downscaling with short segments.
#pragma once

#include "segments.cuh"

// A thread holds one channel of a few, so the line never leaves its registers.
// It weighs each for the rising window, and hands that to the lane that has the next segment.
// If images are ABREAST, the segments of each follow those of the last.
template <class T, int CELL, bool ABREAST>
struct HeldLine : ScatteredSlots<T, STREAM_SLOTS / CELL * CELL> {
    static constexpr int RUN = STREAM_SLOTS / CELL, SLOTS = RUN * CELL;

    Weights weights[SLOTS];
    int channels, end;  // of the warp's segments, from this lane's first
    int places[RUN];    // where each segment's sample goes, if it makes one and images are abreast
    uint8_t* target;

    template <int THREADS>
    INLINE HeldLine(const FilterJob& job, const SegmentedTile& tile,
                    const RowStream<T, THREADS>& source, DownscaleMemory<THREADS>& shared)
        : channels(job.source.channels) {
        const int pixels = place_of(RUN * WARP, channels).x - 1, left = threadIdx.x / WARP * pixels;
        end = (lesser(pixels, tile.width - left) + 1) * channels - lane();
        target = tile.corner(job);
        if (!ABREAST) target += ((left - 1) * channels + lane()) * int(sizeof(T));
#pragma unroll
        for (int i = 0; i < SLOTS; ++i) {
            SamplePlace segment = place_of(i / CELL * WARP + lane(), channels);
            segment.x += left;
            uint32_t image = 0;
            if constexpr (ABREAST) {
                const bool is_own = segment.x > left;
                image = segment.x, segment.x = peel(image, tile.width + 1);
                const int sample = (segment.x - 1) * channels + segment.channel;
                const bool makes = is_own && segment.x && image < source.abreast.images;
                const int place = image * job.target.image_stride + sample * sizeof(T);
                places[i / CELL] = makes ? place : -1;
                image = lesser<int>(image, source.abreast.images - 1);
            }
            const SamplePlace place = source_sample(tile, shared.column_starts, segment, i % CELL);
            this->offsets[i] = source.offset_of(place, image);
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
            if (ABREAST ? places[i] >= 0 : i * WARP < end && (i || lane() >= channels))
                *reinterpret_cast<T*>(target + (ABREAST ? places[i] : i * WARP * sizeof(T))) =
                    sample;
        }
        target += job.target.row_stride;
    }
};

template <int THREADS, class Rows = DownRows, bool ABREAST = false>
INLINE void downscale_near(const FilterJob& job) {
    __shared__ DownscaleMemory<THREADS> shared;
    SegmentedTile tile(job);
    const Abreast group = ABREAST ? group_of(job.source, job.abreast, tile.image) : Abreast();
    with_sample_type(job.source.type, [&](auto zero) {
        using T = decltype(zero);
        using Source = RowStream<T, THREADS>;
        const Source source(job.source, tile.image, tile.source, shared.ring,
                            ABREAST ? group : Source::alone());
        plan_segments<T, 1>(job, tile, shared);
        with_held_cell<2>(job.x.cell, [&](auto cell) {
            HeldLine<T, decltype(cell)::value, ABREAST> line(job, tile, source, shared);
            Rows::template walk<T>(job, tile, line, source, shared.rows);
        });
    });
}
