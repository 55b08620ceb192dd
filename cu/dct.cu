// The 8x8 DCT of every tile of an array, three times over: each kernel improves on the one before.
// All give TILES_AT_ONCE tiles to a thread block. The arithmetic is in tile_dct.h.
#include "tile_dct.h"
#include "tiles.cuh"

// 1. A thread for each coefficient: the textbook's two matrix products, in shared memory.
//
// That is 16 multiplications a coefficient. Worse, constant memory serves a warp one address at a
// time, and here neighbouring threads want different cosines.
KERNEL(64) dct_by_coefficient(const TileJob p) {
    __shared__ float samples[8][8], halfway[8][8];
    const int y = threadIdx.x / 8, x = threadIdx.x % 8;
    const Tile* tiles = locate_own_tiles(p);
    for (int t = 0; t < own_tile_count(p); ++t) {
        samples[y][x] = read_sample(p, tiles[t], y, x);
        __syncthreads();

        float sum = 0;
        for (int i = 0; i < 8; ++i) sum += samples[y][i] * cosine(p, i, x);  // P · C
        halfway[y][x] = sum;
        __syncthreads();

        sum = 0;
        for (int i = 0; i < 8; ++i) sum += cosine(p, i, y) * halfway[i][x];  // Cᵀ · (P · C)
        write_sample(p, tiles[t], y, x, sum);
    }
}

// 2. A thread for each row, and then for each column.
//
// With a whole row in its registers, a thread can use the cosines' even and odd symmetry: 22
// multiplications for eight coefficients, not 64. All threads now want the same cosine at the same
// time. But they move one sample at a time, and a warp's samples lie far apart in memory.
KERNEL(8 * TILES_AT_ONCE) dct_by_row(const TileJob p) {
    __shared__ float halfway[TILES_AT_ONCE][8][9];  // the ninth column avoids bank conflicts
    const int t = threadIdx.x / 8, line = threadIdx.x % 8;
    const Tile tile = locate_own_tiles(p)[t];
    FloatTransform<float> transform;
    float values[8];

    for (int x = 0; x < 8; ++x) values[x] = read_sample(p, tile, line, x);
    transform.pass(values, p.inverse);
    for (int x = 0; x < 8; ++x) halfway[t][line][x] = values[x];
    __syncthreads();

    for (int y = 0; y < 8; ++y) values[y] = halfway[t][y][line];
    transform.pass(values, p.inverse);
    if (t < own_tile_count(p))
        for (int y = 0; y < 8; ++y) write_sample(p, tile, y, line, values[y]);
}

// 3. The tuned kernel: the same passes, with moving the samples made a step of its own.
//
// The arithmetic now takes less time than the memory does, so this is written like a fast copy.
// Threads move 16 bytes at a time, in memory order, and each asks for all of its share before it
// waits for any. Shared memory then hands the samples to whichever thread transforms them.

constexpr int THREADS = 128;
constexpr int RUNS = TILES_AT_ONCE * 16 / THREADS;  // of four samples, for each thread
constexpr int LINES = TILES_AT_ONCE * 8 / THREADS;

// The ninth row puts neighbouring tiles in different banks.
template <class Value> using SharedTile = Run<Value, 4>[9][2];

// Where this thread's i-th run is. A warp's runs are adjacent in memory: tile after tile if each
// tile's rows follow one another, as `tile` leaves them, and otherwise along a row of the plane.
struct RunPosition {
    int tile, y, half;
    int64_t offset;

    INLINE RunPosition(const TileLayout& layout, int i) {
        const bool tiled = layout.row_stride == 8 * layout.column_stride;
        const int tile_step = tiled ? THREADS / 16 : 0;
        const int y_step = tiled ? 0 : THREADS / 2 / TILES_AT_ONCE;
        const unsigned row = threadIdx.x / 2;
        tile = (tiled ? row / 8 : row % TILES_AT_ONCE) + i * tile_step;
        y = (tiled ? row % 8 : row / TILES_AT_ONCE) + i * y_step;
        half = threadIdx.x % 2;
        offset = offset_of(layout, y, 4 * half);
    }
};

