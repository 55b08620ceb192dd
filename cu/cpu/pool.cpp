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
void combine_cell(const EvenPooling& p, uint32_t i) {
    const PiecesOfCell<R> cell(p, i);
    typename R::GrandTotal totals[POOL_MOST_SHARES];
    for (int share = 0; share < p.shares; ++share) totals[share] = cell.share(share);
    for (int step = p.shares / 2; step; step /= 2)
        for (int share = 0; share < step; ++share)
            totals[share] = R::combine(totals[share], totals[share + step]);
    *cell.target = R::result(totals[0], p.area);
}

template <class R, int C>
VECTORISED void halve_row(const EvenPooling& p, int64_t image, int64_t y) {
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

STAGE pool_cells(const Pooling& p) { pool_images<Cells>(p); }

STAGE pool_pieces(const Pooling& p) { pool_images<Pieces>(p); }

STAGE combine_pieces(const EvenPooling& p) {
    const int length = row_samples(p.target);
    with_reduction(p.target.type, p.reduction, [&](auto reduction) {
        parallel_rows(p.target, [&](int64_t image, int64_t y) {
            for (int i = 0; i < length; ++i)
                combine_cell<decltype(reduction)>(p, (image * p.target.height + y) * length + i);
        });
    });
}

STAGE pool_2x2(const EvenPooling& p) {
    with_pixel_type(p.source, [&](auto zero, auto channels) {
        with_reduction<decltype(zero)>(p.reduction, [&](auto reduction) {
            parallel_rows(p.target, [&](int64_t image, int64_t y) {
                halve_row<decltype(reduction), decltype(channels)::value>(p, image, y);
            });
        });
    });
}
