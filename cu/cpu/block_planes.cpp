#include "block_planes.h"

#include "cpu.h"

namespace {

template <auto MOVE>
VECTORISED void move_rows(const BlockPlane plane, int top, int bottom) {
    const StoredGrid grid(plane);
    for (int y = top; y < bottom; ++y) {
        const BlockRow row(plane.frame, grid.c, y);
        for (int x = 0; x < grid.stored_columns; ++x) {
            int16_t* const block = plane.coefficients + BLOCK * row[x];
#pragma GCC unroll 8
            for (int v = 0; v < 8; ++v) MOVE(plane, grid, block, x, y, v);
        }
    }
}

template <auto MOVE>
void move_plane(const BlockPlane& plane) {
    const StoredGrid grid(plane);
    parallel_ranges(grid.stored_rows, ceil_div(2048, grid.stored_columns),
                    [&](int top, int bottom) { move_rows<MOVE>(plane, top, bottom); });
}

}  // namespace

STAGE export_blocks(const BlockPlane& plane) { move_plane<export_row>(plane); }
STAGE import_blocks(const BlockPlane& plane) { move_plane<import_row>(plane); }
