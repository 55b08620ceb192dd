#include "bilinear.h"
#include "gpu.cuh"

INLINE void prefetch(const void* address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// A thread walks down a few columns of samples, so it finds their neighbours only once.
template <class T> INLINE void interpolate_tile(const Bilinear& p, Neighbours* row_pairs) {
    constexpr int N = BILINEAR_SAMPLES;
    uint32_t image = blockIdx.x;
    const int start = (peel(image, p.tiles_across) * BILINEAR_THREADS + threadIdx.x) * N;
    const int top = peel(image, p.tiles_down) * p.tile_rows;
    const int rows = lesser(p.tile_rows, int(p.target.height) - top),
              length = row_samples(p.target);
    if (threadIdx.x < rows) row_pairs[threadIdx.x] = row_neighbours<T>(p, top + threadIdx.x);
    __syncthreads();
    if (start >= length) return;

    SampleNeighbours columns[N];
#pragma unroll
    for (int i = 0; i < N; ++i) columns[i] = sample_neighbours(p, lesser(start + i, length - 1));
    const uint8_t* const source = row_start(p.source, image, 0);
    const auto interpolate_row = [&](int y, float (&values)[N]) {
#pragma unroll
        for (int i = 0; i < N; ++i)
            values[i] = along_row<T>(source + y * p.source.row_stride, columns[i]);
    };
    // Enlarging reads one short run at a time, too little to hide the memory's latency.
    if (p.step_y < 2)
        for (int y = row_pairs[0].second + 1 + lane() % 8; y <= row_pairs[rows - 1].second; y += 8)
            prefetch(source + y * p.source.row_stride + columns[0].first);

    T* target = element<T>(p.target, image, top, 0, 0) + start;
    float upper[N], lower[N];
    for (int y = 0, upper_row = -2; y < rows; ++y, target += length) {
        const Neighbours pair = row_pairs[y];
        if (pair.first == upper_row + 1) {
            memcpy(upper, lower, sizeof upper);
            interpolate_row(pair.second, lower);
        } else if (pair.first != upper_row) {
            interpolate_row(pair.first, upper);
            interpolate_row(pair.second, lower);
        }
        upper_row = pair.first;
        T result[N];
#pragma unroll
        for (int i = 0; i < N; ++i) result[i] = between_rows<T>(upper[i], lower[i], pair);
        if (length % N == 0) {
            *reinterpret_cast<Samples<T, N>*>(target) = {result[0], result[1], result[2],
                                                         result[3]};
        } else {
#pragma unroll
            for (int i = 0; i < N; ++i)
                if (start + i < length) target[i] = result[i];
        }
    }
}

KERNEL(BILINEAR_THREADS) bilinear(const Bilinear p) {
    __shared__ Neighbours row_pairs[BILINEAR_MOST_ROWS];
    with_sample_type(p.source.type,
                     [&](auto zero) { interpolate_tile<decltype(zero)>(p, row_pairs); });
}
