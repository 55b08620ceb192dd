#include "pool.h"
#include "separable.cuh"

template <template <class> class Filter>
INLINE void pool_tile(const Pooling& p) {
    __shared__ FilterMemory shared;
    with_reduction(p.job.source.type, p.reduction, [&](auto reduction) {
        filter_tile<Filter<decltype(reduction)>>(p.job, blockIdx.x, shared);
    });
}

FILTER_KERNEL pool_cells(const Pooling p) { pool_tile<Cells>(p); }

FILTER_KERNEL pool_pieces(const Pooling p) { pool_tile<Pieces>(p); }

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
