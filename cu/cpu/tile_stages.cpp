#include "tile_stages.h"

#include "tile_loop.h"

template <template <class> class Row, class T> static void each_row(const TileJob& job) {
    for_each_tile_of<T, T>(job, [](const TileJob& p, const Tile& tile) {
        const auto run = [&]() INLINE_LAMBDA {
            for (int y = 0; y < 8; ++y) Row<T>::run(p, tile, y);
        };
        // The branches are alike on purpose: in the first, the compiler drops the code for edges.
        if (p.grid.from.width - tile.left >= 8 && p.grid.to.width - tile.left >= 8) run();
        else run();
    });
}

template <class Rule, class T> static void each_tile(const TileJob& job) {
    for_each_tile_of<T, typename Rule::Result>(job, [](const TileJob& p, const Tile& tile) {
        RowsByStep<Rule, T, 8>::run(p, tile, 0);
    });
}

// One tile in every N / 8 also does the work of those to its right.
template <template <int> class Row> static void each_long_row(const TileJob& job) {
    constexpr int N = 64;
    for_each_tile(job, [](const TileJob& p, const Tile& tile) {
        if (tile.left % N) return;
        for (int y = 0; y < 8; ++y) Row<N>::run(p, tile, y);
    });
}

STAGE copy_tiles(const TileJob& p) {
    with_number_type(p.grid.from.type, [&](auto zero) { each_row<CopyRow, decltype(zero)>(p); });
}

STAGE reorder_tiles(const TileJob& p) {
    with_number_type(p.grid.from.type, [&](auto zero) { each_row<ReorderRow, decltype(zero)>(p); });
}

STAGE quantise_tiles(const TileJob& p) {
    with_number_type(p.grid.from.type,
                     [&](auto zero) { each_tile<Quantise, decltype(zero)>(p); });
}

STAGE dequantise_tiles(const TileJob& p) {
    with_integer_type(p.grid.from.type,
                      [&](auto zero) { each_tile<Dequantise, decltype(zero)>(p); });
}

STAGE convert_colour_tiles(const TileJob& p) { each_long_row<ConvertColourRow>(p); }
STAGE downsample_tiles(const TileJob& p) { each_long_row<DownsampleRow>(p); }

STAGE upsample_tiles(const TileJob& job) {
    constexpr int N = 256;
    for_each_tile(job, [](const TileJob& p, const Tile& tile) {
        if (tile.left % N == 0) UpsampleTile<N>::run(p, tile);
    });
}
