#include "pool_teams.h"

#include "skewed_words.cuh"
#include "tree.cuh"

// Up to RUN_PIXELS pixels of C channels. Loading and reducing are apart so that several runs can be
// in flight.
template <class R, int C>
struct Run {
    using T = typename R::Sample;
    using Total = typename R::Total;
    static constexpr int PIXELS = RUN_PIXELS<T>, WORDS = 4 * C;
    static constexpr int TOTALS = std::is_same_v<R, Mean<float>> ? PIXELS * C : C;

    uint32_t words[WORDS + 4] = {};
    int skew = 0;  // bytes before the first sample
    int pixels;    // that are in the cell

    // Reads the aligned 16-byte words that hold packed pixels.
    INLINE void load(const uint8_t* first) {
        skew = uintptr_t(first) % 16;
        const int end = pixels ? skew + pixels * C * sizeof(T) : 0;
#pragma unroll
        for (int i = 0; i <= C; ++i) {
            const auto from = reinterpret_cast<const uint4*>(uintptr_t(first) / 16 * 16) + i;
            const uint4 loaded = 16 * i < end ? load_global(from) : uint4();
            memcpy(words + 4 * i, &loaded, 16);
        }
    }

    // For floats at any strides, which must add up in the same order.
    INLINE void gather(const uint8_t* first, const Tensor& source) {
#pragma unroll
        for (int x = 0; x < PIXELS; ++x, first += source.column_stride) {
            const uint8_t* from = first;
#pragma unroll
            for (int c = 0; c < C; ++c, from += source.channel_stride)
                words[x * C + c] =
                    x < pixels ? load_global(reinterpret_cast<const uint32_t*>(from)) : 0;
        }
    }

    // Registers have no run-time index, so whole words move by two and then by one.
    INLINE void remove_skew() {
#pragma unroll
        for (int by = 2; by; --by)
#pragma unroll
            for (int i = 0; i < WORDS + by; ++i)
                words[i] = skew & 4 * by ? words[i + by] : words[i];
        if constexpr (!IS_FLOAT<T>)
#pragma unroll
            for (int i = 0; i < WORDS; ++i)
                words[i] = __funnelshift_r(words[i], words[i + 1], 8 * skew);
    }

    INLINE void blank_the_rest() {
#pragma unroll
        for (int i = 0; i < WORDS; ++i) {
            const int bits = 8 * C * int(sizeof(T)) * pixels - 32 * i;
            if constexpr (IS_FLOAT<T>)
                words[i] = i / C < pixels ? words[i] : same_bits<uint32_t>(Total(R::NOTHING));
            else words[i] &= __funnelshift_lc(~0u, 0, greater(bits, 0));
        }
    }

    INLINE void add_to(Total (&totals)[TOTALS]) {
        if (skew) remove_skew();
        if (pixels < PIXELS) blank_the_rest();
        if constexpr (std::is_same_v<R, Mean<uint8_t>>) {
#pragma unroll
            for (int i = 0; i < WORDS; ++i)
#pragma unroll
                for (int c = 0; c < C; ++c) totals[c] = __dp4a(words[i], ones(i, c), totals[c]);
        } else {
#pragma unroll
            for (int i = 0; i < PIXELS * C; ++i)
                totals[i % TOTALS] = R::combine(totals[i % TOTALS], Total(unpack<T>(words, i)));
        }
    }

    // A one in each byte of a word that belongs to a channel.
    static INLINE uint32_t ones(int word, int channel) {
        uint32_t bytes = 0;
#pragma unroll
        for (int i = 0; i < 4; ++i) bytes |= ((4 * word + i) % C == channel) << 8 * i;
        return bytes;
    }
};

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
    template <class R, int C, int COUNT>
    INLINE void read(Run<R, C> (&runs)[COUNT], const Tensor& source, const uint8_t* corner) {
        using T = typename R::Sample;
        constexpr int PIXELS = RUN_PIXELS<T>;
        const auto for_each_run = [&](int64_t column_stride, auto visit) {
#pragma unroll
            for (auto& run : runs) {
                run.pixels = y < bottom ? lesser<int>(part.x.length - x * PIXELS, PIXELS) : 0;
                visit(run, corner + y * source.row_stride + x * PIXELS * column_stride);
                advance();
            }
        };
        if (!IS_FLOAT<T> || has_packed_rows<T>(source))
            for_each_run(C * sizeof(T), [](auto& run, auto first) { run.load(first); });
        else
            for_each_run(source.column_stride,
                         [&](auto& run, auto first) { run.gather(first, source); });
    }
};

// Every thread takes as many steps, even with no cell left, so that all reach the tree together.
template <class R, int C>
INLINE void pool_column(const FilterJob& grid, const GridPart& part, void* memory) {
    using T = typename R::Sample;
    constexpr int IN_FLIGHT = C == 1 ? 3 : C == 2 ? 2 : 1, TOTALS = Run<R, C>::TOTALS;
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

    Walk walk(part, lane, cells);
    typename R::Total totals[TOTALS];
#pragma unroll
    for (auto& total : totals) total = R::NOTHING;
#pragma unroll 1
    for (int left = walk.steps * part.team_cells; left > 0; left -= IN_FLIGHT) {
        Run<R, C> runs[IN_FLIGHT];
        uint32_t step = walk.step;
        walk.read(runs, grid.source, corner);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; ++i) {
            runs[i].add_to(totals);
            if (++step < walk.steps || i >= left) continue;
            if constexpr (TOTALS > C)
#pragma unroll
                for (int c = 0; c < C; ++c) totals[c] = combine_run<C>(totals + c);
            combine_lanes<R, C>(totals, part.lanes, memory);
#pragma unroll
            for (int c = 0; c < C; ++c) {
                const T result = R::result_of_piece(totals[c], part.x.length * part.y.length);
                if (unwritten > 0)
                    *reinterpret_cast<T*>(to + c * grid.target.channel_stride) = result;
            }
#pragma unroll
            for (auto& total : totals) total = R::NOTHING;
            step = 0, --unwritten, to += grid.target.row_stride;
        }
    }
}

KERNEL(TEAM_THREADS, 4) pool_teams(const TeamPooling p) {
    __shared__ __align__(16) uint32_t memory[4 * TEAM_THREADS];
    const GridPart& part = p.parts[own_job(p.parts, p.count)];
    with_pixel_type(p.grid.source, [&](auto zero, auto channels) {
        with_reduction<decltype(zero)>(p.reduction, [&](auto reduction) {
            pool_column<decltype(reduction), decltype(channels)::value>(p.grid, part, memory);
        });
    });
}
