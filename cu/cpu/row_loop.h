// Shares the rows of a batch of images among the threads.
#pragma once

#include "cpu.h"
#include "samples.h"

constexpr int TASK_SAMPLES = 32 << 10;

// Calls task(image, y) for every row.
template <class Task> void parallel_rows(const Tensor& t, const Task& task) {
    const int64_t grain = ceil_div(TASK_SAMPLES, row_samples(t));
    parallel_ranges(t.images * t.height, grain, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) task(row / t.height, row % t.height);
    });
}
