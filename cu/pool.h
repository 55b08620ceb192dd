// The mean or the maximum of each cell of a grid, as filters for separable.h.
//
// No window is longer than POOL_PIECE, so 32 bits hold its sum exactly, floats lose little, and a
// few large cells still fill a GPU. Larger cells are reduced in pieces, for pieces.h to combine.
#pragma once

#include "separable.h"

constexpr int POOL_PIECE = 64;
constexpr int POOL_THREADS = 128;
constexpr int POOL_MOST_JOBS = 4;
constexpr int POOL_STREAM_THREADS = 64;
constexpr int POOL_RESIDENT = 13;  // thread blocks that stream, on a multiprocessor
constexpr int HALVING_BYTES = 8;   // in a store, which a 16-byte load from each of two rows makes

enum Reduction { CELL_MEAN, CELL_MAX };

// The last row and column of cells can be so unlike the rest that they are jobs of their own.
struct Pooling {
    FilterJob jobs[POOL_MOST_JOBS];
    int32_t count;
    int32_t in_pieces;  // the first this many jobs are
    int32_t reduction;  // a Reduction
};

struct Halving {
    Tensor source;
    Tensor target;  // with packed rows
    int32_t reduction;
};

// x / y, with one division for all the x that share a y. It is exact if x / y ends in a half.
template <class Float>
INLINE Float quotient(Float x, Float y) {
    const Float inverse = 1 / y, guess = x * inverse;
    return fma(fma(-guess, y, x), inverse, guess);
}

// A CPU's vectors hold more integers the narrower they stay. A GPU works on 32 bits in any case.
#ifdef __CUDA_ARCH__
template <class T>
constexpr bool PREFERS_NARROW = false;
#else
template <class T>
constexpr bool PREFERS_NARROW = !IS_FLOAT<T>;
#endif

template <class T>
struct Mean {
    using Sample = T;
    using Total = std::conditional_t<IS_FLOAT<T>, float, uint32_t>;
    using GrandTotal = double;                  // whole numbers are exact below 2^53
    static constexpr Total NOTHING = -Total();  // adding -0.0 changes no float

    template <class U>
    static INLINE U combine(U a, U b) {
        return a + b;
    }
    static INLINE T result(double total, double area) {
        return IS_FLOAT<T> ? T(total / area) : T(int(rint(total / area)));
    }
    // Floats divide sooner, and as well unless the total has more bits than they do.
    static INLINE T result_of_piece(Total total, int area) {
        if constexpr (IS_FLOAT<T>) return total / float(area);
        else if constexpr (sizeof(T) == 1) return to_sample<T>(quotient<float>(total, area));
        else return int(rint(quotient<double>(total, area)));
    }
    // A 2x2 cell, column by column, as Cells adds it.
    static INLINE T of_four(Total top_left, Total top_right, Total low_left, Total low_right) {
        const Total left = top_left + low_left, total = left + (top_right + low_right);
        // Both round halves to even.
        if constexpr (PREFERS_NARROW<T>) return (total + 1 + (total >> 2 & 1)) >> 2;
        else return to_sample<T>(total * 0.25f);
    }
};

template <class T>
struct Maximum {
    using Sample = T;
    using Total = std::conditional_t<IS_FLOAT<T>, float, uint32_t>;
    using GrandTotal = Total;
    static constexpr Total NOTHING = IS_FLOAT<T> ? -INFINITY : 0;

    static INLINE Total combine(Total a, Total b) { return maximum(a, b); }
    // Whether -0 or 0 wins depends on the order, so adding zero makes it 0.
    static INLINE T result(Total total, double) { return total + 0; }
    static INLINE T result_of_piece(Total total, int area) { return result(total, area); }
    using Corner = std::conditional_t<PREFERS_NARROW<T>, T, Total>;
    static INLINE T of_four(Corner top_left, Corner top_right, Corner low_left, Corner low_right) {
        const Corner left = maximum(top_left, low_left);
        return result(maximum(left, maximum(top_right, low_right)), 4);
    }
};

