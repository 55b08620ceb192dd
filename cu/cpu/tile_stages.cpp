#include "tile_stages.h"

#include "tile_loop.h"

template <class Row> static void each_row(const TileJob& job) {
    for_each_tile(job, [](const TileJob& p, const Tile& tile) {
        for (int y = 0; y < 8; ++y) Row::run(p, tile, y);
    });
}

STAGE copy_tiles(const TileJob& p) {
    with_number_type(p.grid.from.type, [&](auto zero) { each_row<CopyRow<decltype(zero)>>(p); });
}

STAGE reorder_tiles(const TileJob& p) {
    with_number_type(p.grid.from.type, [&](auto zero) { each_row<ReorderRow<decltype(zero)>>(p); });
}

STAGE quantise_tiles(const TileJob& p) {
    with_number_type(p.grid.from.type,
                     [&](auto zero) { each_row<QuantiseRow<decltype(zero)>>(p); });
}

STAGE dequantise_tiles(const TileJob& p) {
    with_integer_type(p.grid.from.type,
                      [&](auto zero) { each_row<DequantiseRow<decltype(zero)>>(p); });
}

STAGE convert_colour_tiles(const TileJob& p) { each_row<ConvertColourRow>(p); }
STAGE downsample_tiles(const TileJob& p) { each_row<DownsampleRow>(p); }
STAGE upsample_tiles(const TileJob& p) { each_row<UpsampleRow>(p); }
