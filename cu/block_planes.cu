// A thread for each row of a block.
#include "block_planes.h"

#include "gpu.cuh"

constexpr int THREADS = 8 * PLANE_TILE_BLOCKS;

template <auto MOVE>
INLINE void move_own_row(const BlockPlane& plane) {
    const StoredGrid grid(plane);
    const int n = blockIdx.x * PLANE_TILE_BLOCKS + threadIdx.x / 8;
    const int x = n % grid.stored_columns, y = n / grid.stored_columns;
    if (y >= grid.stored_rows) return;
    int16_t* const block = plane.coefficients + BLOCK * BlockRow(plane.frame, grid.c, y)[x];
    MOVE(plane, grid, block, x, y, threadIdx.x % 8);
}

KERNEL(THREADS) export_blocks(const __grid_constant__ BlockPlane plane) {
    move_own_row<export_row>(plane);
}
KERNEL(THREADS) import_blocks(const __grid_constant__ BlockPlane plane) {
    move_own_row<import_row>(plane);
}
