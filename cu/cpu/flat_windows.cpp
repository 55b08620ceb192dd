#include "flat_windows.h"

#include <vector>

#include "row_loop.h"
#include "vectors.h"

namespace {

constexpr int LINES = 8;  // that fill a vector

// Adds the run that starts at a piece's pixel k. at(k) gives that pixel of each line.
template <class T, class At>
INLINE void add_run(const TrianglePiece& piece, int k, const At& at, SideTotals<LINES>& totals) {
    const int pixels = lesser(piece.count - k, RUN_PIXELS<T>);
    if constexpr (IS_FLOAT<T>) {
        for (int x = 0; x < pixels; ++x)
            totals.add_floats(piece, k + x, same_bits<Samples<float, LINES>>(at(k + x)).at);
    } else {
        Int8 sums = {}, moments = {};
        for (int x = pixels; x--;) moments += sums, sums += at(k + x);
        using Totals = Samples<int, LINES>;
        totals.add_integers(piece, k, same_bits<Totals>(sums).at, same_bits<Totals>(moments).at);
    }
}

// Filters some lines of the whole batch. Spare lanes of the vectors repeat the last.
template <class T>
VECTORISED void filter_lines(const FlatRows job, const std::vector<TrianglePiece>& pieces,
                             int64_t first, int64_t end) {
    uint8_t *from[LINES], *to[LINES];
    for (int i = 0; i < LINES; ++i) {
        const int64_t line = lesser(first + i, end - 1), c = line % job.source.channels;
        const int64_t row = line / job.source.channels, height = job.source.height;
        from[i] = element<uint8_t>(job.source, row / height, row % height, 0, c);
        to[i] = element<uint8_t>(job.target, row / height, row % height, 0, c);
    }
    SideTotals<LINES> before, lanes[WARP];
    for (int segment = 0; segment <= job.target.width; ++segment, before = lanes[0]) {
        const TrianglePiece piece = pieces[segment];
        const auto at = [&](int k) INLINE_LAMBDA {
            const int64_t offset = (piece.first + k) * job.source.column_stride;
            const auto of = [&](int i) INLINE_LAMBDA { return load<T>(from[i] + offset); };
            using Vector = std::conditional_t<IS_FLOAT<T>, Float8, Int8>;
            return Vector{of(0), of(1), of(2), of(3), of(4), of(5), of(6), of(7)};
        };
        for (int lane = 0; lane < job.lanes; ++lane) lanes[lane] = {};
        for (int k = 0; k < piece.count; k += RUN_PIXELS<T>) {
            SideTotals<LINES>& lane = lanes[k / RUN_PIXELS<T> & (job.lanes - 1)];
            SideTotals<LINES> totals = lane;  // a copy stays in registers
            add_run<T>(piece, k, at, totals);
            lane = totals;
        }
        combine_as_tree<Mean<float>, 2 * LINES>(*lanes->sides, job.lanes);
        for (int i = 0; segment && i < LINES; ++i)
            finish_window<T>(job.target.type, to[i] + (segment - 1) * job.target.column_stride,
                             before, lanes[0], i);
    }
}

template <class T>
VECTORISED void filter_columns(const FlatColumns& job, int64_t image, int y) {
    constexpr int AT_ONCE = 8;
    const auto window = Triangles<float>::window(job.y, y, 1);
    for (int first = 0; first < row_samples(job.target); first += AT_ONCE)
        filter_down<T, AT_ONCE>(job, image, y, window, first, 1);
}

}  // namespace

STAGE flat_rows(const FlatRows& job) {
    std::vector<TrianglePiece> pieces;
    for (int i = 0; i <= job.target.width; ++i) pieces.emplace_back(job.x, i, 1);
    const int64_t lines = job.source.images * job.source.height * job.source.channels;
    const int64_t grain = LINES * ceil_div<int64_t>(TASK_SAMPLES / LINES, job.source.width);
    with_sample_type(job.source.type, [&](auto zero) {
        parallel_ranges(lines, grain, [&](int64_t first, int64_t end) {
            for (; first < end; first += LINES)
                filter_lines<decltype(zero)>(job, pieces, first, end);
        });
    });
}

STAGE flat_columns(const FlatColumns& job) {
    with_sample_type(job.target.type, [&](auto zero) {
        parallel_rows(job.target,
                      [&](int64_t image, int y) { filter_columns<decltype(zero)>(job, image, y); });
    });
}
