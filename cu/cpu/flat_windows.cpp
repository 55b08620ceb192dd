#include "flat_windows.h"

#include "row_loop.h"
#include "separable_loops.h"
#include "vectors.h"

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
    using Pixel = std::conditional_t<LANES == 1, float, Float4>;
    // Whole vectors go in and out, or the compiler would keep the totals in memory.
    const auto weigh = [](Pixel total, float weight, const float* sums) INLINE_LAMBDA {
        if (!counts<T>(weight)) return total;
        float lanes[LANES];
        store(lanes, total);
#pragma GCC unroll 1
        for (int c = 0; c < LANES; ++c) lanes[c] = fmaf(weight, sums[c], lanes[c]);
        return load<Pixel>(lanes);
    };
    Pixel left = {};  // of the window that ends with the next segment
    for (int segment = 0; segment <= job.target.width; ++segment) {
        Pixel sides[2] = {};
        for (int part = 0; part < job.x.cell; ++part, ++piece) {
            Pixel totals[2] = {};
            const float* sums = line + piece->first * channels;
            for (int k = 0; k < piece->count; ++k, sums += channels)
                for (const Side side : {RISING, FALLING})
                    totals[side] = weigh(totals[side], piece->weights[k][side], sums);
            for (const Side side : {RISING, FALLING}) sides[side] += totals[side];
        }
        float window[LANES];
        store(window, left + sides[FALLING]);
        for (int c = 0; segment && c < channels; ++c) *target++ = to_sample<T>(window[c]);
        left = sides[RISING];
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
