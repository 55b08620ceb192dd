#include "bilinear.h"

#include <utility>

#include "cpu.h"

namespace {

constexpr int TILE_SAMPLES = 768, TILE_ROWS = 64;

template <class T>
VECTORISED void interpolate_tile(const Bilinear& p, int64_t image, int top, int start) {
    const int count = lesser(TILE_SAMPLES, row_samples(p.target) - start);
    SampleNeighbours columns[TILE_SAMPLES];
    for (int i = 0; i < count; ++i) {
        const auto [x, channel] = place_of(start + i, p.source.channels);
        const Neighbours n = column_neighbours<T>(p, x);
        columns[i] = {offset_of(p.source, {uint32_t(n.first), channel}),
                      offset_of(p.source, {uint32_t(n.second), channel}), n.first_weight,
                      n.second_weight};
    }
    const auto interpolate_row = [&](int y, float* values) INLINE_LAMBDA {
        const uint8_t* const row = row_start(p.source, image, y);
        for (int i = 0; i < count; ++i) values[i] = along_row<T>(row, columns[i]);
    };
    float lines[2][TILE_SAMPLES], *upper = lines[0], *lower = lines[1];
    for (int y = top, upper_row = -2; y < lesser<int64_t>(top + TILE_ROWS, p.target.height); ++y) {
        const Neighbours pair = row_neighbours<T>(p, y);
        if (pair.first != upper_row) {
            if (pair.first == upper_row + 1) std::swap(upper, lower);
            else interpolate_row(pair.first, upper);
            interpolate_row(pair.second, lower);
        }
        upper_row = pair.first;
        T* const target = element<T>(p.target, image, y, 0, 0) + start;
        for (int i = 0; i < count; ++i)
            target[i] = to_sample<T>(between_rows<T>(upper[i], lower[i], pair));
    }
}

}  // namespace

STAGE bilinear(const Bilinear& p) {
    const int64_t across = ceil_div(row_samples(p.target), TILE_SAMPLES);
    const int64_t down = ceil_div(p.target.height, TILE_ROWS);
    with_sample_type(p.source.type, [&](auto zero) {
        parallel_for(p.target.images * down * across, [&](uint32_t image) {
            const int start = peel(image, across) * TILE_SAMPLES,
                      top = peel(image, down) * TILE_ROWS;
            interpolate_tile<decltype(zero)>(p, image, top, start);
        });
    });
}
