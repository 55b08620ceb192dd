// Filtering packed bytes along rows whose step is close to a whole number. There most segments
// would leave part of their room idle, so a thread makes a run of neighbouring pixels instead.
//
// Window j of a run lies within the TAPS pixels from STEP * j on. So the thread holds all that the
// run needs, and loads and stores words.
#pragma once

#include "segments.cuh"

struct GentleMemory {
    // A warp's row of the target, and a word that is read past it.
    using Outlet = uint32_t[WARP * GENTLE_PIXELS + 1];

    RowSegments rows;  // first, since a row's first run may start a few bytes before the ring
    Outlet outlets[DOWNSCALE_GENTLE_THREADS / WARP];
};

template <int C, int STEP, int TAPS>
struct GentleLine {
    static constexpr int PIXELS = GENTLE_PIXELS;
    static constexpr int RUNS = lesser(GENTLE_SAMPLES / C, GENTLE_WEIGHTS / TAPS) / PIXELS;
    static constexpr int HELD = (STEP * (PIXELS - 1) + TAPS) * C, SLOTS = RUNS * HELD;
    static constexpr int WORDS = RUNS * PIXELS * C / 4;  // of the target
    static constexpr int LAST = (RUNS * PIXELS - 1) * TAPS;  // window, in `weights`

    int offsets[RUNS];
    float weights[LAST + TAPS] = {};
    uint32_t* outlet;
    uint8_t* target;
    int length;  // of the warp's part of a row

    template <class Source>
    INLINE GentleLine(const FilterJob& job, const SegmentedTile& tile, const Source& source,
                      GentleMemory& shared)
        : outlet(shared.outlets[threadIdx.x / WARP]) {
        const int left = threadIdx.x / WARP * WARP * RUNS * PIXELS;
        target = tile.corner(job) + left * C;
        length = lesser((tile.width - left) * C, WARP * WORDS * 4);
        const auto first_pixel = [&](int run) {
            return tile.left + lesser(left + (run * WARP + lane()) * PIXELS, tile.width - 1);
        };
#pragma unroll
        for (int run = 0; run < RUNS; ++run)
            offsets[run] = source.offset_of({0, 0}) +
                           (run_start(job.x, first_pixel(run)) - tile.source.left) * C;
        // Registers have no run-time index, so each window's weights push the others down.
#pragma unroll 1
        for (int i = 0; i < RUNS * PIXELS; ++i) {
            const int first = first_pixel(i / PIXELS), j = i % PIXELS;
            const auto window = column_window<Triangles<uint8_t>>(job, first + j);
#pragma unroll
            for (int k = 0; k < LAST; ++k) weights[k] = weights[k + TAPS];
#pragma unroll
            for (int k = 0; k < TAPS; ++k)
                weights[LAST + k] =
                    weight_at<uint8_t>(job.x, window, run_start(job.x, first) + STEP * j + k);
        }
    }

    // The first source pixel that is held for a run. It may be before the image's.
    static INLINE int run_start(const FilterAxis& axis, int first) {
        const double drift = (PIXELS - 1) * lesser(axis.step - STEP, 0.0);
        const double centre = source_position(first, axis.step, axis.origin);
        return int(floor(centre + drift - axis.spread - axis.radius)) + 1;
    }

    INLINE void read(const uint8_t* row, float (&samples)[SLOTS]) const {
#pragma unroll
        for (int run = 0; run < RUNS; ++run) {
            const uint8_t* const first = row + offsets[run];
            const uint32_t skew = uintptr_t(first) % 4;
            const auto aligned = reinterpret_cast<const uint32_t*>(first - skew);
            uint32_t words[ceil_div(HELD, 4)];
#pragma unroll
            for (int i = 0; 4 * i < HELD; ++i)
                words[i] = __funnelshift_r(aligned[i], 4 * i + 1 < HELD ? aligned[i + 1] : 0,
                                           8 * uint32_t(uintptr_t(first)));
#pragma unroll
            for (int i = 0; i < HELD; ++i)
                samples[run * HELD + i] = same_bits<float>(unpack_bits<uint8_t>(words, i, 0));
        }
    }

    INLINE void append_row(const FilterJob& job, const float (&line)[SLOTS]) {
        __syncwarp();
#pragma unroll
        for (int run = 0; run < RUNS; ++run) {
            float totals[PIXELS * C] = {};
#pragma unroll
            for (int i = 0; i < PIXELS * C; ++i)
#pragma unroll
                for (int k = 0; k < TAPS; ++k)
                    totals[i] = fmaf(weights[(run * PIXELS + i / C) * TAPS + k],
                                     line[run * HELD + (i / C * STEP + k) * C + i % C], totals[i]);
            const auto words = round_and_pack<uint8_t>(totals);
#pragma unroll
            for (int i = 0; i < C; ++i) outlet[(run * WARP + lane()) * C + i] = words.at[i];
        }
        __syncwarp();
        store_outlet();
        target += job.target.row_stride;
    }

    // Stores the aligned words, and then the three bytes at each end that they may have missed.
    INLINE void store_outlet() const {
        const int skew = -uint32_t(uintptr_t(target)) % 4;
        const auto aligned = reinterpret_cast<uint32_t*>(as_global(target) + skew) + lane();
#pragma unroll
        for (int i = 0; i < WORDS * WARP; i += WARP) {
            const uint32_t word =
                __funnelshift_r(outlet[i + lane()], outlet[i + lane() + 1], 8 * skew);
            if (4 * i < length - 4 * lane() - 3 - skew) aligned[i] = word;
        }
        const int end = lane() < 3 ? lane() : length + 2 - lane();
        if (lane() < 6 && 0 <= end && end < length)
            as_global(target)[end] = reinterpret_cast<const uint8_t*>(outlet)[end];
    }
};

// The axis's cell says how many taps a window needs.
template <int STEP, int SLOTS, class Rows = DownRows>
INLINE void downscale_gently(const FilterJob& job) {
    constexpr int THREADS = DOWNSCALE_GENTLE_THREADS;
    struct Memory : GentleMemory {
        Ring<THREADS, SLOTS> ring;
    };
    __shared__ Memory shared;
    const SegmentedTile tile(job);
    const RowStream<uint8_t, THREADS, SLOTS> source(job.source, tile.image, tile.source,
                                                    shared.ring);
    with_channels(job.source.channels, [&](auto channels) {
        const auto filter = [&](auto line) {
            plan_rows<uint8_t, THREADS, 1>(job, tile, shared.rows);
            Rows::template walk<uint8_t>(job, tile, line, source, shared.rows);
        };
        constexpr int C = decltype(channels)::value;
        if (STEP > 1 || job.x.cell == 3)
            filter(GentleLine<C, STEP, 2 * STEP + 1>(job, tile, source, shared));
        else filter(GentleLine<C, STEP, 2 * STEP + 2>(job, tile, source, shared));
    });
}
