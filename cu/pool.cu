#include "pool.h"
#include "separable.cuh"

template <template <class> class Filter> INLINE void pool_tile(const Pooling& p) {
    __shared__ FilterMemory shared;
    with_reduction(p.job.source.type, p.reduction, [&](auto reduction) {
        filter_tile<Filter<decltype(reduction)>>(p.job, blockIdx.x, shared);
    });
}

FILTER_KERNEL pool_cells(const Pooling p) { pool_tile<Cells>(p); }

FILTER_KERNEL pool_pieces(const Pooling p) { pool_tile<Pieces>(p); }

// A warp for each target sample.
KERNEL(POOL_THREADS) combine_pieces(const EvenPooling p) {
    const uint32_t i = blockIdx.x * (POOL_THREADS / WARP) + threadIdx.x / WARP;
    if (i >= p.target.images * p.target.height * row_samples(p.target)) return;
    with_reduction(p.target.type, p.reduction, [&](auto reduction) {
        using R = decltype(reduction);
        static_assert(PiecesOfCell<R>::LANES == WARP);
        const PiecesOfCell<R> cell(p, i);
        auto total = cell.share(lane());
#pragma unroll
        for (int step = WARP / 2; step; step /= 2)
            total = R::combine(total, __shfl_xor_sync(ALL_LANES, total, step));
        if (lane() == 0) *cell.target = R::result(total, p.area);
    });
}
