// Pooling has no weights to share, so each warp makes its target rows by itself, with no barrier.
#include "pool.h"

#include "columns.cuh"

// The windows of a tile's row fit in one chunk.
template <class F, RowLayout LAYOUT>
INLINE void pool_rows(const FilterJob& job, typename F::Total* line) {
    const Tile tile(job, blockIdx.x);
    const int channels = job.source.channels;
    const auto last = column_window<F>(job, tile.left + tile.width - 1);
    const int begin = column_window<F>(job, tile.left).first * channels / 16 * 16;
#pragma unroll 1
    for (int y = warp_uniform(threadIdx.x / WARP); y < tile.height; y += FILTER_ROWS) {
        RowPlan<F> plan;
        plan.window = row_window<F>(job, tile.top + y);
        plan.start = row_start(job.source, tile.image, plan.window.first);
        const Columns<F> columns = {job, plan, begin, (last.first + last.count) * channels};
        columns.template reduce<LAYOUT>(line);
        __syncwarp();
        const auto target =
            reinterpret_cast<Filtered<F>*>(tile.corner(job) + y * job.target.row_stride);
#pragma unroll 1
        for (int i = lane(); i < tile.width * channels; i += WARP)
            target[i] =
                pool_window<F>(job, place_of(tile.left * channels + i, channels), plan.window.count,
                               begin, [&](int k) { return line[padded(k)]; });
        __syncwarp();
    }
}

template <template <class> class Filter>
INLINE void pool_tile(const Pooling& p) {
    __shared__ __align__(16) uint32_t lines[FILTER_ROWS][LINE_LENGTH];
    const FilterJob& job = p.job;
    with_reduction(job.source.type, p.reduction, [&](auto reduction) {
        using F = Filter<decltype(reduction)>;
        const auto line = reinterpret_cast<typename F::Total*>(lines[threadIdx.x / WARP]);
        with_row_layout<typename F::Sample>(
            job.source, [&](auto layout) { pool_rows<F, decltype(layout)::value>(job, line); });
    });
}

KERNEL(FILTER_THREADS, 4) pool_cells(const Pooling p) { pool_tile<Cells>(p); }

KERNEL(FILTER_THREADS, 4) pool_pieces(const Pooling p) { pool_tile<Pieces>(p); }

// A thread for each share of each target sample.
KERNEL(POOL_MOST_SHARES) combine_pieces(const Combining p) {
    __shared__ double memory[POOL_MOST_SHARES];
    const int t = threadIdx.x, share = t % p.shares;
    uint32_t i = blockIdx.x * (POOL_MOST_SHARES / p.shares) + t / p.shares;
    const bool exists = i < p.target.images * p.target.height * row_samples(p.target);
    if (!exists) i = 0;
    const int64_t c = peel(i, p.target.channels), x = peel(i, p.target.width);
    const int64_t y = peel(i, p.target.height), image = i;
    with_reduction(p.target.type, p.reduction, [&](auto reduction) {
        using R = decltype(reduction);
        const PiecesOfCell<R> cell(p, image, y, x, c);
        const auto totals = reinterpret_cast<typename R::GrandTotal*>(memory);
        totals[t] = cell.share(share);
        for (int step = p.shares / 2; step; step /= 2) {
            __syncthreads();
            if (share < step) totals[t] = R::combine(totals[t], totals[t + step]);
        }
        if (exists && share == 0) *cell.target = R::result(totals[t], cell.area);
    });
}
