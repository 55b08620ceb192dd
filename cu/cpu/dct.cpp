// The ladder of cu/dct.cu as loops. Here the tuned step holds a tile in eight vectors.
#include "tile_dct.h"
#include "tile_loop.h"
#include "vectors.h"

namespace {

template <template <class> class Transform, class V, class T>
INLINE Transform<V> transform_tile(const TileJob& p, const Tile& tile) {
    using Value = typename Transform<V>::Value;
    const TileLayout &from = p.grid.from, &to = p.grid.to;
    Transform<V> transform;
    const int64_t step = from.column_stride / int64_t(sizeof(T));
    V rows[8];
#pragma GCC unroll 8
    for (int y = 0; y < 8; ++y)
        rows[y] = widen<V>(reinterpret_cast<const T*>(tile.from + offset_of(from, y)), step);
    // A pass over the vectors transforms the columns. Going forward, the rows come first.
    if (!p.inverse) transpose(rows);
    transform.pass(rows, p.inverse, true);
    transpose(rows);
    transform.pass(rows, p.inverse, false);
    if (p.inverse) transpose(rows);
#pragma GCC unroll 8
    for (int y = 0; y < 8; ++y)
        if (to.column_stride == sizeof(Value)) store(tile.to + offset_of(to, y), rows[y]);
        else load<Run<Value>>(&rows[y]).write(tile.to + offset_of(to, y), to.column_stride);
    return transform;
}

}  // namespace

STAGE dct_by_coefficient(const TileJob& job) {
    for_each_tile(job, [](const TileJob& p, const Tile& tile) {
        float halfway[8][8] = {};
        for (int y = 0; y < 8; ++y)
            for (int x = 0; x < 8; ++x)
                for (int i = 0; i < 8; ++i)
                    halfway[y][x] += read_sample(p, tile, y, i) * cosine(p, i, x);
        for (int y = 0; y < 8; ++y)
            for (int x = 0; x < 8; ++x) {
                float sum = 0;
                for (int i = 0; i < 8; ++i) sum += cosine(p, i, y) * halfway[i][x];
                write_sample(p, tile, y, x, sum);
            }
    });
}

STAGE dct_by_row(const TileJob& job) {
    for_each_tile(job, [](const TileJob& p, const Tile& tile) {
        FloatTransform<float> transform;
        float halfway[8][8], column[8];
        for (int y = 0; y < 8; ++y) {
            for (int x = 0; x < 8; ++x) halfway[y][x] = read_sample(p, tile, y, x);
            transform.pass(halfway[y], p.inverse);
        }
        for (int x = 0; x < 8; ++x) {
            for (int y = 0; y < 8; ++y) column[y] = halfway[y][x];
            transform.pass(column, p.inverse);
            for (int y = 0; y < 8; ++y) write_sample(p, tile, y, x, column[y]);
        }
    });
}

STAGE dct_tuned(const TileJob& job) {
    with_number_type(job.grid.from.type, [&](auto zero) {
        for_each_tile_of<decltype(zero), float>(job, [](const TileJob& p, const Tile& tile) {
            transform_tile<FloatTransform, Float8, decltype(zero)>(p, tile);
        });
    });
}

STAGE dct_exact(const TileJob& job) {
    with_integer_type(job.grid.from.type, [&](auto zero) {
        for_each_tile_of<decltype(zero), int>(job, [](const TileJob& p, const Tile& tile) {
            const auto transform = transform_tile<ExactTransform, Int8, decltype(zero)>(p, tile);
            int32_t any = 0;
            for (int i = 0; i < 8; ++i) any |= transform.excess[i];
            if (any) *p.refused = true;
        });
    });
}
