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
// This thread's part of the target: two pairs of samples, half a warp's width apart. With four in
// a row, a warp's loads would spread over more than shared memory serves at once.
template <class T>
struct Strip {
    static constexpr int GAP = 2 * 32;
    using Pair = std::conditional_t<sizeof(T) == 1, uint16_t, Samples<uint32_t, sizeof(T) / 2>>;

    uint32_t image = blockIdx.x;
    int left, start, length, top, rows;
    bool is_spare, has_whole_pairs;  // the warp has nothing to write, or only aligned pairs
    T* last;                         // where it wrote in the row above the next

    INLINE Strip(const Strips& strips, const Tensor& target) : length(row_samples(target)) {
        left = peel(image, strips.across) * STRIP_THREADS * STRIP_RUN;
        start = left + threadIdx.x / 32 * 2 * GAP + threadIdx.x % 32 * 2;
        is_spare = !__ballot_sync(~0u, start < length);
        has_whole_pairs = !__ballot_sync(~0u, start + GAP >= length || length % 2);
        top = peel(image, strips.down) * strips.rows;
        rows = lesser(strips.rows, int(target.height) - top);
        last = element<T>(target, image, top - 1, 0, 0) + start;
    }

    // Samples past a row's end repeat its last, so that they are safe to read and write.
    INLINE int sample(int i) const { return lesser(start + i / 2 * GAP + i % 2, length - 1); }

    INLINE void append_row(const Words<T, STRIP_RUN>& run, bool in_pairs) {
        last += length;
        if (in_pairs) {
            const auto pairs = same_bits<Samples<Pair, 2>>(run);
            *reinterpret_cast<Pair*>(last) = pairs.at[0];
            *reinterpret_cast<Pair*>(last + GAP) = pairs.at[1];
        } else {
#pragma unroll
            for (int i = 0; i < STRIP_RUN; ++i) last[sample(i) - start] = unpack<T>(run, i);
        }
    }
};
#endif
