#include "ssim.h"

#include "vectors.h"

namespace {

typedef double Double4 __attribute__((vector_size(32)));

template <class T>
VECTORISED float sum_wide_tile(const Similarity& p, int64_t index) {
    const SimilarityTile<T> tile(p, index);
    WideTile wide;
    for (int y = 0; y < tile.rows + SSIM_WINDOW - 1; ++y)
        for (int x = 0; x < SSIM_SPAN; ++x) tile.read(y, x, wide);

    const auto four = [](const double* at) INLINE_LAMBDA { return load<Double4>(at); };
    double sum = 0;
    for (int x = 0; x < tile.columns; x += 4) {
        Double4 sums = {};
        for (int y = 0; y < tile.rows; ++y) sums += wide.similarity(y, x, four);
        for (int i = 0; i < lesser(4, tile.columns - x); ++i) sum += sums[i];
    }
    return sum;
}

template <class T>
VECTORISED void sum_tile(const Similarity& p, int64_t index) {
    const SimilarityTile<T> tile(p, index);
    const int rows = tile.rows + SSIM_WINDOW - 1;
    float s[SSIM_SPAN][SSIM_SPAN], d[SSIM_SPAN][SSIM_SPAN];
    const auto read = [&]() INLINE_LAMBDA {
        for (int y = 0; y < rows; ++y)
            for (int x = 0; x < SSIM_SPAN; ++x) tile.read(y, x, s[y][x], d[y][x]);
    };
    // The branches are alike on purpose: the compiler vectorises the first.
    if (!p.luma && tile.columns == SSIM_TILE) read();
    else read();

    float sum = 0;
    for (int x = 0; x < tile.columns; x += 8) {
        Moments<Float8> filtered[SSIM_SPAN];
        for (int y = 0; y < rows; ++y) {
            Moments<Float8> row = {};
            for (int i = 0; i < SSIM_WINDOW; ++i)
                row.add(moments(load<Float8>(&s[y][x + i]), load<Float8>(&d[y][x + i])),
                        SSIM_WEIGHTS[i]);
            filtered[y] = row;
        }
        Float8 sums = {};
        for (int y = 0; y < tile.rows; ++y) {
            Moments<Float8> window = {};
            for (int i = 0; i < SSIM_WINDOW; ++i) window.add(filtered[y + i], SSIM_WEIGHTS[i]);
            sums += tile.similarity(window);
        }
        for (int i = 0; i < lesser(8, tile.columns - x); ++i) sum += sums[i];
    }
    p.sums[index] = sum == sum ? sum : sum_wide_tile<T>(p, index);
}

}  // namespace

STAGE similarity(const Similarity& p) {
    with_measured_type(p.a.type, [&](auto zero) {
        const int64_t tiles = p.a.images * p.tile_rows * p.tile_columns * p.planes;
        parallel_ranges(tiles, 8, [&](int64_t i, int64_t end) {
            for (; i < end; ++i) sum_tile<decltype(zero)>(p, i);
        });
    });
}
