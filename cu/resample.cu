// A thread block filters a tile. Each warp makes the line of one target row. Each thread then
// reduces its window of all the lines, so that one weight serves every row. Windows of any width
// work, as the lines are made a chunk at a time.
#include "columns.cuh"

// Four thread blocks fit a multiprocessor, so that some load while others wait at a barrier.
#define FILTER_KERNEL extern "C" __global__ void __launch_bounds__(FILTER_THREADS, 4)

constexpr int LINE = 128, LINES_ACROSS = FILTER_CHUNK / LINE;  // of the cache, in a chunk of bytes

template <class F>
struct TileMemory {
    alignas(16) typename F::Total lines[FILTER_ROWS][LINE_LENGTH];
    // Totals between chunks, which would take registers from the loads. A tile that has several
    // chunks is one pixel wide.
    typename F::Total carried[4][FILTER_ROWS];
    RowPlan<F> rows[FILTER_MOST_ROWS];
    typename F::Window columns[FILTER_THREADS];  // one for each pixel
    int begin, end;                              // the samples of a source row that the tile reads
};

// The largest kind serves every filter in a kernel, which would otherwise each have their own.
using FilterMemory = TileMemory<Triangles<float>>;

// ONE_CHUNK says that the tile's windows fit in one, as all but the widest do.
template <class F, RowLayout LAYOUT, bool ONE_CHUNK>
INLINE void filter_rows(const FilterJob& job, int rows, int pixels, uint8_t* target,
                        TileMemory<F>& shared) {
    using T = typename F::Sample;
    using Total = typename F::Total;
    const int warp = warp_uniform(threadIdx.x / WARP);
    const int channels = job.source.channels, first = shared.begin, last = shared.end;
    const SamplePlace place = place_of(threadIdx.x, channels);

    // With bytes, too few loads are in flight to hide the memory's latency. So each lane asks ahead
    // for a cache line of the first rows of the next window.
    const auto prefetch_window = [&](int y) {
        if (LAYOUT == STRIDED || sizeof(T) > 1 || y >= rows) return;
        const int k = lane() / LINES_ACROSS;
        if (k >= shared.rows[y].window.count) return;
        const uint32_t i = lesser(first + lane() % LINES_ACROSS * LINE, last - 1);
        prefetch(shared.rows[y].start + k * job.source.row_stride + i);
    };
#pragma unroll 1
    for (int y = 0; y < rows; y += FILTER_ROWS) {
        Total totals[FILTER_ROWS];
#pragma unroll 1
        for (int begin = first, k = 0;; begin += FILTER_CHUNK) {
            const int end = ONE_CHUNK ? last : lesser(begin + FILTER_CHUNK, last);
            if (y + warp < rows) {
                const Columns<F> columns = {job, shared.rows[y + warp], begin, end};
                columns.template reduce<LAYOUT>(shared.lines[warp]);
            }
            if (end == last) prefetch_window(y + FILTER_ROWS + warp);
            __syncthreads();
#pragma unroll
            for (Total& total : totals) total = F::NOTHING;
            if (place.x < pixels) {
                auto& carried = shared.carried[place.channel];
                if (begin > first)
#pragma unroll
                    for (int r = 0; r < FILTER_ROWS; ++r) totals[r] = carried[r];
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
                if (end < last)
#pragma unroll
                    for (int r = 0; r < FILTER_ROWS; ++r) carried[r] = totals[r];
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

// Asks for about the bytes that a tile reads first, which then arrive while it is being planned.
INLINE void prefetch_corner(const FilterJob& job, const Tile& tile) {
    const float down = job.y.step, across = job.x.step;
    const int row = threadIdx.x / LINES_ACROSS, y = greater(int((tile.top - 0.5f) * down), 0) + row;
    const int x = greater(int((tile.left - 0.5f) * across), 0);
    const int i = x * int(job.source.channels) + threadIdx.x % LINES_ACROSS * LINE + LINE / 2;
    if (has_packed_rows<uint8_t>(job.source) && row < (FILTER_ROWS + 1) * down &&
        y < job.y.source_length && i < row_samples(job.source))
        prefetch(row_start(job.source, tile.image, y) + i);
}

template <class F>
INLINE void filter_tile(const FilterJob& job, uint32_t number, FilterMemory& memory) {
    static_assert(sizeof(TileMemory<F>) <= sizeof memory);
    auto& shared = reinterpret_cast<TileMemory<F>&>(memory);
    const Tile tile(job, number);
    const int t = threadIdx.x, channels = job.source.channels;
    const int rows = tile.height, pixels = tile.width;
    if constexpr (sizeof(typename F::Sample) == 1) prefetch_corner(job, tile);
    if (t < pixels) {
        const auto window = shared.columns[t] = column_window<F>(job, tile.left + t);
        if (t == 0) shared.begin = window.first * channels / 16 * 16;
        if (t == pixels - 1) shared.end = (window.first + window.count) * channels;
    }
    // The last threads are the least likely to have had a column to plan.
    if (const int y = FILTER_THREADS - 1 - t; y < rows) {
        RowPlan<F>& plan = shared.rows[y];
        const auto window = plan.window = row_window<F>(job, tile.top + y);
        plan.start = row_start(job.source, tile.image, window.first);
#pragma unroll
        for (int k = 0; k < plan.TAPS; ++k) plan.weights.at[k] = F::weight(job.y, window, k);
    }
    __syncthreads();

    const SamplePlace place = place_of(t, channels);
    uint8_t* const target = tile.corner(job) + offset_of(job.target, place);
    with_row_layout<typename F::Sample>(job.source, [&](auto layout) {
        constexpr RowLayout LAYOUT = decltype(layout)::value;
        if (job.tile_width > 1) filter_rows<F, LAYOUT, true>(job, rows, pixels, target, shared);
        else filter_rows<F, LAYOUT, false>(job, rows, pixels, target, shared);
    });
}

FILTER_KERNEL resample(const FilterJob job) {
    __shared__ FilterMemory shared;
    with_sample_type(job.source.type, [&](auto zero) {
        filter_tile<Triangles<decltype(zero)>>(job, blockIdx.x, shared);
    });
}

// For 8-bit images of differing sizes.
FILTER_KERNEL resample_batch(const FilterBatch batch) {
    __shared__ FilterMemory shared;
    __shared__ FilterJob job;  // its fields are read too often to stay in global memory
    const int own = find_job(batch.jobs, batch.count, &FilterJob::first_tile, blockIdx.x);
    load_shared<FILTER_THREADS>(job, batch.jobs[own]);
    filter_tile<Triangles<uint8_t>>(job, blockIdx.x - job.first_tile, shared);
}
