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
// This thread's part of the target. Threads past a row's end repeat its last run, which keeps a
// warp's lanes together, unless the whole warp is spare.
template <class T>
struct Strip {
    uint32_t image = blockIdx.x;
    int left, start, length, top, rows;
    bool is_spare;
    T* last;  // the run above the next one to be written

    INLINE Strip(const Strips& strips, const Tensor& target) : length(row_samples(target)) {
        left = peel(image, strips.across) * STRIP_THREADS * STRIP_RUN;
        start = left + threadIdx.x * STRIP_RUN;
        is_spare = !__ballot_sync(~0u, start < length);
        start = lesser(start, (length - 1) & -STRIP_RUN);
        top = peel(image, strips.down) * strips.rows;
        rows = lesser(strips.rows, int(target.height) - top);
        last = element<T>(target, image, top - 1, 0, 0) + start;
    }

    // A run that passes the row's end repeats the last sample, so that it is safe to read and
    // write.
    INLINE int sample(int i) const { return lesser(start + i, length - 1); }

    INLINE bool has_whole_runs() const { return length % STRIP_RUN == 0; }

    INLINE void append_row(const Words<T, STRIP_RUN>& run, bool is_whole) {
        last += length;
        if (is_whole) {
            store_words(last, run);
        } else {
#pragma unroll
            for (int i = 0; i < STRIP_RUN; ++i) last[sample(i) - start] = unpack<T>(run, i);
        }
    }
};
#endif
