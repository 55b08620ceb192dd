#include "flat_windows.h"

#include "separable_loops.h"

namespace {

template <class T>
VECTORISED void filter_rows(const FilterJob& job, const std::vector<TrianglePiece>& pieces,
                            int64_t first, int64_t end) {
    using F = Triangles<T>;
    const int channels = job.source.channels, parts = job.x.cell;
    std::vector<float> line(row_samples(job.source));
    for (int64_t row = first; row < end; ++row) {
        const int64_t image = row / job.target.height, y = row % job.target.height;
        reduce_columns<F>(job, image, row_window<F>(job, y), line.data());
        for (int c = 0; c < channels; ++c) {
            float left = 0;  // of the window that ends with this segment
            for (int segment = 0; segment <= job.target.width; ++segment) {
                float rising = 0, falling = 0;
                for (int part = 0; part < parts; ++part) {
                    const TrianglePiece& piece = pieces[segment * parts + part];
                    const float* const sums = line.data() + piece.first * channels + c;
                    const auto totals = piece.weigh<T>([&](int k) { return sums[k * channels]; });
                    rising += totals.at[RISING], falling += totals.at[FALLING];
                }
                if (segment)
                    *element<T>(job.target, image, y, segment - 1, c) =
                        to_sample<T>(left + falling);
                left = rising;
            }
        }
    }
}

}  // namespace

STAGE flat_windows(const FilterJob& job) {
    with_sample_type(job.source.type, [&](auto zero) {
        using T = decltype(zero);
        std::vector<TrianglePiece> pieces;
        for (int i = first_piece(job.x, 0); i < first_piece(job.x, job.target.width + 1); ++i)
            pieces.emplace_back(job.x, i, SUM_GAIN<T>);
        parallel_ranges(job.target.images * job.target.height, 16, [&](int64_t first, int64_t end) {
            filter_rows<T>(job, pieces, first, end);
        });
    });
}