template <class T, class Visit>
INLINE void with_reduction(int reduction, const Visit& visit) {
    if (reduction == CELL_MEAN) visit(Mean<T>());
    else visit(Maximum<T>());
}

template <class Visit>
INLINE void with_reduction(int type, int reduction, const Visit& visit) {
    with_sample_type(type, [&](auto zero) { with_reduction<decltype(zero)>(reduction, visit); });
}

// Combines `count` groups of totals, a power of two, into the first.
template <class R, int GROUP = 1, class Total>
INLINE void combine_as_tree(Total* totals, int count) {
    for (int step = count / 2 * GROUP; step >= GROUP; step /= 2)
        for (int i = 0; i < step; ++i) totals[i] = R::combine(totals[i], totals[i + step]);
}

// A window for each cell. The last takes the remainder.
template <class R>
struct Cells {
    using Sample = typename R::Sample;
    using Total = typename R::Total;
    using Weight = int;
    static constexpr bool IS_WHOLE = true;
    static constexpr Total NOTHING = R::NOTHING;

    struct Window {
        int first, count;
    };

    static INLINE Window window(const FilterAxis& axis, int i, float) {
        const int first = i * axis.cell;
        return {first, i + 1 < axis.target_length ? axis.cell : axis.source_length - first};
    }
    static INLINE Weight weight(const FilterAxis&, const Window&, int) { return 1; }
    static INLINE Total add_sample(Total sum, Weight, Total x) { return R::combine(sum, x); }
    static INLINE Total add_partial(Total sum, Weight, Total x) { return R::combine(sum, x); }
    static INLINE Sample finish(Total sum, int across, int down) {
        return R::result_of_piece(sum, across * down);
    }
};

// A window for each piece, which leaves its total as it is. The remainder is cut like more cells.
template <class R>
struct Pieces : Cells<R> {
    static constexpr bool IS_WHOLE = false;

    static INLINE typename Cells<R>::Window window(const FilterAxis& axis, uint32_t i, float) {
        const int length = axis.step, pieces = ceil_div(axis.cell, length);
        const int offset = peel(i, pieces) * length, first = i * axis.cell + offset;
        return {first, lesser(lesser(length, axis.cell - offset), axis.source_length - first)};
    }
    static INLINE typename R::Total finish(typename R::Total sum, int, int) { return sum; }
};

// Calls visit(filter) with Cells or Pieces, as a job has them.
template <class Visit>
INLINE void with_pooling(const Pooling& p, int job, const Visit& visit) {
    with_reduction(p.jobs[0].source.type, p.reduction, [&](auto kind) {
        if (job < p.in_pieces) visit(Pieces<decltype(kind)>());
        else visit(Cells<decltype(kind)>());
    });
}

// Reduces a window of a line, whose sample i is at(i) and whose first is the row's sample `begin`.
template <class F, class At>
INLINE auto pool_window(const FilterJob& job, SamplePlace place, int down, int begin,
                        const At& at) {
    const int channels = job.source.channels;
    const auto window = column_window<F>(job, place.x);
    const int start = window.first * channels + place.channel - begin;
    auto total = F::NOTHING;
#pragma unroll 4
    for (int k = 0; k < window.count; ++k)
        total = F::add_partial(total, 1, at(start + k * channels));
    return F::finish(total, window.count, down);
}

// Target sample i of a row, from a source with any strides.
template <class R>
INLINE void halve_sample(const Halving& p, int64_t image, int64_t y, int i) {
    using T = typename R::Sample;
    const SamplePlace place = place_of(i, p.source.channels);
    const auto at = [&](int down, int right) {
        return *element<T>(p.source, image, 2 * y + down, 2 * place.x + right, place.channel);
    };
    *element<T>(p.target, image, y, place.x, place.channel) =
        R::of_four(at(0, 0), at(0, 1), at(1, 0), at(1, 1));
}
