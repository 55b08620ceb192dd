// The first half of a separable filter on a GPU: a warp reduces the source rows of one target row
// to a line in shared memory, with 16-byte loads.
#pragma once

#include "gpu.cuh"
#include "separable.h"
#include "skewed_words.cuh"

static_assert(FILTER_THREADS == FILTER_ROWS * WARP);

constexpr int LINE_LENGTH = FILTER_CHUNK * 9 / 8;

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

enum RowLayout { STRIDED, PACKED, ALIGNED };

// What one warp reduces to a line: the samples from `begin` to `end` of the rows in a window.
template <class F>
struct Columns {
    using T = typename F::Sample;
    using Total = typename F::Total;

    const FilterJob& job;
    const RowPlan<F>& plan;
    int begin, end;

    template <RowLayout LAYOUT>
    INLINE void reduce(Total* line) const {
        if constexpr (LAYOUT == STRIDED) reduce_strided(line);
        else reduce_packed<LAYOUT == ALIGNED ? 16 : sizeof(T)>(line);
    }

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
        if (!IS_FLOAT<typename F::Weight>) return Weights();  // pooling reads none
        if (k < plan.TAPS) return *reinterpret_cast<const Weights*>(plan.weights.at + k);
        const auto own = F::weight(job.y, plan.window, k + lane());
        Weights weights;
#pragma unroll
        for (int r = 0; r < COUNT; ++r) weights.at[r] = __shfl_sync(ALL_LANES, own, r);
        return weights;
    }

    template <int ALIGNMENT>
    INLINE void reduce_packed(Total* line) const {
        // A lane loads its run from ROWS rows before it uses any.
        constexpr bool SPARE_REGISTERS = IS_FLOAT<T> || !IS_FLOAT<typename F::Weight>;
        constexpr int RUN = 16 / sizeof(T), ROWS = ALIGNMENT < 4 ? 2 : SPARE_REGISTERS ? 8 : 4;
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
                Words<T, RUN> loaded[ROWS];
#pragma unroll
                for (int r = 0; r < ROWS; ++r, row += row_stride)
                    if (!r || r < left)
                        loaded[r] = load_words<4, ALIGNMENT>(row, (end - start) * sizeof(T));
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

// Calls visit(layout), which tells the source's RowLayout by its type.
template <class T, class Visit>
INLINE void with_row_layout(const Tensor& source, const Visit& visit) {
    if (!has_packed_rows<T>(source)) visit(std::integral_constant<RowLayout, STRIDED>());
    else if (has_aligned_rows(source, 16)) visit(std::integral_constant<RowLayout, ALIGNED>());
    else visit(std::integral_constant<RowLayout, PACKED>());
}
