// The decoder's last two kernels: the inverse DCT, and upsampling with colour conversion.
#include "reconstruct.h"

#include "block_rows.cuh"
#include "pixel_rows.cuh"

constexpr int THREADS = 256;
static_assert(THREADS == IDCT_TILE_BLOCKS && WARP * SPAN == PIXEL_TILE_WIDTH);

INLINE void load_job(const ImageBatch& batch, int32_t ImageJob::* first_tile, ImageJob& job,
                     Plane* planes) {
    load_shared<THREADS>(job,
                         batch.jobs[find_job(batch.jobs, batch.count, first_tile, blockIdx.x)]);
    if (threadIdx.x < job.frame.sampling.count)
        planes[threadIdx.x] = Plane(batch, job, threadIdx.x);
    __syncthreads();
}

struct BlockWork {
    const int16_t* coefficients;
    uint8_t* samples;
    int component;  // negative for no work
};

// A frame's blocks are numbered component by component, row by row.
INLINE BlockWork find_block(const ImageBatch& batch, const ImageJob& job, const Plane* planes,
                            int n) {
    const Frame& f = job.frame;
    for (int index = 0; index < planes_used(job); ++index) {
        const Component& c = f.sampling.components[index];
        const int columns = f.mcu_columns * c.h, count = columns * f.mcu_rows * c.v;
        if (n < count) {
            const int x = n % columns, y = n / columns;
            if (x >= block_columns(f, c) || y >= block_rows(f, c)) break;
            return {batch.coefficients + BLOCK * BlockRow(f, c, y)[x], planes[index].block(x, y),
                    index};
        }
        n -= count;
    }
    return {nullptr, nullptr, -1};
}

// Eight threads share a block. Each holds a row or a column, and they trade in shared memory.
template <bool SCALED>
INLINE void inverse_blocks(const ImageJob& job, const Plane* planes, const BlockWork* works,
                           BlockTile<THREADS>& tile) {
    const int row = threadIdx.x % 8;
    const auto load = [&](int i) {
        return works[i].component < 0 ? uint4{}
                                      : reinterpret_cast<const uint4*>(works[i].coefficients)[row];
    };
    uint4 ahead = load(threadIdx.x / 8);
    for (int i = threadIdx.x / 8; i < THREADS; i += THREADS / 8) {
        int x[8];
        unpack_row(ahead, x);
        if (i + THREADS / 8 < THREADS) ahead = load(i + THREADS / 8);
        const int component = greater(works[i].component, 0);
        const int size = SCALED ? planes[component].block_size : 8;
#pragma unroll
        for (int k = 0; k < 8; ++k) x[k] *= job.steps[component][8 * row + k];
        tile.transpose(x);
        inverse_pass(x, FIRST_PASS_SHIFT, size);
        tile.transpose(x);
        inverse_pass(x, INVERSE_SECOND_SHIFT, size);
#pragma unroll
        for (int k = 0; k < 8; ++k) x[k] = to_sample(x[k] + MID_GREY);
        if (works[i].component < 0 || row >= size) continue;
        uint8_t* const to = works[i].samples + row * planes[component].pitch;
        const uint2 bytes = pack_bytes(x);
        if (size == 8) *reinterpret_cast<uint2*>(to) = bytes;
        else
            for (int k = 0; k < size; ++k) to[k] = bytes.x >> 8 * k;
    }
}

KERNEL(THREADS) inverse_dct_blocks(const ImageBatch batch) {
    __shared__ __align__(16) ImageJob job;
    __shared__ Plane planes[MOST_COMPONENTS];
    __shared__ BlockWork works[THREADS];
    __shared__ BlockTile<THREADS> tile;
    load_job(batch, &ImageJob::first_block_tile, job, planes);
    const int first = (blockIdx.x - job.first_block_tile) * THREADS;
    works[threadIdx.x] = find_block(batch, job, planes, first + threadIdx.x);
    __syncthreads();
    if (job.block_size == 8) inverse_blocks<false>(job, planes, works, tile);
    else inverse_blocks<true>(job, planes, works, tile);
}

