// A thread block filters a tile. Each warp reduces the source rows of one target row to a line in
// shared memory, with 16-byte loads. Each thread then reduces its window of all the lines, so that
// one weight serves every row. Windows of any width work, as the lines are made a chunk at a time.
#pragma once

#include "gpu.cuh"
#include "separable.h"

// Four thread blocks fit a multiprocessor, so that some load while others wait at a barrier.
#define FILTER_KERNEL extern "C" __global__ void __launch_bounds__(FILTER_THREADS, 4)

static_assert(FILTER_THREADS == FILTER_ROWS * WARP);

// A gap after every 32 entries spreads the lanes' runs over the banks.
INLINE int padded(int i) { return i + (i >> 5) * 4; }

// Shared by every instance in a kernel, which would otherwise each have their own.
struct FilterMemory {
    uint4 lines[FILTER_ROWS][FILTER_CHUNK * 9 / 8 / 4];
    uint4 row_windows[FILTER_MOST_ROWS];
    uint32_t row_scales[FILTER_ROWS];
    int begin, end;  // the samples of a source row that the tile reads
};

// The 16 bytes at an address, of which only the first `wanted` need exist.
template <int ALIGNMENT> INLINE uint4 load_bytes(const uint8_t* address, int wanted) {
    if constexpr (ALIGNMENT == 16) {
        return wanted > 0 ? __ldg(reinterpret_cast<const uint4*>(address)) : uint4{};
    } else {
        const int skew = ALIGNMENT == 4 ? 0 : uintptr_t(address) % 4;
        // Rounded as an integer, or the compiler would keep a pointer for each word of each row.
        const auto words = reinterpret_cast<const uint32_t*>(uintptr_t(address) / 4 * 4);
        const int bytes = wanted > 0 ? wanted + skew : 0;
        uint32_t w[5];
#pragma unroll
        for (int i = 0; i < 5; ++i) w[i] = 4 * i < bytes ? __ldg(words + i) : 0;
        return {__funnelshift_r(w[0], w[1], 8 * skew), __funnelshift_r(w[1], w[2], 8 * skew),
                __funnelshift_r(w[2], w[3], 8 * skew), __funnelshift_r(w[3], w[4], 8 * skew)};
    }
}

// What one warp reduces to a line: the samples from `begin` to `end` of the rows in a window.
// Each way of doing so returns the sum of the rows' weights.
template <class F> struct Columns {
    using T = typename F::Sample;
    using Total = typename F::Total;

    const FilterJob& job;
    uint32_t image;
    typename F::Window window;
    int begin, end;

    INLINE auto reduce(Total* line) const {
        if (!has_packed_rows<T>(job.source)) return reduce_strided(line);
        if (has_aligned_rows(job.source, 16)) return reduce_packed<16>(line);
        return reduce_packed<sizeof(T)>(line);
    }

    INLINE auto reduce_strided(Total* line) const {
        const Tensor& source = job.source;
        typename F::Weight weights = 0;
#pragma unroll 1
        for (int k = 0; k < window.count; ++k) weights += F::weight(job.y, window, k);
#pragma unroll 1
        for (int i = begin + lane(); i < end; i += WARP) {
            const SamplePlace place = place_of(i, source.channels);
            const uint8_t* at = row_start(source, image, window.first) + offset_of(source, place);
            Total sum = F::NOTHING;
#pragma unroll 4
            for (int k = 0; k < window.count; ++k, at += source.row_stride)
                sum = F::add_sample(sum, F::weight(job.y, window, k),
                                    *reinterpret_cast<const T*>(at));
            line[padded(i - begin)] = sum;
        }
        return weights;
    }

    template <int ALIGNMENT> INLINE auto reduce_packed(Total* line) const {
        // A lane has RUNS runs in each row, and loads ROWS rows before it uses any.
        constexpr int RUN = 16 / sizeof(T), RUNS = FILTER_CHUNK / WARP / RUN;
        constexpr int ROWS = ALIGNMENT < 4 ? 2 / RUNS : 4 / RUNS;
        const int64_t row_stride = job.source.row_stride;
        const int own = begin + lane() * RUN, bytes = (end - own) * int(sizeof(T));
        const uint8_t* row = row_start(job.source, image, window.first) + own * sizeof(T);
        typename F::Weight weights = 0;
        Total sums[RUNS * RUN];
#pragma unroll
        for (Total& sum : sums) sum = F::NOTHING;
#pragma unroll 1
        for (int k = 0; k < window.count; k += ROWS) {
            uint4 loaded[ROWS][RUNS];
#pragma unroll
            for (int r = 0; r < ROWS; ++r, row += row_stride) {
                const int wanted = k + r < window.count ? bytes : 0;
#pragma unroll
                for (int i = 0; i < RUNS; ++i)
                    loaded[r][i] =
                        load_bytes<ALIGNMENT>(row + i * WARP * 16, wanted - i * WARP * 16);
            }
#pragma unroll
            for (int r = 0; r < ROWS; ++r) {
                if (r && k + r >= window.count) break;
                const auto weight = F::weight(job.y, window, k + r);
                weights += weight;
#pragma unroll
                for (int i = 0; i < RUNS * RUN; ++i)
                    sums[i] = F::add_sample(sums[i], weight, unpack<T>(loaded[r], i));
            }
        }
        Total* const to = line + padded(lane() * RUN);
#pragma unroll
        for (int i = 0; i < RUNS * RUN; i += 4)
            store_run<Total, 4>(to + padded(i / RUN * WARP * RUN) + i % RUN,
                                {sums[i], sums[i + 1], sums[i + 2], sums[i + 3]});
        return weights;
    }
};

