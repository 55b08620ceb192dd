// A thread walks down a few columns of a packed target, so it finds their sources only once.
// A thread block makes a strip of such columns.
#pragma once

#include "abreast.h"
#include "samples.h"

constexpr int STRIP_THREADS = 128;
constexpr int STRIP_RUN = 4;  // samples of a row, for each thread
constexpr int STRIP_MOST_ROWS = 64;

struct Strips {
    Abreast abreast;
    int32_t is_skewed;  // whether to store bytes as words, though rows start within one
    int32_t rows;       // of each
    int32_t across;
    int32_t down;
};

#ifdef __CUDACC__
// How a warp stores a row: in the widest pieces that are aligned and lie within it. A SKEWED word
// is parts of two lanes' runs, so the last lane makes the next warp's first run.
enum Stores { SAMPLES, PAIRS, RUNS, SKEWED };

// This thread's part of the target: four samples a warp apart, one run, or two pairs. It is pairs
// if the source is the wider, as a warp's loads would spread over more than shared memory serves at
// once.
template <class T, bool ABREAST = false>
struct Strip {
    static constexpr int LANES = 32;
    using Pair = std::conditional_t<sizeof(T) == 1, uint16_t, Samples<uint32_t, sizeof(T) / 2>>;

    uint32_t image = blockIdx.x;
    Abreast group = {1, 0};
    int left, start, length, top, rows;
    int places[STRIP_RUN];  // of its samples, from `last`
    bool is_spare;          // the whole warp is past the row's end
    Stores stores;
    T* last;  // where it wrote in the row above the next

    INLINE Strip(const Strips& strips, const Tensor& target, bool narrows)
        : length(row_samples(target)) {
        const int in_warp = (LANES - strips.is_skewed) * STRIP_RUN;
        left = peel(image, strips.across) * STRIP_THREADS / LANES * in_warp;
        top = peel(image, strips.down) * strips.rows;
        rows = lesser(strips.rows, int(target.height) - top);
        if (ABREAST) group = group_of(target, strips.abreast, image);
        start = left + threadIdx.x / LANES * in_warp;
        is_spare = !__ballot_sync(~0u, start < group.images * length);
        const bool is_ragged = __ballot_sync(~0u, start + LANES * STRIP_RUN > length);
        stores = narrows ? PAIRS : RUNS;
        if (is_ragged || ABREAST || length & (piece() - 1)) stores = SAMPLES;
        if (sizeof(T) == 1 && strips.is_skewed && !is_ragged && __ballot_sync(~0u, start))
            stores = SKEWED;
        start += threadIdx.x % LANES * piece();
        last = element<T>(target, image, top - 1, 0, 0) + start;
#pragma unroll
        for (int i = 0; i < STRIP_RUN; ++i) {
            const int skipped = image_of(i) * (int(target.height) - 1) * length;
            places[i] = i * LANES + skipped;
        }
    }

    INLINE int piece() const { return lesser(1 << stores, 4); }

    // Samples past a row's end repeat its last, so that they are safe to read.
    INLINE int position(int i) const {
        const int within = i & (piece() - 1);
        return lesser(start + (i - within) * LANES + within, group.images * length - 1);
    }
    // Which of the group's images has sample i, and where in its row. Whole numbers divide slowly.
    INLINE int image_of(int i) const {
        return ABREAST ? int((position(i) + 0.5f) * (1.0f / length)) : 0;
    }
    INLINE int sample(int i) const { return position(i) - image_of(i) * length; }

    INLINE void append_row(const Words<T, STRIP_RUN>& run, Stores how) {
        last += length;
        if (how == RUNS) {
            store_words(last, run);
        } else if (how == SKEWED) {
            const uint32_t skew = -uint32_t(uintptr_t(last)) % 4;
            const uint32_t word =
                __funnelshift_r(run.at[0], __shfl_down_sync(~0u, run.at[0], 1), 8 * skew);
            if (threadIdx.x % LANES < LANES - 1)
                *reinterpret_cast<uint32_t*>((uintptr_t(last) + 3) / 4 * 4) = word;
        } else if (how == PAIRS) {
            const auto pairs = same_bits<Samples<Pair, 2>>(run);
            *reinterpret_cast<Pair*>(last) = pairs.at[0];
            *reinterpret_cast<Pair*>(last + 2 * LANES) = pairs.at[1];
        } else {
#pragma unroll
            for (int i = 0; i < STRIP_RUN; ++i)
                if (start + i * LANES < group.images * length) last[places[i]] = unpack<T>(run, i);
        }
    }
};
#endif
