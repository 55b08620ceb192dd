// A thread block filters a tile. Each warp reduces the source rows of one target row to a line in
// shared memory, with 16-byte loads. Each thread then reduces its window of all the lines, so that
// one weight serves every row. Windows of any width work, as the lines are made a chunk at a time.
#pragma once

#include "gpu.cuh"
#include "separable.h"

constexpr int LOADS_IN_FLIGHT = 4;
static_assert(FILTER_THREADS == FILTER_ROWS * WARP);

// A gap after every 32 entries spreads the lanes' runs over the banks.
INLINE int padded(int i) { return i + (i >> 5) * 4; }

// Shared by every instance in a kernel, which would otherwise each have their own.
struct FilterMemory {
    uint4 lines[FILTER_ROWS][FILTER_CHUNK * 9 / 8 / 4];
    uint4 row_windows[FILTER_ROWS];
    double row_scales[FILTER_ROWS];
    int begin, end;  // the samples of a source row that the tile reads
};

// The 16 bytes at any address, from those aligned words that begin before `end`.
INLINE uint4 load_unaligned(const uint8_t* address, const uint8_t* end) {
    const int skew = uintptr_t(address) % 4, bytes = end - address + skew;
    const uint32_t* const aligned = reinterpret_cast<const uint32_t*>(address - skew);
    uint32_t w[5];
#pragma unroll
    for (int i = 0; i < 5; ++i) w[i] = 4 * i < bytes ? __ldg(aligned + i) : 0;
    return {__funnelshift_r(w[0], w[1], 8 * skew), __funnelshift_r(w[1], w[2], 8 * skew),
            __funnelshift_r(w[2], w[3], 8 * skew), __funnelshift_r(w[3], w[4], 8 * skew)};
}

// One warp fills a line with the source's columns from `begin`, up to `end` or a whole chunk.
// Returns the sum of the rows' weights.
template <class F>
INLINE auto reduce_columns(const FilterJob& job, uint32_t image, const typename F::Window& window,
                           int begin, int end, typename F::Partial* line) {
    using T = typename F::Sample;
    using Partial = typename F::Partial;
    constexpr int RUN = 16 / sizeof(T), RUNS = FILTER_CHUNK / WARP / RUN,
                  ROWS = LOADS_IN_FLIGHT / RUNS;
    const Tensor& source = job.source;
    uint8_t* row = row_start(source, image, window.first);
    typename F::Weight weights = 0;

    if (!has_packed_rows<T>(source)) {
        for (int k = 0; k < window.count; ++k) weights += F::weight(job.y, window, k);
#pragma unroll 1
        for (int i = begin + lane(); i < end; i += WARP) {
            Partial sum = F::NOTHING;
#pragma unroll 4
            for (int k = 0; k < window.count; ++k)
                sum = F::add_sample(sum, F::weight(job.y, window, k),
                                    sample_at<T>(source, row + k * source.row_stride, i));
            line[padded(i - begin)] = sum;
        }
        return weights;
    }

    Partial sums[RUNS][RUN];
#pragma unroll
    for (int i = 0; i < RUNS * RUN; ++i) sums[i / RUN][i % RUN] = F::NOTHING;
    const int own = begin + lane() * RUN, bytes = (end - own) * int(sizeof(T));
    row += int64_t(own) * sizeof(T);
    const bool aligned = has_aligned_rows(source, 16);
#pragma unroll 1
    for (int k = 0; k < window.count; k += ROWS, row += ROWS * source.row_stride) {
        uint4 loaded[ROWS][RUNS];
        const auto load_all = [&](auto load) {
#pragma unroll
            for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
                const uint8_t* const from = row + i / RUNS * source.row_stride;
                const int offset = i % RUNS * WARP * 16;
                if (k + i / RUNS < window.count && offset < bytes)
                    loaded[i / RUNS][i % RUNS] = load(from + offset, from + bytes);
            }
        };
        if (aligned)
            load_all([](auto at, auto) { return __ldg(reinterpret_cast<const uint4*>(at)); });
        else load_all([](auto at, auto row_end) { return load_unaligned(at, row_end); });
#pragma unroll
        for (int r = 0; r < ROWS; ++r) {
            if (k + r >= window.count) break;
            const auto weight = F::weight(job.y, window, k + r);
            weights += weight;
#pragma unroll
            for (int i = 0; i < RUNS * RUN; ++i) {
                Partial& sum = sums[i / RUN][i % RUN];
                sum = F::add_sample(sum, weight, unpack<T>(loaded[r][i / RUN], i % RUN));
            }
        }
    }
#pragma unroll
    for (int i = 0; i < RUNS * RUN; i += 4) {
        const Partial* const s = &sums[i / RUN][i % RUN];
        Partial* const to = line + padded((i / RUN * WARP + lane()) * RUN) + i % RUN;
        *reinterpret_cast<Samples<Partial, 4>*>(to) = {s[0], s[1], s[2], s[3]};
    }
    return weights;
}

template <class F>
INLINE void filter_tile(const FilterJob& job, uint32_t tile, FilterMemory& shared) {
    using T = typename F::Sample;
    using Window = typename F::Window;
    const auto line = [&](int r) {
        return reinterpret_cast<typename F::Partial*>(shared.lines[r]);
    };
    const auto row_windows = reinterpret_cast<Window*>(shared.row_windows);
    const auto row_scales = reinterpret_cast<typename F::Scale*>(shared.row_scales);

    const int left = peel(tile, job.tiles_across) * job.tile_width;
    const int top = peel(tile, job.tiles_down) * FILTER_ROWS;
    const uint32_t image = tile;
    const int t = threadIdx.x, warp = t / WARP, channels = job.source.channels;
    const int rows = lesser(FILTER_ROWS, job.y.target_length - top);
    const int samples = lesser(job.tile_width, job.x.target_length - left) * channels;
    const SamplePlace place = place_of(t, channels);
    Window window = {};
    if (t < samples) window = F::window(job.x, left + place.x);
    if (t == 0) shared.begin = window.first * channels / 16 * 16;
    if (t == samples - 1) shared.end = (window.first + window.count) * channels;
    if (t < rows) row_windows[t] = F::window(job.y, top + t);

    typename F::Total totals[FILTER_ROWS];
#pragma unroll
    for (int r = 0; r < FILTER_ROWS; ++r) totals[r] = F::NOTHING;
    typename F::Weight weights = 0;
    __syncthreads();
    for (int begin = shared.begin, k = 0;; begin += FILTER_CHUNK) {
        const int end = lesser(begin + FILTER_CHUNK, shared.end);
        if (warp < rows) {
            const Window down = row_windows[warp];
            row_scales[warp] =
                F::scale(reduce_columns<F>(job, image, down, begin, end, line(warp)));
        }
        __syncthreads();
        int i = (window.first + k) * channels + place.channel - begin;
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

    if (t >= samples) return;
    const auto scale = F::scale(weights);
    uint8_t* target = element<uint8_t>(job.target, image, top, left + place.x, place.channel);
#pragma unroll
    for (int r = 0; r < FILTER_ROWS; ++r, target += job.target.row_stride)
        if (r < rows) *reinterpret_cast<T*>(target) = F::finish(totals[r], scale, row_scales[r]);
}

template <template <class> class Filter> INLINE void filter_image(const FilterJob& job) {
    __shared__ FilterMemory shared;
    with_sample_type(job.source.type, [&](auto zero) {
        filter_tile<Filter<decltype(zero)>>(job, blockIdx.x, shared);
    });
}
