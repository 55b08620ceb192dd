#include "pool.h"

#include "row_loop.h"
#include "separable_loops.h"

namespace {

template <class R, int C>
VECTORISED void halve_row(const Halving& p, int64_t image, int64_t y) {
    using T = typename R::Sample;
    if (!has_packed_rows<T>(p.source)) {
        for (int i = 0; i < row_samples(p.target); ++i) halve_sample<R>(p, image, y, i);
        return;
    }
    const T* top = element<T>(p.source, image, 2 * y, 0, 0);
    const T* bottom = element<T>(p.source, image, 2 * y + 1, 0, 0);
    T* __restrict to = element<T>(p.target, image, y, 0, 0);
    for (int64_t x = p.target.width; x; --x, top += 2 * C, bottom += 2 * C, to += C)
        for (int c = 0; c < C; ++c)
            to[c] = pool_four<R>(top[c], top[C + c], bottom[c], bottom[C + c]);
}

}  // namespace

STAGE pool_2x2(const Halving& p) {
    with_pixel_type(p.source, [&](auto zero, auto channels) {
        with_reduction<decltype(zero)>(p.reduction, [&](auto reduction) {
            parallel_rows(p.target, [&](int64_t image, int64_t y) {
                halve_row<decltype(reduction), decltype(channels)::value>(p, image, y);
            });
        });
    });
}

// Some 2x2 cells come here, since a GPU's fast path suits fewer row pitches than a CPU's.
STAGE pool_cells(const Pooling& p) {
    for (int i = 0; i < p.count; ++i) {
        const FilterJob& job = p.jobs[i];
        if (job.x.cell == 2 && job.y.cell == 2 && job.source.width == 2 * job.target.width &&
            job.source.height == 2 * job.target.height)
            pool_2x2({job.source, job.target, p.reduction});
        else with_pooling(p, i, [&](auto filter) { filter_images<decltype(filter)>(job); });
    }
}
