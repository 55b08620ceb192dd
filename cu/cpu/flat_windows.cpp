#include "flat_windows.h"

#include "row_loop.h"
#include "separable_loops.h"

namespace {

struct WeighedPiece {
    int first, count;
    float weights[STREAM_SLOTS][2];  // for each Side
};

// A pixel's channels are the lanes of one vector. With three, the spare lane is never used.
template <class T, int LANES>
INLINE void filter_line(const FilterJob& job, const WeighedPiece* piece, const float* line,
                        T* target) {
    const int channels = job.source.channels;
    float left[LANES] = {};  // of the window that ends with the next segment
    for (int segment = 0; segment <= job.target.width; ++segment) {
        float sides[2][LANES] = {};
        for (int part = 0; part < job.x.cell; ++part, ++piece) {
            float totals[2][LANES] = {};
            const float* sums = line + piece->first * channels;
            for (int k = 0; k < piece->count; ++k, sums += channels)
                for (const Side side : {RISING, FALLING})
#pragma GCC unroll 1
                    for (int c = 0; c < LANES; ++c)
                        totals[side][c] =
                            add_counted<T>(totals[side][c], piece->weights[k][side], sums[c]);
            for (const Side side : {RISING, FALLING})
#pragma GCC unroll 1
                for (int c = 0; c < LANES; ++c) sides[side][c] += totals[side][c];
        }
        for (int c = 0; segment && c < channels; ++c)
            *target++ = to_sample<T>(left[c] + sides[FALLING][c]);
        memcpy(left, sides[RISING], sizeof left);
    }
}

template <class T>
VECTORISED void filter_rows(const FilterJob& job, const WeighedPiece* pieces, int64_t first,
                            int64_t end) {
    using F = Triangles<T>;
    std::vector<float> line(row_samples(job.source) + 3);
    for (int64_t row = first; row < end; ++row) {
        const int64_t image = row / job.target.height, y = row % job.target.height;
        reduce_columns<F>(job, image, row_window<F>(job, y), line.data());
        T* const target = element<T>(job.target, image, y, 0, 0);
        if (job.source.channels == 1) filter_line<T, 1>(job, pieces, line.data(), target);
        else filter_line<T, 4>(job, pieces, line.data(), target);
    }
}

}  // namespace

STAGE flat_windows(const FilterJob& job) {
    with_sample_type(job.source.type, [&](auto zero) {
        using T = decltype(zero);
        std::vector<WeighedPiece> pieces;
        for (int i = first_piece(job.x, 0); i < first_piece(job.x, job.target.width + 1); ++i) {
            const TrianglePiece piece(job.x, i, SUM_GAIN<T>);
            auto& weights = pieces.emplace_back(WeighedPiece{piece.first, piece.count}).weights;
            for (int k = 0; k < piece.count; ++k)
                for (const Side side : {RISING, FALLING}) weights[k][side] = piece.weight(side, k);
        }
        const int grain = ceil_div(TASK_SAMPLES, row_samples(job.source));
        parallel_ranges(
            job.target.images * job.target.height, grain,
            [&](int64_t first, int64_t end) { filter_rows<T>(job, pieces.data(), first, end); });
    });
}
