// A thread walks down a few columns of a packed target, so it finds their sources only once.
// A thread block makes a strip of such columns.
#pragma once

#include "samples.h"

constexpr int STRIP_THREADS = 128;
constexpr int STRIP_RUN = 4;  // samples of a row, for each thread
constexpr int STRIP_MOST_ROWS = 64;

struct Strips {
    int32_t rows;  // of each
    int32_t across;
    int32_t down;
};

#ifdef __CUDACC__
// How a warp stores a row: in the widest pieces that are aligned and lie within it.
enum Stores { SAMPLES, PAIRS, RUNS };

// This thread's part of the target: four samples a warp apart, one run, or two pairs. It is pairs
// if the source is the wider, as a warp's loads would spread over more than shared memory serves at
// once.
template <class T>
struct Strip {
    static constexpr int LANES = 32;
    using Pair = std::conditional_t<sizeof(T) == 1, uint16_t, Samples<uint32_t, sizeof(T) / 2>>;

    uint32_t image = blockIdx.x;
    int left, start, length, top, rows;
    bool is_spare;  // the whole warp is past the row's end
    Stores stores;
    T* last;  // where it wrote in the row above the next

    INLINE Strip(const Strips& strips, const Tensor& target, bool narrows)
        : length(row_samples(target)) {
        left = peel(image, strips.across) * STRIP_THREADS * STRIP_RUN;
        start = left + threadIdx.x / LANES * LANES * STRIP_RUN;
        is_spare = !__ballot_sync(~0u, start < length);
        const bool is_ragged = __ballot_sync(~0u, start + LANES * STRIP_RUN > length);
        stores = narrows ? PAIRS : RUNS;
        if (is_ragged || length & (piece() - 1)) stores = SAMPLES;
        start += threadIdx.x % LANES * piece();
        top = peel(image, strips.down) * strips.rows;
        rows = lesser(strips.rows, int(target.height) - top);
        last = element<T>(target, image, top - 1, 0, 0) + start;
    }

    INLINE int piece() const { return 1 << stores; }

    // Samples past a row's end repeat its last, so that they are safe to read.
    INLINE int sample(int i) const {
        const int within = i & (piece() - 1);
        return lesser(start + (i - within) * LANES + within, length - 1);
    }

    INLINE void append_row(const Words<T, STRIP_RUN>& run, Stores how) {
        last += length;
        if (how == RUNS) {
            store_words(last, run);
        } else if (how == PAIRS) {
            const auto pairs = same_bits<Samples<Pair, 2>>(run);
            *reinterpret_cast<Pair*>(last) = pairs.at[0];
            *reinterpret_cast<Pair*>(last + 2 * LANES) = pairs.at[1];
        } else {
#pragma unroll
            for (int i = 0; i < STRIP_RUN; ++i)
                if (start + i * LANES < length) last[i * LANES] = unpack<T>(run, i);
        }
    }
};
#endif
