// Aiming on the GPU: a thread block for each row of pixels, then eight threads for each 8x8 block.
#include "aim.h"

#include "block_rows.cuh"

constexpr int THREADS = 8 * AIM_TILE_BLOCKS;

KERNEL(THREADS) copy_strips(const StripCopy strips) {
    for (int x = threadIdx.x; x < strips.width; x += THREADS) copy_pixel(strips, x, blockIdx.x);
}

KERNEL(THREADS) compare_pixels(const Comparison p) {
    const int y = blockIdx.x, channels = channel_count(p.given);
    if (is_seam(p, y)) return;
    const uint8_t* const __restrict__ picture = p.picture + int64_t(y) * p.width * channels;
    const uint8_t* const __restrict__ decoded = p.decoded + int64_t(y) * p.width * channels;
    int16_t* const __restrict__ residuals = residual_row(p.residuals, 0, y);
    unsigned long long error = 0;
#pragma unroll 4
    for (int x = threadIdx.x; x < p.width; x += THREADS)
        error += compare_pixel(picture + x * channels, decoded + x * channels, p.given, p.coded,
                               p.residuals.origin, residuals + x, p.residuals.plane_size);
    error = block_sum<THREADS>(error);
    if (!threadIdx.x) atomicAdd(reinterpret_cast<unsigned long long*>(p.error), error);
}

struct ThreadLanes {
    using Row = int;
    BlockTile<THREADS>& tile;
    int column;

    INLINE int load(const int16_t* row) const { return row[column]; }
    INLINE int pairs(const int16_t* row) const { return reinterpret_cast<const int*>(row)[column]; }
    INLINE void store(int16_t* row, int value) const { row[column] = value; }
    INLINE int first_only(int value) const { return column ? 0 : value; }
    INLINE void transpose(int (&rows)[8]) const { tile.transpose(rows); }
};

// The components take thread blocks in turn. Subsampled ones leave their later turns unused.
KERNEL(THREADS) aim_blocks(const __grid_constant__ Aiming p) {
    __shared__ BlockTile<THREADS> tile;
    const int component = blockIdx.x % p.components;
    const int first = blockIdx.x / p.components * AIM_TILE_BLOCKS;
    const Component c = p.frame.sampling.components[component];
    const int columns = p.frame.mcu_columns * c.h, count = columns * p.frame.mcu_rows * c.v;
    if (first >= count) return;
    const int wanted = first + threadIdx.x / 8, n = lesser(wanted, count - 1);
    aim_block(ThreadLanes{tile, int(threadIdx.x % 8)}, p, component, n % columns, n / columns,
              n == wanted);
}
