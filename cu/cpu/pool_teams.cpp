#include "pool_teams.h"

#include "row_loop.h"
#include "separable_loops.h"
#include "vectors.h"

namespace {

using R = Mean<float>;
constexpr int RUN = RUN_PIXELS<float>;
static_assert(sizeof(Float4) == RUN_BYTES);

// Deals a cell's runs to the totals of the lanes.
template <int C>
INLINE void deal_runs(const Tensor& source, const GridPart& part, const uint8_t* row,
                      Float4 (*totals)[C]) {
    const int64_t width = part.x.length, lanes = part.lanes;
    const int64_t packed = has_packed_rows<float>(source) ? width / RUN * RUN : 0;
    int64_t dealt = 0;
    const auto deal = [&](const auto& vector) INLINE_LAMBDA {
        Float4* const own = totals[dealt & (lanes - 1)];
        if (dealt++ < lanes)
            for (int i = 0; i < C; ++i) own[i] = vector(i);
        else
            for (int i = 0; i < C; ++i) own[i] += vector(i);
    };
    for (int y = part.y.length; y; --y, row += source.row_stride) {
        int64_t x = 0;
        for (; x < packed; x += RUN)
            deal([&](int64_t i) { return load<Float4>(row + sizeof(float) * (x * C + 4 * i)); });
        const auto at = [&](uint32_t i) {
            const SamplePlace place = {uint32_t(x) + i / C, i % C};
            return place.x < width ? load<float>(row + offset_of(source, place)) : R::NOTHING;
        };
        for (; x < width; x += RUN)
            deal([&](int i) {
                return Float4{at(4 * i), at(4 * i + 1), at(4 * i + 2), at(4 * i + 3)};
            });
    }
}

template <int C>
VECTORISED void average_row(const FilterJob grid, const GridPart part, int image, int row) {
    Float4 runs[TEAM_THREADS][C];
    float totals[TEAM_THREADS * C];
    for (int column = part.x.first; column < part.x.first + part.x.count; ++column) {
        deal_runs<C>(grid.source, part, cell_corner(grid, image, row, column), runs);
        for (int64_t lane = 0; lane < part.lanes; ++lane)
            for (int c = 0; c < C; ++c)
                totals[lane * C + c] = combine_run<C>(reinterpret_cast<float*>(runs[lane]) + c);
        combine_as_tree<R, C>(totals, part.lanes);
        for (int c = 0; c < C; ++c)
            *element<float>(grid.target, image, row, column, c) =
                R::result_of_piece(totals[c], part.x.length * part.y.length);
    }
}

template <int C>
void average_cells(const FilterJob& grid, const GridPart& part) {
    const int64_t rows = part.y.count;
    const int64_t samples = int64_t(part.x.count) * part.x.length * part.y.length * C;
    const int64_t grain = ceil_div<int64_t>(TASK_SAMPLES, samples);
    parallel_ranges(grid.source.images * rows, grain, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
            average_row<C>(grid, part, i / rows, part.y.first + i % rows);
    });
}

}  // namespace

// Only a sum of floats has to follow the GPU's order.
STAGE pool_teams(const TeamPooling& p) {
    with_reduction(p.grid.source.type, p.reduction, [&](auto reduction) {
        if constexpr (std::is_same_v<decltype(reduction), R>)
            with_channels(p.grid.source.channels, [&](auto channels) {
                for (int i = 0; i < p.count; ++i)
                    average_cells<decltype(channels)::value>(p.grid, p.parts[i]);
            });
        else filter_images<Cells<decltype(reduction)>>(p.grid);
    });
}
