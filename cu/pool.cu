// Pooling has no weights to share, so each warp makes its target rows by itself, with no barrier.
#include "pool.h"

#include "columns.cuh"

// The windows of a tile's row fit in one chunk.
template <class F, RowLayout LAYOUT>
INLINE void pool_rows(const FilterJob& job, typename F::Total* line) {
    const Tile tile(job, blockIdx.x - job.first_tile);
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

KERNEL(FILTER_THREADS, 4) pool_cells(const Pooling p) {
    __shared__ __align__(16) uint32_t lines[FILTER_ROWS][LINE_LENGTH];
    const int own = own_job(p.jobs, p.count);
    const FilterJob& job = p.jobs[own];
    with_pooling(p, own, [&](auto filter) {
        using F = decltype(filter);
        const auto line = reinterpret_cast<typename F::Total*>(lines[threadIdx.x / WARP]);
        with_row_layout<typename F::Sample>(
            job.source, [&](auto layout) { pool_rows<F, decltype(layout)::value>(job, line); });
    });
}
