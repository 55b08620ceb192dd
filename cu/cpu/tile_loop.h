// The loop of every stage that works on a grid of tiles.
#pragma once

#include "cpu.h"
#include "tiles.h"

// Flattened, so that all of `visit` is compiled for each instruction set. The job is a copy, which
// the compiler knows that no store can change. FROM and TO tell it the column strides, if not 0.
template <int FROM, int TO, class Visit>
VECTORISED __attribute__((flatten)) void visit_tiles(TileJob p, uint32_t begin, uint32_t end,
                                                     const Visit visit) {
    if (FROM) p.grid.from.column_stride = FROM, p.grid.to.column_stride = TO;
    const uint32_t across = p.grid.lengths[0];
    for (uint32_t index = begin; index < end;) {
        Tile tile = locate_tile(p, index);  // it divides, so the rest of a row is reached in steps
        for (uint32_t count = lesser(end - index, across - index % across); count; --count) {
            visit(p, tile);
            tile.from += p.grid.from.tile_strides[0], tile.to += p.grid.to.tile_strides[0];
            tile.left += 8, ++index;
        }
    }
}

// Calls visit(job, tile) for every tile, on all threads.
template <int FROM = 0, int TO = 0, class Visit>
void for_each_tile(const TileJob& p, const Visit& visit) {
    // Long ranges, so that threads seldom fault on the same fresh page of the result.
    const int64_t grain = clamp<int64_t>(p.grid.tiles / (4 * thread_count()), 512, 32768);
    parallel_ranges(p.grid.tiles, grain, [&](int64_t begin, int64_t end) {
        visit_tiles<FROM, TO>(p, begin, end, visit);
    });
}

// The same, from samples of one type to another. Packed rows get code of their own, since code
// that might gather a row moves even a packed one sample by sample.
template <class From, class To, class Visit>
void for_each_tile_of(const TileJob& p, const Visit& visit) {
    if (p.grid.from.column_stride == sizeof(From) && p.grid.to.column_stride == sizeof(To))
        for_each_tile<sizeof(From), sizeof(To)>(p, visit);
    else for_each_tile(p, visit);
}
