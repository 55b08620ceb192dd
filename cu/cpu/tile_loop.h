// The loop of every stage that works on a grid of tiles.
#pragma once

#include "cpu.h"
#include "tiles.h"

// Flattened, so that all of `visit` is compiled for each instruction set. The job is a copy, which
// the compiler knows that no store can change.
template <class Visit>
VECTORISED __attribute__((flatten)) void visit_tiles(const TileJob p, uint32_t begin, uint32_t end,
                                                     const Visit visit) {
    for (uint32_t index = begin; index < end; ++index) visit(p, locate_tile(p, index));
}

// Calls visit(job, tile) for every tile, on all threads.
template <class Visit> void for_each_tile(const TileJob& p, const Visit& visit) {
    // Long ranges, so that threads seldom fault on the same fresh page of the result.
    const int64_t grain = clamp<int64_t>(p.grid.tiles / (4 * thread_count()), 512, 32768);
    parallel_ranges(p.grid.tiles, grain,
                    [&](int64_t begin, int64_t end) { visit_tiles(p, begin, end, visit); });
}
