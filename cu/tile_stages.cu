#include "tile_stages.h"
#include "tiles.cuh"

constexpr int THREADS = 8 * TILES_AT_ONCE;

// A thread for each row of a tile. A warp has four neighbouring tiles, so it uses the whole of each
// 32-byte sector that it touches, in a plane or in an array of blocks.
template <class Row> INLINE void each_row(const TileJob& p) {
    const int t = threadIdx.x / 8;
    const Tile tile = locate_own_tiles(p)[t];
    if (t < own_tile_count(p)) Row::run(p, tile, threadIdx.x % 8);
}

KERNEL(THREADS) copy_tiles(const TileJob p) {
    with_number_type(p.grid.from.type, [&](auto zero) { each_row<CopyRow<decltype(zero)>>(p); });
}

KERNEL(THREADS) reorder_tiles(const TileJob p) {
    with_number_type(p.grid.from.type, [&](auto zero) { each_row<ReorderRow<decltype(zero)>>(p); });
}

KERNEL(THREADS) quantise_tiles(const TileJob p) {
    with_number_type(p.grid.from.type,
                     [&](auto zero) { each_row<RowsByStep<Quantise, decltype(zero), 1>>(p); });
}

KERNEL(THREADS) dequantise_tiles(const TileJob p) {
    with_integer_type(p.grid.from.type,
                      [&](auto zero) { each_row<RowsByStep<Dequantise, decltype(zero), 1>>(p); });
}

KERNEL(THREADS, 4) convert_colour_tiles(const TileJob p) { each_row<ConvertColourRow<8>>(p); }

KERNEL(THREADS, fitting(THREADS, 5)) downsample_tiles(const TileJob p) {
    each_row<DownsampleRow<8>>(p);
}

KERNEL(TILES_AT_ONCE) upsample_tiles(const TileJob p) {
    const uint32_t index = blockIdx.x * TILES_AT_ONCE + threadIdx.x;
    if (index < p.grid.tiles) UpsampleTile<8>::run(p, locate_tile(p, index));
}
