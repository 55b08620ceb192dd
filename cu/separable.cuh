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

// What a tile works out once for each of its target rows.
template <class F>
struct RowPlan {
    static constexpr int TAPS = 8;
    Samples<typename F::Weight, TAPS> weights;  // the first few, which are most often all
    const uint8_t* start;                       // of the first source row
    typename F::Window window;
};

template <class F>
struct TileMemory {
    alignas(16) typename F::Total lines[FILTER_ROWS][FILTER_CHUNK * 9 / 8];
    RowPlan<F> rows[FILTER_MOST_ROWS];
    typename F::Window columns[FILTER_THREADS];  // one for each pixel
    int begin, end;                              // the samples of a source row that the tile reads
};

// The largest kind serves every filter in a kernel, which would otherwise each have their own.
using FilterMemory = TileMemory<Triangles<float>>;

// The 16 bytes at an address, of which only the first `wanted` need exist.
template <int ALIGNMENT>
INLINE uint4 load_bytes(const uint8_t* address, int wanted) {
    if constexpr (ALIGNMENT == 16) {
        return __ldg(reinterpret_cast<const uint4*>(address));
    } else {
        const int skew = ALIGNMENT == 4 ? 0 : uintptr_t(address) % 4;
        // Rounded as an integer, or the compiler would keep a pointer for each word of each row.
        const auto words = reinterpret_cast<const uint32_t*>(uintptr_t(address) / 4 * 4);
        uint32_t w[5];
#pragma unroll
        for (int i = 0; i < 5; ++i) w[i] = 4 * i < wanted + skew ? __ldg(words + i) : 0;
        return {__funnelshift_r(w[0], w[1], 8 * skew), __funnelshift_r(w[1], w[2], 8 * skew),
                __funnelshift_r(w[2], w[3], 8 * skew), __funnelshift_r(w[3], w[4], 8 * skew)};
    }
}

enum RowLayout { STRIDED, PACKED, ALIGNED };

// What one warp reduces to a line: the samples from `begin` to `end` of the rows in a window.
template <class F>
struct Columns {
    using T = typename F::Sample;
    using Total = typename F::Total;

    const FilterJob& job;
    const RowPlan<F>& plan;
    int begin, end;

    INLINE void reduce_strided(Total* line) const {
        const Tensor& source = job.source;
#pragma unroll 1
        for (int i = begin + lane(); i < end; i += WARP) {
            const uint8_t* at = plan.start + offset_of(source, place_of(i, source.channels));
            Total sum = F::NOTHING;
#pragma unroll 4
            for (int k = 0; k < plan.window.count; ++k, at += source.row_stride)
                sum = F::add_sample(sum, F::weight(job.y, plan.window, k),
                                    __ldg(reinterpret_cast<const T*>(at)));
            line[padded(i - begin)] = sum;
        }
    }

    template <int COUNT>
    INLINE auto weights_from(int k) const {
        using Weights = Samples<typename F::Weight, COUNT>;
        if (k < plan.TAPS) return *reinterpret_cast<const Weights*>(plan.weights.at + k);
        Weights weights;
#pragma unroll
        for (int r = 0; r < COUNT; ++r) weights.at[r] = F::weight(job.y, plan.window, k + r);
        return weights;
    }

    template <int ALIGNMENT>
    INLINE void reduce_packed(Total* line) const {
        // A lane loads its run from ROWS rows before it uses any.
        constexpr int RUN = 16 / sizeof(T), ROWS = ALIGNMENT < 4 ? 2 : IS_FLOAT<T> ? 8 : 4;
        const int64_t row_stride = job.source.row_stride;
        const int count = plan.window.count;
#pragma unroll 1
        for (int part = 0; part < FILTER_CHUNK; part += WARP * RUN) {
            if (part && begin + part >= end) break;
            // Spare lanes repeat the last run, so that the warp never diverges.
            const uint32_t own = part + lane() * RUN;
            const uint32_t start = lesser<uint32_t>(begin + own, (end - 1) & -RUN);
            const uint8_t* row = plan.start + start * sizeof(T);
            Total sums[RUN];
#pragma unroll
            for (Total& sum : sums) sum = F::NOTHING;
            int k = 0;
#pragma unroll 1
            do {
                const int left = count - k;
                uint4 loaded[ROWS];
#pragma unroll
                for (int r = 0; r < ROWS; ++r, row += row_stride)
                    if (!r || r < left)
                        loaded[r] = load_bytes<ALIGNMENT>(row, (end - start) * sizeof(T));
                const auto weights = weights_from<ROWS>(k);
#pragma unroll
                for (int r = 0; r < ROWS; ++r) {
                    if (r && r >= left) break;
#pragma unroll
                    for (int i = 0; i < RUN; ++i)
                        sums[i] = F::add_sample(sums[i], weights.at[r], unpack<T>(loaded[r], i));
                }
            } while ((k += ROWS) < count);
#pragma unroll
            for (int i = 0; i < RUN; i += 4)
                store_words(line + padded(own) + i,
                            pack<Total, 4>({sums[i], sums[i + 1], sums[i + 2], sums[i + 3]}));
        }
    }
};

