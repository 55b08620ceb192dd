// The geometry of a frame and its scans (T.81 A.1 and A.2), and where each block is stored.
//
// A block is 64 int16 coefficients, row by row. The blocks of a sequential scan are stored in the
// order in which it codes them, so that Huffman coding walks straight through memory.
#pragma once

#include "common.h"

constexpr int MOST_COMPONENTS = 4;
constexpr int BLOCK = 64;

// Where in a block each coefficient of the zig-zag order is.
TABLE uint8_t ZIGZAG[BLOCK] = {
    0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48,
    41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23,
    30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63,
};

// Components that are stored interleaved make a group. Groups lie one after another.
struct Component {
    uint8_t h;  // blocks across an MCU
    uint8_t v;
    uint8_t blocks_before;  // in an MCU, those of the frame's earlier components
    uint8_t group_start;    // in an MCU, the blocks of earlier groups
    uint8_t group_blocks;   // in an MCU; 0 for a component stored alone in rows, with no padding
    uint8_t place;          // of its first block, in its group's MCU
};

struct Sampling {
    Component components[MOST_COMPONENTS];
    uint8_t count;
    uint8_t h;  // the greatest factors
    uint8_t v;
    uint8_t mcu_blocks;
};

struct Frame {
    int64_t first_block;  // in the batch's coefficients
    int32_t width;
    int32_t height;
    int32_t mcu_columns;
    int32_t mcu_rows;
    Sampling sampling;
};

INLINE int mcu_count(const Frame& f) { return f.mcu_columns * f.mcu_rows; }

// The blocks that hold samples. Others only fill out the MCUs at the right and the bottom.
INLINE int block_columns(const Frame& f, const Component& c) {
    return ceil_div(f.width * c.h, 8 * f.sampling.h);
}
INLINE int block_rows(const Frame& f, const Component& c) {
    return ceil_div(f.height * c.v, 8 * f.sampling.v);
}

// Finds the blocks in one row of a component.
struct BlockRow {
    int64_t first;
    int h, gap;

    BlockRow() = default;
    INLINE BlockRow(const Frame& f, const Component& c, int y) : h(c.h) {
        first = f.first_block + int64_t(mcu_count(f)) * c.group_start;
        gap = c.group_blocks ? c.group_blocks - c.h : 0;
        if (c.group_blocks)
            first += int64_t(y / c.v) * f.mcu_columns * c.group_blocks + c.place + y % c.v * c.h;
        else first += int64_t(y) * block_columns(f, c);
    }

    INLINE int64_t operator[](int x) const {
        return first + x + (h == 3 ? x / 3 : x >> h / 2) * gap;
    }
};

// A filler block costs least with no AC and the DC of the block coded before it. This moves (x, y)
// from a filler to the real block that it takes its DC from, and says whether it moved.
INLINE bool leave_filler(int columns, int rows, int h, int& x, int& y) {
    const bool filler = x >= columns || y >= rows;
    if (y >= rows) y = rows - 1, x += h - 1 - x % h;
    x = lesser(x, columns - 1);
    return filler;
}

constexpr int PLACE_BITS = 6;

// What a scan header says.
struct ScanShape {
    uint64_t places;  // for each block of its MCU, two bits each: component, DC table, AC table
    uint8_t mcu_blocks;
    uint8_t slots;  // a bit for each Huffman table that it uses
    uint8_t progressive;
    uint8_t first;  // the band, in zig-zag order
    uint8_t last;
    uint8_t high_bit;  // 0 in a band's first scan
    uint8_t low_bit;
};

struct Place {
    int bits;

    INLINE Place(uint64_t places, int index) : bits(int(places >> PLACE_BITS * index)) {}
    INLINE int component() const { return bits & 3; }
    INLINE int dc_table() const { return bits >> 2 & 3; }
    INLINE int ac_table() const { return bits >> 4 & 3; }
};

INLINE const Component& first_component(const Frame& f, const ScanShape& shape) {
    return f.sampling.components[Place(shape.places, 0).component()];
}

// A scan of one component has MCUs of one block, and no fillers (A.2.2).
INLINE int scan_columns(const Frame& f, const ScanShape& shape) {
    return shape.mcu_blocks > 1 ? f.mcu_columns : block_columns(f, first_component(f, shape));
}
INLINE int scan_rows(const Frame& f, const ScanShape& shape) {
    return shape.mcu_blocks > 1 ? f.mcu_rows : block_rows(f, first_component(f, shape));
}

constexpr int MOST_MCU_BLOCKS = 10;

// Finds the block at one place in each MCU of a scan's row y, however it is stored.
struct McuPlace {
    BlockRow row;
    int step, column;

    McuPlace() = default;
    INLINE McuPlace(const Frame& f, const ScanShape& shape, int place, int y) {
        const int index = Place(shape.places, place).component();
        int rank = 0;
        while (rank < place && Place(shape.places, place - rank - 1).component() == index) ++rank;
        const Component& c = f.sampling.components[index];
        step = shape.mcu_blocks > 1 ? c.h : 1, column = rank % step;
        row = BlockRow(f, c, shape.mcu_blocks > 1 ? y * c.v + rank / step : y);
    }

    INLINE int64_t operator[](int x) const { return row[x * step + column]; }
};

class McuRow {
    McuPlace places[MOST_MCU_BLOCKS];

  public:
    INLINE McuRow(const Frame& f, const ScanShape& shape, int y) {
        for (int i = 0; i < shape.mcu_blocks; ++i) places[i] = McuPlace(f, shape, i, y);
    }

    INLINE int64_t block(int x, int place) const { return places[place][x]; }
};

// A scan's blocks: how restart markers divide them and, if it is sequential, where they start.
struct ScanBlocks {
    int64_t first;
    int count, interval;

    INLINE ScanBlocks(const Frame& f, const ScanShape& shape, int restart_interval) {
        first = f.first_block + int64_t(mcu_count(f)) * first_component(f, shape).group_start;
        count = scan_columns(f, shape) * scan_rows(f, shape) * shape.mcu_blocks;
        interval = restart_interval ? lesser(restart_interval * shape.mcu_blocks, count) : count;
    }

    INLINE int in_segment(int segment) const {
        return lesser(interval, count - segment * interval);
    }
};

constexpr int MARKER_PREFIX = 255;
constexpr int FIRST_RESTART_MARKER = 208;

INLINE int restart_marker(int segment) { return FIRST_RESTART_MARKER + segment % 8; }
