#include "flat_windows.h"

#include "pixel_runs.cuh"
#include "tree.cuh"

template <class T, int C>
INLINE void add_run(const TrianglePiece& piece, int k, const PixelRun<T, C>& run, bool is_mirrored,
                    SideTotals<C>& totals) {
    if constexpr (IS_FLOAT<T>) {
        const auto samples = same_bits<Samples<float, sizeof run.words / 4>>(run.words);
#pragma unroll
        for (int x = 0; x < run.PIXELS; ++x)
            if (x < run.pixels) totals.add_floats(piece, k + x, samples.at + x * C);
    } else {
        int sums[C], moments[C];
#pragma unroll
        for (int c = 0; c < C; ++c) {
            sums[c] = run.sum(c), moments[c] = run.dot(c, [](int x) { return x; });
            if (is_mirrored) moments[c] = (run.pixels - 1) * sums[c] - moments[c];
        }
        totals.add_integers(piece, k, sums, moments);
    }
}

// A lane's share of one row of a segment.
template <class T, int C>
INLINE void weigh_runs(const FlatRows& job, const TrianglePiece& piece, const uint8_t* first,
                       int lane, SideTotals<C>& totals) {
    using Run = PixelRun<T, C>;
    const int step = job.lanes * Run::PIXELS;
#pragma unroll 1
    for (int k = lane * Run::PIXELS; k < piece.count;) {
        Run runs[Run::IN_FLIGHT];
        with_pixel_loader<T, C, true>(job.source, [&](int64_t column_stride, auto load) {
#pragma unroll
            for (int i = 0; i < Run::IN_FLIGHT; ++i) {
                runs[i].pixels = lesser(piece.count - (k + i * step), Run::PIXELS);
                load(runs[i], first + (k + i * step) * column_stride);
            }
        });
#pragma unroll
        for (Run& run : runs) {
            if (k >= piece.count) break;
            run.align();
            add_run(piece, k, run, Run::is_dense(job.source, -1), totals);
            k += step;
        }
    }
}

// The teams take neighbouring segments, and go on to lower rows. A thread block's first team
// repeats the last of the block before, so that both sides of each window meet in one.
template <class T, int C>
INLINE void filter_flat_rows(const FlatRows& job, void* memory) {
    const auto shared = static_cast<SideTotals<C>*>(memory);
    const Tensor &source = job.source, &target = job.target;
    const int shift = bit_length(job.lanes - 1), teams = FLAT_THREADS >> shift;
    const int team = threadIdx.x >> shift, lane = threadIdx.x & (job.lanes - 1);
    const uint64_t own = uint64_t(blockIdx.x) * (teams - 1) + team;
    uint32_t image = own / uint32_t(target.width + 1);
    const int segment = own - image * (target.width + 1);
    const int top = peel(image, ceil_div(uint32_t(source.height), job.team_rows)) * job.team_rows;
    const int rows = image < source.images ? lesser<int>(job.team_rows, source.height - top) : 0;

    const TrianglePiece piece(job.x, segment, 1);
    const uint8_t* first = element<uint8_t>(source, image, top, piece.first, 0);
#pragma unroll 1
    for (int y = 0; y < job.team_rows; ++y, first += source.row_stride) {
        SideTotals<C> totals = {};
        if (y < rows) weigh_runs<T>(job, piece, first, lane, totals);
        combine_lanes<Mean<float>, 2 * C>(*totals.sides, job.lanes, nullptr);
        if (!lane) shared[y * teams + team] = totals;
    }
    __syncthreads();
    if (!team || !segment) return;
#pragma unroll 1
    for (int y = lane; y < rows; y += job.lanes) {
        uint8_t* const to = element<uint8_t>(target, image, top + y, segment - 1, 0);
        const auto after = shared + y * teams + team;
#pragma unroll
        for (int c = 0; c < C; ++c)
            if (c < target.channels)
                finish_window<T>(target.type, to + c * target.channel_stride, after[-1], *after, c);
    }
}

KERNEL(FLAT_THREADS, 4) flat_rows(const FlatRows job) {
    __shared__ SideTotals<1> totals[FLAT_LINES];
    with_run_type(job.source, [&](auto zero, auto channels) {
        filter_flat_rows<decltype(zero), decltype(channels)::value>(job, totals);
    });
}

KERNEL(FLAT_THREADS) flat_columns(const FlatColumns job) {
    const uint32_t across = ceil_div(row_samples(job.target), FLAT_COLUMNS);
    const uint64_t own = uint64_t(blockIdx.x) * FLAT_THREADS + threadIdx.x;
    uint32_t image = own / across;
    const int first = own - uint64_t(image) * across, y = peel(image, job.target.height);
    if (image >= job.target.images) return;
    const auto window = Triangles<float>::window(job.y, y, 1);
    with_sample_type(job.target.type, [&](auto zero) {
        filter_down<decltype(zero), FLAT_COLUMNS>(job, image, y, window, first, across);
    });
}