// The samples under eight pixels. The common ratios share their loads and vertical sums.
INLINE void upsample_span(const Plane& plane, int x, int y, int width, int (&samples)[SPAN]) {
    const uint8_t *const near = plane.near_row(y), *const far = plane.far_row(y);
    if (plane.x_ratio == 1 && !plane.filter_y) {
        unpack_bytes(__ldg(reinterpret_cast<const uint2*>(near + x)), samples);
    } else if (plane.filter_x) {
        const int first = x / 2, last = plane.width - 1;
        const int before = greater(first - 1, 0), after = lesser(first + SPAN / 2, last);
        const uint32_t words[] = {__ldg(reinterpret_cast<const uint32_t*>(near + first)),
                                  __ldg(reinterpret_cast<const uint32_t*>(far + first))};
        int sums[SPAN / 2 + 2];
        sums[0] = triangle(__ldg(near + before), __ldg(far + before));
        sums[SPAN / 2 + 1] = triangle(__ldg(near + after), __ldg(far + after));
#pragma unroll
        for (int i = 0; i < SPAN / 2; ++i)
            sums[i + 1] =
                first + i > last ? sums[i] : triangle(byte_of(words, i), byte_of(words, 4 + i));
#pragma unroll
        for (int i = 0; i < SPAN; ++i)
            samples[i] =
                upsample(sums[i / 2 + 1], sums[i / 2 + i % 2 * 2], true, plane.filter_y, i, y);
    } else {
        uint64_t bytes = 0;
#pragma unroll 1
        for (int i = SPAN - 1; i >= 0; --i)
            bytes = bytes << 8 | plane.upsampled(near, far, lesser(x + i, width - 1), y);
        unpack_bytes({uint32_t(bytes), uint32_t(bytes >> 32)}, samples);
    }
}

// A warp makes a row of the tile, eight pixels to a thread.
INLINE void paint_tile(const ImageJob& job, const Plane* planes, RowStage& stage, int coded,
                       int wanted, int used) {
    const int width = scaled(job.frame.width, job.block_size);
    const int height = scaled(job.frame.height, job.block_size);
    const int tile = blockIdx.x - job.first_pixel_tile, across = ceil_div(width, PIXEL_TILE_WIDTH);
    const int left = tile % across * PIXEL_TILE_WIDTH, top = tile / across * PIXEL_TILE_HEIGHT;
    const int x = left + lane() * SPAN, count = lesser(PIXEL_TILE_WIDTH, width - left);
    const int bottom = lesser(top + PIXEL_TILE_HEIGHT, height);
#pragma unroll 1
    for (int y = top + threadIdx.x / WARP; y < bottom; y += THREADS / WARP) {
        Span span = {};
#pragma unroll
        for (int c = 0; c < MOST_COMPONENTS; ++c)
            if (c < used && x < width) upsample_span(planes[c], x, y, width, span.channels[c]);
        if (coded != wanted) span.convert(coded, wanted);
        stage.store(span, channel_count(wanted), count,
                    job.pixels + y * job.row_stride + left * job.column_stride, job.column_stride,
                    job.channel_stride);
    }
}

KERNEL(THREADS, 4) planes_to_pixels(const ImageBatch batch) {
    __shared__ ImageJob job;
    __shared__ Plane planes[MOST_COMPONENTS];
    __shared__ RowStage stages[THREADS / WARP];
    load_job(batch, &ImageJob::first_pixel_tile, job, planes);
    RowStage& stage = stages[threadIdx.x / WARP];
    if (job.coded == YCBCR && job.wanted == RGB) paint_tile(job, planes, stage, YCBCR, RGB, 3);
    else paint_tile(job, planes, stage, job.coded, job.wanted, planes_used(job));
}
