#include "pool.h"

#include "row_loop.h"
#include "separable_loops.h"

namespace {

template <template <class> class Filter>
void pool_images(const Pooling& p) {
    with_reduction(p.job.source.type, p.reduction,
                   [&](auto reduction) { filter_images<Filter<decltype(reduction)>>(p.job); });
}

template <class R>
VECTORISED void combine_row(const Combining& p, int64_t image, int64_t y) {
    typename R::GrandTotal totals[POOL_MOST_SHARES];
    for (int i = 0; i < row_samples(p.target); ++i) {
        const SamplePlace place = place_of(i, p.target.channels);
        const PiecesOfCell<R> cell(p, image, y, place.x, place.channel);
        for (int share = 0; share < p.shares; ++share) totals[share] = cell.share(share);
        for (int step = p.shares / 2; step; step /= 2)
            for (int share = 0; share < step; ++share)
                totals[share] = R::combine(totals[share], totals[share + step]);
        *cell.target = R::result(totals[0], cell.area);
    }
}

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

STAGE pool_pieces(const Pooling& p) { pool_images<Pieces>(p); }

STAGE combine_pieces(const Combining& p) {
    with_reduction(p.target.type, p.reduction, [&](auto reduction) {
        parallel_rows(p.target, [&](int64_t image, int64_t y) {
            combine_row<decltype(reduction)>(p, image, y);
        });
    });
}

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
    const Tensor &source = p.job.source, &target = p.job.target;
    const bool halves = source.width == 2 * target.width && source.height == 2 * target.height;
    if (halves) pool_2x2({source, target, p.reduction});
    else pool_images<Cells>(p);
}
