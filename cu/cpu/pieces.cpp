#include "pieces.h"

#include "row_loop.h"

namespace {

template <class R>
VECTORISED void combine_row(const Combination& job, int64_t image, int y) {
    typename R::GrandTotal totals[MOST_SHARES];
    for (int i = 0; i < row_samples(job.target); ++i) {
        const SamplePlace place = place_of(i, job.target.channels);
        const PiecesOfSample<R> pieces(job, image, y, place.x, place.channel);
        for (int share = 0; share < job.shares; ++share) totals[share] = pieces.share(share);
        combine_as_tree<R>(totals, job.shares);
        pieces.finish(totals[0]);
    }
}

template <class R>
void combine(const Combination& job) {
    parallel_rows(job.target, [&](int64_t image, int y) { combine_row<R>(job, image, y); });
}

}  // namespace

STAGE combine_pieces(const Combining& p) {
    for (int i = 0; i < p.count; ++i)
        with_reduction(p.jobs[i].target.type, p.reduction,
                       [&](auto reduction) { combine<decltype(reduction)>(p.jobs[i]); });
}

STAGE add_pieces(const Combination& job) {
    with_sample_type(job.target.type, [&](auto zero) { combine<Sum<decltype(zero)>>(job); });
}