template <class T, class Value>
INLINE void load_tiles(const TileLayout& layout, const Tile* tiles, SharedTile<Value>* shared) {
    const uint8_t* from[RUNS];
    bool packed = true;
#pragma unroll
    for (int i = 0; i < RUNS; ++i) {
        const RunPosition at(layout, i);
        from[i] = tiles[at.tile].from + at.offset;
        packed &= Run<T, 4>::is_packed(from[i], layout.column_stride);
    }
    // One choice for all the runs: with a choice for each, every load would wait for the last.
    Run<T, 4> runs[RUNS];
    if (packed) {
#pragma unroll
        for (int i = 0; i < RUNS; ++i) runs[i] = *reinterpret_cast<const Run<T, 4>*>(from[i]);
    } else {
#pragma unroll
        for (int i = 0; i < RUNS; ++i) runs[i] = Run<T, 4>::gather(from[i], layout.column_stride);
    }
#pragma unroll
    for (int i = 0; i < RUNS; ++i) {
        const RunPosition at(layout, i);
        shared[at.tile][at.y][at.half] = runs[i].template as<Value>();
    }
}

template <class Value>
INLINE void store_tiles(const TileJob& p, const Tile* tiles, const SharedTile<Value>* shared) {
#pragma unroll
    for (int i = 0; i < RUNS; ++i) {
        const RunPosition at(p.grid.to, i);
        const Run<Value, 4> run = shared[at.tile][at.y][at.half];
        if (at.tile < own_tile_count(p))
            run.write(tiles[at.tile].to + at.offset, p.grid.to.column_stride);
    }
}

template <class Transform, class Value>
INLINE void pass_over_rows(Transform& transform, SharedTile<Value>& tile, bool inverse) {
    auto& row = reinterpret_cast<Run<Value>&>(tile[threadIdx.x % 8]);
    Run<Value> run = row;
    transform.pass(run.values, inverse, !inverse);
    row = run;
}

template <class Transform, class Value>
INLINE void pass_over_columns(Transform& transform, SharedTile<Value>& tile, bool inverse) {
    Value* column = reinterpret_cast<Value*>(tile) + threadIdx.x % 8;
    Value values[8];
#pragma unroll
    for (int y = 0; y < 8; ++y) values[y] = column[8 * y];
    transform.pass(values, inverse, inverse);
#pragma unroll
    for (int y = 0; y < 8; ++y) column[8 * y] = values[y];
}

template <class Transform> INLINE void transform_tiles(const TileJob& p, Transform& transform) {
    __shared__ SharedTile<typename Transform::Value> shared[TILES_AT_ONCE];
    const Tile* tiles = locate_own_tiles(p);
    Transform::with_input_type(p.grid.from.type, [&](auto zero) {
        load_tiles<decltype(zero)>(p.grid.from, tiles, shared);
    });
    __syncthreads();
#pragma unroll
    for (int i = 0; i < LINES; ++i) {
        // A tile's eight threads are in one warp. The exact transform rounds between its passes,
        // so their order matters: rows first going forward, and columns first coming back.
        auto& tile = shared[(i * THREADS + threadIdx.x) / 8];
        if (p.inverse) {
            pass_over_columns(transform, tile, true);
            __syncwarp();
            pass_over_rows(transform, tile, true);
        } else {
            pass_over_rows(transform, tile, false);
            __syncwarp();
            pass_over_columns(transform, tile, false);
        }
    }
    __syncthreads();
    store_tiles(p, tiles, shared);
}

KERNEL(THREADS) dct_tuned(const TileJob p) {
    FloatTransform<float> transform;
    transform_tiles(p, transform);
}

KERNEL(THREADS) dct_exact(const TileJob p) {
    ExactTransform<int32_t> transform;
    transform_tiles(p, transform);
    if (transform.excess) *p.refused = true;
}
