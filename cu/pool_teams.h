// Pooling in which a team of threads, from one to a whole thread block, reduces each cell.
//
// A cell's rows are cut into runs of pixels, which are dealt in turn to the team's lanes. To add
// floats, a lane keeps a total for each sample of a run, and combines them with combine_run. A tree
// then combines the lanes.
#pragma once

#include "pixel_runs.h"
#include "pool.h"

constexpr int TEAM_THREADS = 256;

// In pixels. A total then fits 32 bits. A mean of bytes is a half, or over 2^-17 from one, so a
// float's quotient rounds to the right integer.
constexpr int TEAM_LARGEST_CELL = 65536;

// Neighbouring cells of one length.
struct CellRange {
    int32_t first;
    int32_t count;
    int32_t length;
};

// Cells of one size. With its remainders, a grid has up to four such parts.
struct GridPart {
    CellRange x;
    CellRange y;
    uint32_t runs;        // in a row of a cell
    uint32_t lanes;       // of a team: a power of two, and no more than a cell has runs
    uint32_t team_cells;  // that a team takes down a column: one, if the team is more than a warp
    uint32_t teams_down;
    int32_t first_tile;
};

struct TeamPooling {
    FilterJob grid;  // which has no tiles
    GridPart parts[POOL_MOST_JOBS];
    int32_t count;
    int32_t reduction;  // a Reduction
};

// One channel's total, from a lane's totals for a run of floats.
template <int C>
INLINE float combine_run(const float* first) {
    static_assert(RUN_PIXELS<float> == 4);
    return (first[0] + first[2 * C]) + (first[C] + first[3 * C]);
}

// The top left sample of a cell.
INLINE uint8_t* cell_corner(const FilterJob& grid, uint32_t image, uint32_t row, uint32_t column) {
    return element<uint8_t>(grid.source, image, row * grid.y.cell, column * grid.x.cell, 0);
}
