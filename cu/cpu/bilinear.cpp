#include "bilinear.h"

#include <utility>

#include "pack_pixels.h"

namespace {

constexpr int TILE_SAMPLES = 1536, TILE_ROWS = 64;

// The neighbours of a tile's columns. Their samples are gathered first, a pixel at a time, so that
// the arithmetic runs over packed ones.
template <class T, int C>
struct Columns {
    static constexpr int MOST = TILE_SAMPLES / C;

    int count;
    int inner = 0;  // the first so many are in a packed row, and have a pixel after each neighbour
    int first[MOST], second[MOST];
    alignas(64) float first_weights[TILE_SAMPLES], second_weights[TILE_SAMPLES];

    INLINE Columns(const Bilinear& p, int left) : count(lesser<int>(MOST, p.target.width - left)) {
        for (int x = 0; x < count; ++x) {
            const Neighbours n = column_neighbours<T>(p, left + x);
            first[x] = n.first, second[x] = n.second;
            inner += has_packed_rows<T>(p.source) && n.second + 1 < p.source.width;
            for (int i = x * C; i < (x + 1) * C; ++i)
                first_weights[i] = n.first_weight, second_weights[i] = n.second_weight;
        }
    }

    INLINE void interpolate(const Tensor& source, int64_t image, int y, float* values) const {
        alignas(64) T firsts[TILE_SAMPLES + 1], seconds[TILE_SAMPLES + 1];
        gather(source, row_start(source, image, y), first, firsts);
        gather(source, row_start(source, image, y), second, seconds);
#pragma GCC ivdep
        for (int i = 0, length = count * C; i < length; ++i)
            values[i] = along_row(firsts[i], seconds[i], first_weights[i], second_weights[i]);
    }

    INLINE void gather(const Tensor source, const uint8_t* row, const int* columns, T* to) const {
        const auto at = [&](int64_t offset) { return reinterpret_cast<const T*>(row + offset); };
#pragma GCC unroll 8
        for (int64_t x = 0, end = inner; x < end; ++x)
            move_inner_pixel<C>(to + x * C, at(0) + int64_t(columns[x]) * C);
        for (int64_t x = inner, end = count; x < end; ++x)
            for (uint32_t c = 0; c < C; ++c)
                to[x * C + c] = *at(offset_of(source, {uint32_t(columns[x]), c}));
    }
};

template <class T, int C>
VECTORISED void interpolate_tile(const Bilinear& p, int64_t image, int top, int left) {
    const Columns<T, C> columns(p, left);
    const int length = columns.count * C;
    alignas(64) float lines[2][TILE_SAMPLES];
    float *upper = lines[0], *lower = lines[1];
    for (int y = top, upper_row = -2; y < lesser<int64_t>(top + TILE_ROWS, p.target.height); ++y) {
        const Neighbours pair = row_neighbours<T>(p, y);
        if (pair.first != upper_row) {
            if (pair.first == upper_row + 1) std::swap(upper, lower);
            else columns.interpolate(p.source, image, pair.first, upper);
            columns.interpolate(p.source, image, pair.second, lower);
        }
        upper_row = pair.first;
        T* const target = element<T>(p.target, image, y, left, 0);
        for (int i = 0; i < length; ++i)
            target[i] = to_sample<T>(between_rows<T>(upper[i], lower[i], pair));
    }
}

}  // namespace

STAGE bilinear(const Bilinear& p) {
    with_pixel_type(p.source, [&](auto zero, auto channels) {
        using T = decltype(zero);
        constexpr int C = decltype(channels)::value, WIDTH = Columns<T, C>::MOST;
        const int64_t across = ceil_div(p.target.width, WIDTH);
        const int64_t down = ceil_div(p.target.height, TILE_ROWS);
        parallel_for(p.target.images * down * across, [&](uint32_t image) {
            const int left = peel(image, across) * WIDTH, top = peel(image, down) * TILE_ROWS;
            interpolate_tile<T, C>(p, image, top, left);
        });
    });
}
