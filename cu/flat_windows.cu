#include "flat_windows.h"

#include "segments.cuh"

constexpr int THREADS = FLAT_THREADS;

struct FlatMemory {
    Ring<THREADS> ring;
    RowSegments rows;
    float totals[FLAT_ROWS][2][THREADS + 8];  // for each Side, by segment, channel and piece
};

// A thread weighs one channel of one piece. Every few rows, it adds up one sample of one of them.
template <class T, class Source>
struct PieceLine {
    static constexpr int SLOTS = STREAM_SLOTS;

    decltype(std::declval<Source>().offset_of({})) offsets[SLOTS];
    float weights[2][SLOTS];
    FlatMemory& shared;
    int length, rows_left, waiting = 0;
    uint8_t* target;

    INLINE PieceLine(const FilterJob& job, const SegmentedTile& tile, const Source& source,
                     FlatMemory& shared)
        : shared(shared), length(tile.width * job.source.channels), rows_left(tile.height) {
        target = tile.corner(job) + own_row() * job.target.row_stride + own_sample() * sizeof(T);
        uint32_t run = threadIdx.x;
        const int part = peel(run, job.x.cell);
        const SamplePlace segment = place_of(run, job.source.channels);
        const TrianglePiece piece(job.x, first_piece(job.x, tile.left + segment.x) + part,
                                  SUM_GAIN<T>);
#pragma unroll
        for (uint32_t k = 0; k < SLOTS; ++k) {
            offsets[k] = source.offset_of({piece.first - tile.source.left + k, segment.channel});
            for (const Side side : {RISING, FALLING})
                weights[side][k] = k < piece.count ? piece.weight(side, k) : 0;
        }
    }

    static INLINE int own_row() { return threadIdx.x % FLAT_ROWS; }
    static INLINE int own_sample() { return threadIdx.x / FLAT_ROWS; }

    INLINE void append_row(const FilterJob& job, const float (&line)[SLOTS]) {
        if (!waiting) __syncthreads();
#pragma unroll
        for (int side = 0; side < 2; ++side) {
            float total = 0;
#pragma unroll
            for (int k = 0; k < SLOTS; ++k)
                total = add_counted<T>(total, weights[side][k], line[k]);
            shared.totals[waiting][side][threadIdx.x] = total;
        }
        if (++waiting < lesser(FLAT_ROWS, rows_left)) return;
        __syncthreads();
        if (__ballot_sync(ALL_LANES, own_sample() < length)) add_pieces(job);
        target += FLAT_ROWS * job.target.row_stride;
        rows_left -= waiting, waiting = 0;
    }

    INLINE void add_pieces(const FilterJob& job) const {
        const int parts = job.x.cell, first = lesser(own_sample(), length - 1) * parts;
        const auto& totals = shared.totals[own_row()];
        const float* const rising = totals[RISING] + first;
        const float* const falling = totals[FALLING] + first + int(job.source.channels) * parts;
        float left = 0, right = 0;
#pragma unroll 4
        for (int k = 0; k < parts; ++k) left += rising[k], right += falling[k];
        const T sample = to_sample<T>(left + right);
        if (own_sample() < length && own_row() < waiting) *reinterpret_cast<T*>(target) = sample;
    }
};

template <template <class, int> class Source>
INLINE void filter_flat_windows(const FilterJob& job) {
    __shared__ FlatMemory shared;
    SegmentedTile tile(job);
    const auto segment = [&](int i) { return piece_start(job.x, first_piece(job.x, i)); };
    tile.source.left = segment(tile.left);
    tile.source.width = segment(tile.left + tile.width + 1) - tile.source.left;
    with_sample_type(job.source.type, [&](auto zero) {
        using T = decltype(zero);
        const Source<T, THREADS> source(job.source, tile.image, tile.source, shared.ring);
        PieceLine<T, Source<T, THREADS>> line(job, tile, source, shared);
        plan_rows<T, THREADS, 1>(job, tile, shared.rows);
        DownRows::walk<T>(job, tile, line, source, shared.rows);
    });
}

KERNEL(THREADS, FLAT_RESIDENT) stream_flat_windows(const FilterJob job) {
    filter_flat_windows<RowStream>(job);
}

KERNEL(THREADS) flat_windows(const FilterJob job) { filter_flat_windows<InPlace>(job); }
