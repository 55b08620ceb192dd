#include "gpu.cuh"
#include "ssim.h"

constexpr int THREADS = 256;
constexpr int RUN = SSIM_TILE * SSIM_TILE / THREADS;

// A run of neighbouring windows shares most of its samples, so one thread filters them together.
template <class Read>
INLINE void filter_run(Moments<float> (&run)[RUN], const Read& read) {
#pragma unroll
    for (int i = 0; i < RUN + SSIM_WINDOW - 1; ++i) {
        const Moments<float> m = read(i);
#pragma unroll
        for (int j = 0; j < RUN; ++j)
            if (i >= j && i - j < SSIM_WINDOW) run[j].add(m, SSIM_WEIGHTS[i - j]);
    }
}

template <class T>
INLINE float sum_wide_tile(const SimilarityTile<T>& tile, WideTile& wide) {
#pragma unroll 1
    for (int i = threadIdx.x; i < SSIM_SPAN * SSIM_SPAN; i += THREADS)
        tile.read(i / SSIM_SPAN, i % SSIM_SPAN, wide);
    __syncthreads();

    const int x = threadIdx.x % SSIM_TILE;
    float sum = 0;
    if (x < tile.columns)
        for (int y = threadIdx.x / SSIM_TILE; y < tile.rows; y += THREADS / SSIM_TILE)
            sum += wide.similarity(y, x, [](const double* at) { return *at; });
    return block_sum<THREADS>(sum);
}

union Workspace {
    struct {  // the odd widths spread a column over the banks
        float2 samples[SSIM_SPAN][SSIM_SPAN + 1];
        Moments<float> filtered[SSIM_SPAN][SSIM_TILE + 1];
    } usual;
    WideTile wide;
};

// A thread block for each tile: load it, filter along the rows, then down the columns.
// The bounds keep the registers for wide tiles from crowding out the usual ones.
KERNEL(THREADS, fitting(THREADS, 5)) similarity(const Similarity p) {
    __shared__ Workspace workspace;
    auto& samples = workspace.usual.samples;
    auto& filtered = workspace.usual.filtered;
    with_measured_type(p.a.type, [&](auto zero) {
        const SimilarityTile<decltype(zero)> tile(p, blockIdx.x);
#pragma unroll 4
        for (int i = threadIdx.x; i < SSIM_SPAN * SSIM_SPAN; i += THREADS) {
            float2& sample = samples[i / SSIM_SPAN][i % SSIM_SPAN];
            tile.read(i / SSIM_SPAN, i % SSIM_SPAN, sample.x, sample.y);
        }
        __syncthreads();

        for (int i = threadIdx.x; i < SSIM_SPAN * SSIM_TILE / RUN; i += THREADS) {
            const int y = i % SSIM_SPAN, x = i / SSIM_SPAN * RUN;
            Moments<float> run[RUN] = {};
            const float2* row = &samples[y][x];
            filter_run(run, [&](int j) { return moments(row[j].x, row[j].y); });
#pragma unroll
            for (int j = 0; j < RUN; ++j) filtered[y][x + j] = run[j];
        }
        __syncthreads();

        const int y = threadIdx.x / SSIM_TILE * RUN, x = threadIdx.x % SSIM_TILE;
        Moments<float> run[RUN] = {};
        filter_run(run, [&](int j) { return filtered[y + j][x]; });
        float sum = 0;
#pragma unroll
        for (int j = 0; j < RUN; ++j)
            if (y + j < tile.rows && x < tile.columns) sum += tile.similarity(run[j]);
        sum = block_sum<THREADS>(sum);
        if (sum != sum) sum = sum_wide_tile(tile, workspace.wide);
        if (threadIdx.x == 0) p.sums[blockIdx.x] = sum;
    });
}
