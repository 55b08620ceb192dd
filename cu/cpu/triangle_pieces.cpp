#include "triangle_pieces.h"

#include <vector>

#include "cpu.h"

namespace {

template <class T>
VECTORISED void weigh_row(const FilterJob& job, const std::vector<TrianglePiece>& columns,
                          int64_t image, int y) {
    const Tensor source = job.source;
    const int length = row_samples(source), channels = source.channels;
    const TrianglePiece down(job.y, y, WEIGHT_GAIN<T>);
    std::vector<float> lines(2 * size_t(length));
    float* __restrict const rising = lines.data();
    float* __restrict const falling = rising + length;
    for (int k = 0; k < down.count; ++k) {
        const float weights[] = {down.weight(RISING, k), down.weight(FALLING, k)};
        const auto add_row = [&](const auto& at) INLINE_LAMBDA {
            for (int i = 0; i < length; ++i) {
                const float x = to_weigh(at(i));
                rising[i] = add_counted<T>(rising[i], weights[RISING], x);
                falling[i] = add_counted<T>(falling[i], weights[FALLING], x);
            }
        };
        uint8_t* const row = row_start(source, image, down.first + k);
        if (has_packed_rows<T>(source))
            add_row([&](int i) { return reinterpret_cast<T*>(row)[i]; });
        else add_row([&](int i) { return sample_at<T>(source, row, i); });
    }
    for (const Side side : {RISING, FALLING})
        for (const TrianglePiece& piece : columns)
            for (int c = 0; c < channels; ++c) {
                const float* const line = (side ? falling : rising) + piece.first * channels + c;
                finish_piece<T>(job, piece, image, down.slots[side], c,
                                [&](int k) { return line[k * channels]; });
            }
}

}  // namespace

STAGE triangle_pieces(const FilterJob& job) {
    with_sample_type(job.source.type, [&](auto zero) {
        using T = decltype(zero);
        std::vector<TrianglePiece> columns;
        for (int x = 0; x < job.x.target_length; ++x) columns.emplace_back(job.x, x, SUM_GAIN<T>);
        const int rows = job.y.target_length;
        parallel_for(job.source.images * rows,
                     [&](int64_t i) { weigh_row<T>(job, columns, i / rows, i % rows); });
    });
}
