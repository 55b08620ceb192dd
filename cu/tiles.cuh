// How a thread block finds its tiles.
#pragma once

#include "gpu.cuh"
#include "tiles.h"

// How many tiles this thread block has: fewer in the last one.
INLINE int own_tile_count(const TileJob& p) {
    return lesser<uint32_t>(p.grid.tiles - blockIdx.x * TILES_AT_ONCE, TILES_AT_ONCE);
}

// Finding a tile takes divisions, so one warp does it for all. The last fills any spare places.
INLINE const Tile* locate_own_tiles(const TileJob& p) {
    __shared__ Tile tiles[TILES_AT_ONCE];
    if (threadIdx.x < TILES_AT_ONCE) {
        const uint32_t index = blockIdx.x * TILES_AT_ONCE + threadIdx.x;
        tiles[threadIdx.x] = locate_tile(p, lesser(index, p.grid.tiles - 1));
    }
    __syncthreads();
    return tiles;
}