template <class F, RowLayout LAYOUT>
INLINE void filter_rows(const FilterJob& job, int rows, int pixels, uint8_t* target,
                        TileMemory<F>& shared) {
    using T = typename F::Sample;
    using Total = typename F::Total;
    const int warp = warp_uniform(threadIdx.x / WARP);
    const int channels = job.source.channels, first = shared.begin, last = shared.end;
    const SamplePlace place = place_of(threadIdx.x, channels);

    // With bytes, too few loads are in flight to hide the memory's latency. So each lane asks ahead
    // for a cache line of the first rows of a window.
    const auto prefetch_window = [&](int y) {
        constexpr int LINE = 128, ACROSS = FILTER_CHUNK / LINE;
        if (LAYOUT == STRIDED || sizeof(T) > 1 || y >= rows) return;
        const uint32_t k = lesser(lane() / ACROSS, shared.rows[y].window.count - 1);
        const uint32_t i = lesser(first + lane() % ACROSS * LINE, last - 1);
        prefetch(shared.rows[y].start + k * job.source.row_stride + i);
    };
    prefetch_window(warp);
#pragma unroll 1
    for (int y = 0; y < rows; y += FILTER_ROWS) {
        Total totals[FILTER_ROWS];
#pragma unroll
        for (Total& total : totals) total = F::NOTHING;
#pragma unroll 1
        for (int begin = first, k = 0;; begin += FILTER_CHUNK) {
            const int end = lesser(begin + FILTER_CHUNK, last);
            if (y + warp < rows) {
                const Columns<F> columns = {job, shared.rows[y + warp], begin, end};
                Total* const line = shared.lines[warp];
                if constexpr (LAYOUT == STRIDED) columns.reduce_strided(line);
                else columns.template reduce_packed<LAYOUT == ALIGNED ? 16 : sizeof(T)>(line);
            }
            if (end == last) prefetch_window(y + FILTER_ROWS + warp);
            __syncthreads();
            if (place.x < pixels) {
                const auto window = shared.columns[place.x];
                int i = (window.first + k) * channels + place.channel - begin;
                const int stop = lesser(i + (window.count - k) * channels, FILTER_CHUNK);
#pragma unroll 1
                for (; i < stop; ++k, i += channels) {
                    const auto weight = F::weight(job.x, window, k);
#pragma unroll
                    for (int r = 0; r < FILTER_ROWS; ++r)
                        totals[r] = F::add_partial(totals[r], weight, shared.lines[r][padded(i)]);
                }
            }
            __syncthreads();
            if (end == last) break;
        }
        if (place.x >= pixels) continue;
        const auto store = [&](int r) {
            *reinterpret_cast<Filtered<F>*>(target) = F::finish(
                totals[r], shared.columns[place.x].count, shared.rows[y + r].window.count);
            target += job.target.row_stride;
        };
        if (y + FILTER_ROWS <= rows) {
#pragma unroll
            for (int r = 0; r < FILTER_ROWS; ++r) store(r);
        } else {
#pragma unroll
            for (int r = 0; r < FILTER_ROWS; ++r)
                if (y + r < rows) store(r);
        }
    }
}

template <class F>
INLINE void filter_tile(const FilterJob& job, uint32_t tile, FilterMemory& memory) {
    static_assert(sizeof(TileMemory<F>) <= sizeof memory);
    auto& shared = reinterpret_cast<TileMemory<F>&>(memory);
    const int left = peel(tile, job.tiles_across) * job.tile_width;
    const int top = peel(tile, job.tiles_down) * job.tile_height;
    const uint32_t image = tile;
    const int t = threadIdx.x, channels = job.source.channels;
    const int rows = lesser(job.tile_height, job.y.target_length - top);
    const int pixels = lesser(job.tile_width, job.x.target_length - left);
    if (t < pixels) {
        const auto window = shared.columns[t] = column_window<F>(job, left + t);
        if (t == 0) shared.begin = window.first * channels / 16 * 16;
        if (t == pixels - 1) shared.end = (window.first + window.count) * channels;
    }
    // The last threads are the least likely to have had a column to plan.
    if (const int y = FILTER_THREADS - 1 - t; y < rows) {
        RowPlan<F>& plan = shared.rows[y];
        const auto window = plan.window = row_window<F>(job, top + y);
        plan.start = row_start(job.source, image, window.first);
#pragma unroll
        for (int k = 0; k < plan.TAPS; ++k) plan.weights.at[k] = F::weight(job.y, window, k);
    }
    __syncthreads();

    const SamplePlace place = place_of(t, channels);
    uint8_t* const target = element<uint8_t>(job.target, image, top, left + place.x, place.channel);
    if (!has_packed_rows<typename F::Sample>(job.source))
        filter_rows<F, STRIDED>(job, rows, pixels, target, shared);
    else if (has_aligned_rows(job.source, 16))
        filter_rows<F, ALIGNED>(job, rows, pixels, target, shared);
    else filter_rows<F, PACKED>(job, rows, pixels, target, shared);
}
