// Moves a component's coefficients between the codec's storage and an array that callers see.
#pragma once

#include "frame.h"

// The array is (rows, columns, 8, 8), with strides in bytes that may turn and mirror it.
struct BlockPlane {
    int16_t* coefficients;
    uint8_t* array;
    int64_t row_stride;
    int64_t column_stride;
    int64_t v_stride;
    int64_t u_stride;
    uint8_t* out_of_range;  // zeroed
    uint64_t negated;       // a bit for each coefficient of a block
    int32_t component;
    Frame frame;
};

constexpr int PLANE_TILE_BLOCKS = 32;

// What 8-bit samples can give, and so what the Huffman codes have room for (T.81 F.1.2).
constexpr int MOST_COEFFICIENT = 1023;

INLINE int16_t& element(const BlockPlane& plane, int x, int y, int v, int u) {
    return *reinterpret_cast<int16_t*>(plane.array + y * plane.row_stride +
                                       x * plane.column_stride + v * plane.v_stride +
                                       u * plane.u_stride);
}

// One component's blocks, with the fillers that its storage has.
struct StoredGrid {
    const Component& c;
    int columns, rows, stored_columns, stored_rows;

    INLINE StoredGrid(const BlockPlane& plane)
        : c(plane.frame.sampling.components[plane.component]) {
        const Frame& f = plane.frame;
        columns = block_columns(f, c), rows = block_rows(f, c);
        stored_columns = c.group_blocks ? f.mcu_columns * c.h : columns;
        stored_rows = c.group_blocks ? f.mcu_rows * c.v : rows;
    }
};

// Each of these moves row v of the block at (x, y), which is stored at `block`.
INLINE void export_row(const BlockPlane& plane, const StoredGrid& grid, int16_t* block, int x,
                       int y, int v) {
    if (x >= grid.columns || y >= grid.rows) return;
    memcpy(&element(plane, x, y, v, 0), block + 8 * v, 8 * sizeof *block);  // the array is packed
}

INLINE void import_row(const BlockPlane& plane, const StoredGrid& grid, int16_t* block, int x,
                       int y, int v) {
    const bool filler = leave_filler(grid.columns, grid.rows, grid.c.h, x, y);
    int16_t row[8];
    bool fits = true;
#pragma unroll
    for (int u = 0; u < 8; ++u) {
        const int value = filler && (u | v) ? 0 : element(plane, x, y, v, u);
        const int held = clamp(value, -MOST_COEFFICIENT - !(u | v), MOST_COEFFICIENT);
        fits &= held == value;
        row[u] = plane.negated >> (8 * v + u) & 1 ? -held : held;
    }
    memcpy(block + 8 * v, row, sizeof row);
    if (!fits) *plane.out_of_range = true;
}
