// Pooling has no weights to share, so each warp makes its target rows by itself, with no barrier.
#include "pool.h"

#include "columns.cuh"

// Reduces the line of some pixels, which starts at sample `begin`. A lane takes GROUP channels.
template <class F, int GROUP>
INLINE void finish_row(const FilterJob& job, const typename F::Total* line, int begin, int left,
                       int pixels, int down, uint8_t* target) {
    const int channels = GROUP > 1 ? GROUP : job.source.channels;
#pragma unroll 1
    for (uint32_t i = lane(); i * GROUP < pixels * channels; i += WARP) {
        const SamplePlace place = GROUP > 1 ? SamplePlace{i, 0} : place_of(i, channels);
        const auto window = column_window<F>(job, left + place.x);
        int at = window.first * channels + place.channel - begin;
        typename F::Total totals[GROUP];
#pragma unroll
        for (auto& total : totals) total = F::NOTHING;
#pragma unroll(GROUP > 1 ? 1 : 4)
        for (int k = 0; k < window.count; ++k, at += channels)
#pragma unroll
            for (int c = 0; c < GROUP; ++c)
                totals[c] = F::add_partial(totals[c], 1, line[padded(at + c)]);
        Filtered<F>* const pixel =
            reinterpret_cast<Filtered<F>*>(target + offset_of(job.target, place));
#pragma unroll
        for (int c = 0; c < GROUP; ++c) pixel[c] = F::finish(totals[c], window.count, down);
    }
}

// The windows of a tile's row fit in one chunk.
template <class F, RowLayout LAYOUT, int GROUP>
INLINE void pool_rows(const FilterJob& job, typename F::Total* line) {
    uint32_t image = blockIdx.x;
    const int left = peel(image, job.tiles_across) * job.tile_width;
    const int top = peel(image, job.tiles_down) * job.tile_height;
    const int bottom = lesser(top + job.tile_height, job.y.target_length);
    const int pixels = lesser(job.tile_width, job.x.target_length - left);
    const int channels = job.source.channels;
    const auto last = column_window<F>(job, left + pixels - 1);
    const int begin = column_window<F>(job, left).first * channels / 16 * 16;
#pragma unroll 1
    for (int y = top + warp_uniform(threadIdx.x / WARP); y < bottom; y += FILTER_ROWS) {
        RowPlan<F> plan;
        plan.window = row_window<F>(job, y);
        plan.start = row_start(job.source, image, plan.window.first);
        const Columns<F> columns = {job, plan, begin, (last.first + last.count) * channels};
        columns.template reduce<LAYOUT>(line);
        __syncwarp();
        uint8_t* const target = element<uint8_t>(job.target, image, y, left, 0);
        finish_row<F, GROUP>(job, line, begin, left, pixels, plan.window.count, target);
        __syncwarp();
    }
}

// Small cells of bytes leave so many totals that finding each would take longer than loading them.
// A lane then takes a whole pixel.
template <class F, RowLayout LAYOUT>
INLINE void pool_by_pixels(const FilterJob& job, typename F::Total* line) {
    with_channels(job.source, [&](auto channels) {
        pool_rows<F, LAYOUT, decltype(channels)::value>(job, line);
    });
}

template <template <class> class Filter>
INLINE void pool_tile(const Pooling& p) {
    __shared__ __align__(16) uint32_t lines[FILTER_ROWS][LINE_LENGTH];
    const FilterJob& job = p.job;
    with_reduction(job.source.type, p.reduction, [&](auto reduction) {
        using R = decltype(reduction);
        using F = Filter<R>;
        const auto line = reinterpret_cast<typename F::Total*>(lines[threadIdx.x / WARP]);
        with_row_layout<typename F::Sample>(job.source, [&](auto layout) {
            constexpr RowLayout LAYOUT = decltype(layout)::value;
            if constexpr (sizeof(typename F::Sample) == 1 && std::is_same_v<F, Cells<R>>)
                if (job.tile_width * job.source.channels > WARP)
                    return pool_by_pixels<F, LAYOUT>(job, line);
            pool_rows<F, LAYOUT, 1>(job, line);
        });
    });
}

KERNEL(FILTER_THREADS, 4) pool_cells(const Pooling p) { pool_tile<Cells>(p); }

KERNEL(FILTER_THREADS, 4) pool_pieces(const Pooling p) { pool_tile<Pieces>(p); }

// A thread for each share of each target sample.
KERNEL(POOL_MOST_SHARES) combine_pieces(const EvenPooling p) {
    __shared__ double memory[POOL_MOST_SHARES];
    const int t = threadIdx.x, share = t % p.shares;
    const uint32_t i = blockIdx.x * (POOL_MOST_SHARES / p.shares) + t / p.shares;
    const bool exists = i < p.target.images * p.target.height * row_samples(p.target);
    with_reduction(p.target.type, p.reduction, [&](auto reduction) {
        using R = decltype(reduction);
        const PiecesOfCell<R> cell(p, exists ? i : 0);
        const auto totals = reinterpret_cast<typename R::GrandTotal*>(memory);
        totals[t] = cell.share(share);
        for (int step = p.shares / 2; step; step /= 2) {
            __syncthreads();
            if (share < step) totals[t] = R::combine(totals[t], totals[t + step]);
        }
        if (exists && share == 0) *cell.target = R::result(totals[t], p.area);
    });
}
