#include "pieces.h"

#include "tree.cuh"

// A thread for each share of each target sample.
template <class R>
INLINE void combine(const Combination& job, double* memory) {
    const Tensor& target = job.target;
    const int t = threadIdx.x, share = t % job.shares;
    uint32_t i = (blockIdx.x - job.first_tile) * (MOST_SHARES / job.shares) + t / job.shares;
    const bool exists = i < target.images * target.height * row_samples(target);
    if (!exists) i = 0;
    const int c = peel(i, target.channels), x = peel(i, target.width), y = peel(i, target.height);
    const PiecesOfSample<R> pieces(job, i, y, x, c);
    auto total = pieces.share(share);
    combine_lanes<R>(&total, job.shares, memory);
    if (exists && share == 0) pieces.finish(total);
}

KERNEL(MOST_SHARES) combine_pieces(const Combining p) {
    __shared__ double memory[MOST_SHARES];
    const Combination& job = p.jobs[own_job(p.jobs, p.count)];
    with_reduction(job.target.type, p.reduction,
                   [&](auto reduction) { combine<decltype(reduction)>(job, memory); });
}

KERNEL(MOST_SHARES) add_pieces(const Combination job) {
    __shared__ double memory[MOST_SHARES];
    with_sample_type(job.target.type,
                     [&](auto zero) { combine<Sum<decltype(zero)>>(job, memory); });
}
