// The pooling of pool.cu, to the same bits, for wide rows. It is as fast at any alignment.
#pragma once

#include "pool.h"
#include "row_stream.cuh"

constexpr int THREADS = POOL_STREAM_THREADS;

struct PoolMemory {
    Ring<THREADS> ring;
    uint32_t line[banked(Ring<THREADS>::SAMPLES)];
};

// For narrow cells of one width. A thread holds one channel of a few, and needs no other thread.
template <class F, int CELL>
struct HeldCells {
    static constexpr int RUN = STREAM_SLOTS / CELL, SLOTS = RUN * CELL;

    const FilterJob& job;
    const Tile& tile;

    INLINE SamplePlace sample(int slot) const {
        const SamplePlace cell = place_of(own(slot / CELL), job.source.channels);
        return {cell.x * CELL + slot % CELL, cell.channel};
    }

    INLINE void finish_row(const typename F::Total (&line)[SLOTS], int down,
                           Filtered<F>* target) const {
        // An integer that is alone in its cell needs no slow conversions.
        if (CELL == 1 && down == 1 && !IS_FLOAT<Filtered<F>>)
            store_row(line, target, [](auto total) { return total; });
        else store_row(line, target, [&](auto total) { return F::finish(total, CELL, down); });
    }

    template <class Finish>
    INLINE void store_row(const typename F::Total (&line)[SLOTS], Filtered<F>* target,
                          const Finish& finish) const {
#pragma unroll
        for (int i = 0; i < RUN; ++i) {
            auto total = F::NOTHING;
#pragma unroll
            for (int k = 0; k < CELL; ++k) total = F::add_partial(total, 1, line[i * CELL + k]);
            const auto result = finish(total);
            if (own(i) < tile.width * int(job.source.channels)) target[own(i)] = result;
        }
    }

    static INLINE int own(int i) { return i * THREADS + threadIdx.x; }
};

// For any windows. The line goes through shared memory.
template <class F>
struct SharedCells {
    static constexpr int SLOTS = STREAM_SLOTS;

    const FilterJob& job;
    const Tile& tile;
    typename F::Total* line;

    INLINE SamplePlace sample(int slot) const {
        return place_of(slot * THREADS + threadIdx.x, job.source.channels);
    }

    INLINE void finish_row(const typename F::Total (&own)[SLOTS], int down,
                           Filtered<F>* target) const {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < SLOTS; ++i) line[banked(i * THREADS) + banked(threadIdx.x)] = own[i];
        __syncthreads();
        const int channels = job.source.channels;
        const int begin = column_window<F>(job, tile.left).first * channels;
#pragma unroll 1
        for (int first = 0; first < tile.width * channels; first += THREADS)
            if (const int i = first + threadIdx.x; i < tile.width * channels)
                target[i] = pool_window<F>(job, place_of(tile.left * channels + i, channels), down,
                                           begin, [&](int k) { return line[banked(k)]; });
    }
};

template <class F, class Line>
INLINE void pool_rows(const FilterJob& job, const Tile& tile, const Line& line,
                      const RowStream<typename F::Sample, THREADS>& source) {
    using T = typename F::Sample;
    int offsets[Line::SLOTS];
    typename F::Total totals[Line::SLOTS];
#pragma unroll
    for (int i = 0; i < Line::SLOTS; ++i)
        offsets[i] = source.offset_of(line.sample(i)), totals[i] = F::NOTHING;
    uint8_t* target = tile.corner(job);
    int y = tile.top, down = row_window<F>(job, y).count, end = down;
    source.for_each_half([&](int top, int bottom, const uint8_t* row) {
#pragma unroll 1
        while (true) {
#pragma unroll 1
            for (const int stop = lesser(end, bottom); top < stop; ++top, row += source.pitch)
#pragma unroll
                for (int i = 0; i < Line::SLOTS; ++i)
                    totals[i] =
                        F::add_sample(totals[i], 1, *reinterpret_cast<const T*>(row + offsets[i]));
            if (top < end) break;
            line.finish_row(totals, down, reinterpret_cast<Filtered<F>*>(target));
            if (++y == tile.top + tile.height) break;
#pragma unroll
            for (auto& total : totals) total = F::NOTHING;
            target += job.target.row_stride;
            end += down = row_window<F>(job, y).count;
        }
    });
}

// A wider last cell would slow a whole tile, so it has one of its own. Says if this is that one.
INLINE bool set_remainder_apart(const FilterAxis& axis, Tile& tile) {
    if (axis.cell * axis.target_length == axis.source_length) return false;
    const int last = axis.target_length - 1;
    tile.left = lesser(tile.left, last);
    tile.width = clamp(last - tile.left, 1, greater(tile.width, 1));
    return tile.left == last;
}

INLINE void pool_tile(const Pooling& p, int own) {
    __shared__ PoolMemory shared;
    const FilterJob& job = p.jobs[own];
    Tile tile(job, blockIdx.x - job.first_tile);
    const bool is_held =
        own >= p.in_pieces && job.x.cell <= STREAM_SLOTS && !set_remainder_apart(job.x, tile);
    with_pooling(p, own, [&](auto filter) {
        using F = decltype(filter);
        const int left = column_window<F>(job, tile.left).first;
        const int top = row_window<F>(job, tile.top).first;
        const auto right = column_window<F>(job, tile.left + tile.width - 1);
        const auto bottom = row_window<F>(job, tile.top + tile.height - 1);
        const Region region = {left, top, right.first + right.count - left,
                               bottom.first + bottom.count - top};
        const RowStream<typename F::Sample, THREADS> source(job.source, tile.image, region,
                                                            shared.ring);
        if constexpr (F::IS_WHOLE)
            if (is_held)
                return with_held_cell<1>(job.x.cell, [&](auto cell) {
                    pool_rows<F>(job, tile, HeldCells<F, decltype(cell)::value>{job, tile}, source);
                });
        const auto line = reinterpret_cast<typename F::Total*>(shared.line);
        pool_rows<F>(job, tile, SharedCells<F>{job, tile, line}, source);
    });
}
