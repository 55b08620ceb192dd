// Downscaling with long segments. A tile reads one more than it makes, so it is a wide one.
#include "segments.cuh"

// The line goes to shared memory, with each channel of each segment in one run.
template <class T>
struct SharedLine : ScatteredSlots<T, STREAM_SLOTS> {
    static constexpr int SLOTS = STREAM_SLOTS, THREADS = DOWNSCALE_FAR_THREADS;

    DownscaleMemory<THREADS>& shared;
    int length;  // of the tile's rows, in samples
    uint8_t* target;

    INLINE SharedLine(const FilterJob& job, const SegmentedTile& tile,
                      const RowStream<T, THREADS>& source, DownscaleMemory<THREADS>& shared)
        : shared(shared), length(tile.width * job.source.channels), target(tile.corner(job)) {
        const float per_slot = 1.0f / job.x.cell;  // whole numbers divide slowly
#pragma unroll
        for (int i = 0; i < SLOTS; ++i) {
            const int slot = i * THREADS + threadIdx.x, run = (slot + 0.5f) * per_slot;
            const SamplePlace segment = place_of(run, job.source.channels);
            this->offsets[i] = source.offset_of(
                source_sample(tile, shared.column_starts, segment, slot - run * job.x.cell));
        }
    }

    INLINE void append_row(const FilterJob& job, const float (&own)[SLOTS]) {
        const int cell = job.x.cell, channels = job.source.channels;
        const auto add_segment = [&](float total, int run, const float* side) {
            const float* const weights = side + place_of(run, channels).x * cell;
            const float* const line = shared.line + run * cell;
#pragma unroll 4
            for (int k = 0; k < cell; ++k) total = add_counted<T>(total, weights[k], line[k]);
            return total;
        };
        __syncthreads();
#pragma unroll
        for (int i = 0; i < SLOTS; ++i) shared.line[i * THREADS + threadIdx.x] = own[i];
        __syncthreads();
#pragma unroll 1
        for (int first = 0; first < length; first += THREADS) {
            const int i = first + threadIdx.x;
            if (i >= length) continue;
            const float half = add_segment(0, i, shared.rising);
            const float total = add_segment(half, i + channels, shared.falling);
            reinterpret_cast<T*>(target)[i] = to_sample<T>(total);
        }
        target += job.target.row_stride;
    }
};

KERNEL(DOWNSCALE_FAR_THREADS, DOWNSCALE_FAR_RESIDENT)
downscale_far(const FilterJob job) {
    __shared__ DownscaleMemory<DOWNSCALE_FAR_THREADS> shared;
    const SegmentedTile tile(job);
    with_sample_type(job.source.type, [&](auto zero) {
        using T = decltype(zero);
        const RowStream<T, DOWNSCALE_FAR_THREADS> source(job.source, tile.image, tile.source,
                                                         shared.ring);
        plan_segments<T, 4>(job, tile, shared);
        SharedLine<T> line(job, tile, source, shared);
        DownRows::walk<T>(job, tile, line, source, shared.rows);
    });
}
