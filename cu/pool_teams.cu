#include "pool_teams.h"

#include "pixel_runs.cuh"
#include "tree.cuh"

template <class R, int C, int TOTALS>
INLINE void add_run(PixelRun<typename R::Sample, C>& run, typename R::Total (&totals)[TOTALS]) {
    run.align(R::NOTHING);
    if constexpr (std::is_same_v<R, Mean<uint8_t>>) {
#pragma unroll
        for (int c = 0; c < C; ++c) totals[c] = run.sum(c, totals[c]);
    } else {
#pragma unroll
        for (int i = 0; i < run.PIXELS * C; ++i)
            totals[i % TOTALS] = R::combine(totals[i % TOTALS], typename R::Total(run[i]));
    }
}

// Leads a lane through its runs, and on from each of its team's cells to the one below.
struct Walk {
    const GridPart& part;
    uint32_t steps;  // in a cell
    uint32_t first_x, first_y, end;
    uint32_t step, x, y, bottom = 0;  // x counts runs

    INLINE Walk(const GridPart& part, uint32_t lane, uint32_t cells)
        : part(part),
          steps((part.runs * part.y.length + part.lanes - 1) >> bit_length(part.lanes - 1)),
          first_x(lane % part.runs),
          first_y(lane / part.runs),
          end(cells * part.y.length) {
        start_cell();
    }

    INLINE void start_cell() {
        step = 0, x = first_x, y = bottom + first_y;
        bottom = lesser(bottom + part.y.length, end);
    }

    INLINE void advance() {
        x += part.lanes % part.runs, y += part.lanes / part.runs;
        if (x >= part.runs) x -= part.runs, ++y;
        if (++step == steps) start_cell();
    }

    // Starts loading the next runs. Those that lie past a cell's end are empty.
    template <class T, int C, int COUNT>
    INLINE void read(PixelRun<T, C> (&runs)[COUNT], const Tensor& source, const uint8_t* corner) {
        constexpr int PIXELS = RUN_PIXELS<T>;
        with_pixel_loader<T, C, IS_FLOAT<T>>(source, [&](int64_t column_stride, auto load) {
#pragma unroll
            for (auto& run : runs) {
                run.pixels = y < bottom ? lesser<int>(part.x.length - x * PIXELS, PIXELS) : 0;
                load(run, corner + y * source.row_stride + x * PIXELS * column_stride);
                advance();
            }
        });
    }
};

// Whether each team has one cell, whose aligned runs follow each other, as in a whole plane.
template <class T>
INLINE bool has_unbroken_cells(const Tensor& source, const GridPart& part) {
    return part.team_cells == 1 && has_packed_rows<T>(source) && has_aligned_rows(source, 16) &&
           source.width == part.x.length && source.row_stride == part.x.length * int(sizeof(T));
}

// It adds in a Walk's order, and the registers that this saves hold more runs in flight.
template <class R, class Totals>
INLINE void add_unbroken_cell(const uint8_t* corner, int lane, int lanes, int count,
                              Totals& totals) {
    constexpr int IN_FLIGHT = 8;
#pragma unroll 1
    for (int first = lane; first < count; first += IN_FLIGHT * lanes) {
        PixelRun<typename R::Sample, 1> runs[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; ++i)
            runs[i].load_aligned(corner + lesser(first + i * lanes, count - 1) * RUN_BYTES);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; ++i)
            if (first + i * lanes < count) add_run<R>(runs[i], totals);
    }
}

// Every thread takes as many steps, even with no cell left, so that all reach the tree together.
template <class R, int C>
INLINE void pool_column(const FilterJob& grid, const GridPart& part, void* memory) {
    using T = typename R::Sample;
    constexpr int IN_FLIGHT = PixelRun<T, C>::IN_FLIGHT;
    constexpr int TOTALS = std::is_same_v<R, Mean<float>> ? RUN_PIXELS<T> * C : C;
    const uint64_t thread = uint64_t(blockIdx.x - part.first_tile) * TEAM_THREADS + threadIdx.x;
    const uint32_t lane = threadIdx.x & (part.lanes - 1);
    uint32_t image = thread >> bit_length(part.lanes - 1);
    const uint32_t column = part.x.first + peel(image, part.x.count);
    const uint32_t above = peel(image, part.teams_down) * part.team_cells;
    const int cells =
        image < grid.target.images ? lesser(part.team_cells, part.y.count - above) : 0;
    const uint8_t* const corner = cell_corner(grid, image, part.y.first + above, column);
    uint8_t* to = element<uint8_t>(grid.target, image, part.y.first + above, column, 0);
    int unwritten = lane ? 0 : cells;

    typename R::Total totals[TOTALS];
#pragma unroll
    for (auto& total : totals) total = R::NOTHING;
    const auto finish_cell = [&] {
        if constexpr (TOTALS > C)
#pragma unroll
            for (int c = 0; c < C; ++c) totals[c] = combine_run<C>(totals + c);
        combine_lanes<R, C>(totals, part.lanes, memory);
#pragma unroll
        for (int c = 0; c < C; ++c) {
            const T result = R::result_of_piece(totals[c], part.x.length * part.y.length);
            if (unwritten > 0 && c < int(grid.target.channels))
                *reinterpret_cast<T*>(to + c * grid.target.channel_stride) = result;
        }
    };
    if constexpr (C == 1)
        if (has_unbroken_cells<T>(grid.source, part)) {
            add_unbroken_cell<R>(corner, lane, part.lanes, cells * part.runs * part.y.length,
                                 totals);
            return finish_cell();
        }

    Walk walk(part, lane, cells);
#pragma unroll 1
    for (int left = walk.steps * part.team_cells; left > 0; left -= IN_FLIGHT) {
        PixelRun<T, C> runs[IN_FLIGHT];
        uint32_t step = walk.step;
        walk.read(runs, grid.source, corner);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; ++i) {
            add_run<R>(runs[i], totals);
            if (++step < walk.steps || i >= left) continue;
            finish_cell();
#pragma unroll
            for (auto& total : totals) total = R::NOTHING;
            step = 0, --unwritten, to += grid.target.row_stride;
        }
    }
}

KERNEL(TEAM_THREADS, 4) pool_teams(const TeamPooling p) {
    __shared__ __align__(16) uint32_t memory[4 * TEAM_THREADS];
    const GridPart& part = p.parts[own_job(p.parts, p.count)];
    with_run_type(p.grid.source, [&](auto zero, auto channels) {
        with_reduction<decltype(zero)>(p.reduction, [&](auto reduction) {
            pool_column<decltype(reduction), decltype(channels)::value>(p.grid, part, memory);
        });
    });
}