// Makes up to FILTER_ROWS rows of this thread's target sample, whose window may be empty.
template <class F>
INLINE void filter_rows(const FilterJob& job, uint32_t image, const typename F::Window* row_windows,
                        int rows, const typename F::Window& window, int channel, uint8_t* target,
                        FilterMemory& shared) {
    using Total = typename F::Total;
    const auto line = [&](int r) { return reinterpret_cast<Total*>(shared.lines[r]); };
    const auto row_scales = reinterpret_cast<typename F::Scale*>(shared.row_scales);
    const int warp = threadIdx.x / WARP, channels = job.source.channels;
    Total totals[FILTER_ROWS];
#pragma unroll
    for (int r = 0; r < FILTER_ROWS; ++r) totals[r] = F::NOTHING;
    typename F::Weight weights = 0;
    __syncthreads();
    for (int begin = shared.begin, k = 0;; begin += FILTER_CHUNK) {
        const int end = lesser(begin + FILTER_CHUNK, shared.end);
        if (warp < rows) {
            const Columns<F> columns = {job, image, row_windows[warp], begin, end};
            row_scales[warp] = F::scale(columns.reduce(line(warp)));
        }
        __syncthreads();
        int i = (window.first + k) * channels + channel - begin;
#pragma unroll 1
        for (; k < window.count && i < FILTER_CHUNK; ++k, i += channels) {
            const auto weight = F::weight(job.x, window, k);
            weights += weight;
#pragma unroll
            for (int r = 0; r < FILTER_ROWS; ++r)
                totals[r] = F::add_partial(totals[r], weight, line(r)[padded(i)]);
        }
        if (end == shared.end) break;
        __syncthreads();
    }

    if (!window.count) return;
    const auto scale = F::scale(weights);
    const int64_t row_stride = job.target.row_stride;
#pragma unroll
    for (int r = 0; r < FILTER_ROWS; ++r, target += row_stride) {
        if (r == rows) break;
        *reinterpret_cast<Filtered<F>*>(target) = F::finish(totals[r], scale, row_scales[r]);
    }
}

template <class F>
INLINE void filter_tile(const FilterJob& job, uint32_t tile, FilterMemory& shared) {
    const int left = peel(tile, job.tiles_across) * job.tile_width;
    const int top = peel(tile, job.tiles_down) * job.tile_height;
    const uint32_t image = tile;
    const int t = threadIdx.x, channels = job.source.channels;
    const int rows = lesser(job.tile_height, job.y.target_length - top);
    const int samples = lesser(job.tile_width, job.x.target_length - left) * channels;
    const SamplePlace place = place_of(t, channels);
    typename F::Window window = {};
    const auto row_windows = reinterpret_cast<decltype(window)*>(shared.row_windows);
    if (t < samples) window = F::window(job.x, left + place.x);
    if (t == 0) shared.begin = window.first * channels / 16 * 16;
    if (t == samples - 1) shared.end = (window.first + window.count) * channels;
    if (t < rows) row_windows[t] = F::window(job.y, top + t);

    uint8_t* target = element<uint8_t>(job.target, image, top, left + place.x, place.channel);
#pragma unroll 1
    for (int y = 0; y < rows; y += FILTER_ROWS, target += FILTER_ROWS * job.target.row_stride)
        filter_rows<F>(job, image, row_windows + y, rows - y, window, place.channel, target,
                       shared);
}
