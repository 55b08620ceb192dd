#include "pool.h"

#include "pack_pixels.h"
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
    const auto cell_at = [&](int64_t i) INLINE_LAMBDA {
        return R::of_four(top[i], top[i + C], bottom[i], bottom[i + C]);
    };
    const int64_t width = p.target.width;
    if constexpr (C == 3) {
        // Vectors part such pixels slowly, so this pools at every pixel and keeps every other.
        constexpr int64_t STRETCH = 512;
        alignas(64) T cells[2 * C * STRETCH];
        for (int64_t x = 0; x < width; x += STRETCH) {
            const int64_t count = lesser(STRETCH, width - x);
            for (int64_t i = 0; i < (2 * count - 1) * C; ++i) cells[i] = cell_at(2 * C * x + i);
            close_gaps<C>(cells, 2 * C, to + x * C, count);
        }
    } else {
        for (int64_t x = 0; x < width; ++x)
            for (int c = 0; c < C; ++c) to[x * C + c] = cell_at(2 * C * x + c);
    }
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
