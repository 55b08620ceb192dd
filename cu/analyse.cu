// The encoder's first kernel. A thread block turns the pixels of some MCUs into samples in shared
// memory, and those into quantised coefficients.
#include "analyse.h"

#include "block_rows.cuh"
#include "pixel_rows.cuh"

constexpr int THREADS = 256;
static_assert(DCT_TILE_COLUMNS == WARP && THREADS == 8 * WARP);

// A block's samples, padded so that a warp's stores meet different banks.
struct SampleBlock {
    uint2 rows[9];
};

// Each lane takes a column of blocks, and each warp one of an MCU's eight groups of V rows.
template <int H, int V>
INLINE void sample_tile(const PictureJob& job, int first_mcu, SampleBlock* blocks, int given,
                        int coded) {
    const Frame& f = job.frame;
    const int mcu = first_mcu + lane() / H, half = lane() % H, row = threadIdx.x / WARP;
    if (mcu >= mcu_count(f)) return;
    const int x = (mcu % f.mcu_columns * H + half) * SPAN, group = mcu / f.mcu_columns * 8 + row;
    blocks += lane() / H * f.sampling.mcu_blocks;
    int sums[MOST_COMPONENTS][SPAN / H] = {};
    uint2 full_size[V];
#pragma unroll
    for (int j = 0; j < V; ++j) {
        Span span = {};
        span.load(job.pixels + source_row(group, j, V, f.height) * job.row_stride, x, f.width,
                  channel_count(given), job.column_stride, job.channel_stride);
        if (given == CMYK) span.convert(CMYK, INVERTED_CMYK);
        else if (given != coded) span.convert(RGB, YCBCR);
        full_size[j] = pack_bytes(span.channels[0]);
#pragma unroll
        for (int i = SPAN; i < MOST_COMPONENTS * SPAN; ++i)
            sums[i / SPAN][i % SPAN / H] += span.channels[i / SPAN][i % SPAN];
    }
#pragma unroll
    for (int j = 0, y = row * V; j < V; ++j, ++y)
        blocks[y / 8 * H + half].rows[y % 8] =
            group * V < f.height ? full_size[j] : full_size[V - 1];
#pragma unroll
    for (int c = 1; c < MOST_COMPONENTS; ++c) {
        if (c >= channel_count(given)) break;
        uint32_t* const to = &blocks[H * V + c - 1].rows[row].x + half;
        const auto mean = [&](int i) { return downsample(sums[c][i], H, V, i); };
#pragma unroll
        for (int i = 0; i < SPAN / H; i += 4)
            to[i / 4] = pack_word(mean(i), mean(i + 1), mean(i + 2), mean(i + 3));
    }
}

struct BlockWork {
    int16_t* coefficients;  // null for no work
    int16_t samples;        // which of the tile's blocks
    int8_t component;
    bool filler;
};

INLINE BlockWork find_block(const PictureBatch& batch, const Frame& f, int first_mcu, int n) {
    const int mcu = first_mcu + n / f.sampling.mcu_blocks, place = n % f.sampling.mcu_blocks;
    if (mcu >= mcu_count(f)) return {};
    const int index = greater(place - f.sampling.h * f.sampling.v + 1, 0);
    const Component& c = f.sampling.components[index];
    const int rank = place - c.blocks_before;
    const int x = mcu % f.mcu_columns * c.h + rank % c.h,
              y = mcu / f.mcu_columns * c.v + rank / c.h;
    int from_x = x, from_y = y;
    const bool filler = leave_filler(block_columns(f, c), block_rows(f, c), c.h, from_x, from_y);
    return {batch.coefficients + BLOCK * BlockRow(f, c, y)[x],
            int16_t(n + (from_y - y) * c.h + from_x - x), int8_t(index), filler};
}

KERNEL(THREADS, 4) forward_dct_blocks(const PictureBatch batch) {
    constexpr int MOST_BLOCKS = DCT_TILE_COLUMNS * MOST_COMPONENTS;
    __shared__ PictureJob job;
    __shared__ SampleBlock samples[MOST_BLOCKS];
    __shared__ BlockWork works[MOST_BLOCKS];
    __shared__ __align__(16) float reciprocals[MOST_COMPONENTS][BLOCK];
    __shared__ BlockTile<THREADS> tile;
    const int t = threadIdx.x, row = t % 8;
    load_shared<THREADS>(
        job, batch.jobs[find_job(batch.jobs, batch.count, &PictureJob::first_tile, blockIdx.x)]);
    const Sampling& sampling = job.frame.sampling;
    const int mcus = DCT_TILE_COLUMNS >> (sampling.h - 1), count = mcus * sampling.mcu_blocks;
    const int first_mcu = (blockIdx.x - job.first_tile) * mcus;

    const auto sample = [&](int given, int coded) {
        if (sampling.v == 2) sample_tile<2, 2>(job, first_mcu, samples, given, coded);
        else if (sampling.h == 2) sample_tile<2, 1>(job, first_mcu, samples, given, coded);
        else sample_tile<1, 1>(job, first_mcu, samples, given, coded);
    };
    if (job.given == RGB && job.coded == YCBCR) sample(RGB, YCBCR);
    else sample(job.given, job.given);
    if (t < MOST_BLOCKS)
        works[t] = t < count ? find_block(batch, job.frame, first_mcu, t) : BlockWork{};
    reciprocals[t / BLOCK][t % BLOCK] = dct_reciprocal(job.steps[t / BLOCK][t % BLOCK]);
    __syncthreads();

    // Eight threads share a block. Each holds a row or a column, and they trade in shared memory.
    for (int first = 0; first < count; first += THREADS / 8) {
        const BlockWork work = works[first + t / 8];
        int x[8];
        unpack_bytes(samples[work.samples].rows[row], x);
#pragma unroll
        for (int k = 0; k < 8; ++k) x[k] -= MID_GREY;
        forward_pass(x, FIRST_PASS_SHIFT);
        tile.transpose(x);
        forward_pass(x, FORWARD_SECOND_SHIFT);
        tile.transpose(x);
#pragma unroll
        for (int k = 0; k < 8; ++k) x[k] = quantise(x[k], reciprocals[work.component][8 * row + k]);
        uint4 packed = pack_row(x);
        if (work.filler) packed = {row ? 0 : packed.x & 0xffff, 0, 0, 0};
        if (work.coefficients) reinterpret_cast<uint4*>(work.coefficients)[row] = packed;
    }
}
