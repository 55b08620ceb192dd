// A thread walks down a few columns of a packed target, so it finds their sources only once.
// A thread block makes a strip of such columns.
#pragma once

#include "samples.h"

constexpr int STRIP_THREADS = 128;
constexpr int STRIP_RUN = 4;  // samples of a row, for each thread
constexpr int STRIP_MOST_ROWS = 32;

struct Strips {
    int32_t rows;  // of each
    int32_t across;
    int32_t down;
};

#ifdef __CUDACC__
// This thread's part of the target. It has none if `start` is not below `length`.
template <class T>
struct Strip {
    uint32_t image = blockIdx.x;
    int start, length, top, rows;
    T* next;

    INLINE Strip(const Strips& strips, const Tensor& target) : length(row_samples(target)) {
        start = (peel(image, strips.across) * STRIP_THREADS + threadIdx.x) * STRIP_RUN;
        top = peel(image, strips.down) * strips.rows;
        rows = lesser(strips.rows, int(target.height) - top);
        next = element<T>(target, image, top, 0, 0) + start;
    }

    // A run that passes the row's end repeats the last sample, so that it is safe to read and
    // write.
    INLINE int sample(int i) const { return lesser(start + i, length - 1); }

    INLINE void append_row(const Words<T, STRIP_RUN>& run) {
        if (length % STRIP_RUN == 0) {
            store_words(next, run);
        } else {
#pragma unroll
            for (int i = 0; i < STRIP_RUN; ++i) next[sample(i) - start] = unpack<T>(run, i);
        }
        next += length;
    }
};
#endif
