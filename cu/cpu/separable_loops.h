// The CPU's loops for the filters of separable.h. A task is a band of one image's target rows.
#pragma once

#include <vector>

#include "cpu.h"
#include "separable.h"

// Each target column's window and weights.
template <class F>
struct FilterColumns {
    std::vector<typename F::Window> windows;
    std::vector<typename F::Weight> weights;  // end to end

    INLINE explicit FilterColumns(const FilterJob& job) : windows(job.x.target_length) {
        size_t taps = 0;
        for (int x = 0; x < job.x.target_length; ++x)
            taps += (windows[x] = column_window<F>(job, x)).count;
        weights.resize(taps);
        auto* weight = weights.data();
        for (const auto& window : windows)
            for (int k = 0; k < window.count; ++k) *weight++ = F::weight(job.x, window, k);
    }
};

template <class F>
INLINE void reduce_columns(const FilterJob& job, int64_t image, const typename F::Window& window,
                           typename F::Total* __restrict line) {
    using T = typename F::Sample;
    const Tensor source = job.source;
    const int length = row_samples(source);
    for (int i = 0; i < length; ++i) line[i] = F::NOTHING;
    for (int k = 0; k < window.count; ++k) {
        const auto weight = F::weight(job.y, window, k);
        uint8_t* const row = row_start(source, image, window.first + k);
        if (has_packed_rows<T>(source))
            for (int i = 0; i < length; ++i)
                line[i] = F::add_sample(line[i], weight, reinterpret_cast<const T*>(row)[i]);
        else
            for (int i = 0; i < length; ++i)
                line[i] = F::add_sample(line[i], weight, sample_at<T>(source, row, i));
    }
}

// A pixel's channels are the lanes of one vector. With three, the spare lane is never used.
template <class F, int LANES>
INLINE void reduce_line(const FilterColumns<F>& columns, const typename F::Total* line,
                        int channels, typename F::Total* __restrict totals) {
    const auto* weight = columns.weights.data();
    for (const auto& window : columns.windows) {
        const auto* partials = line + window.first * channels;
        typename F::Total total[LANES];
        for (int c = 0; c < LANES; ++c) total[c] = F::NOTHING;
        for (int k = 0; k < window.count; ++k, ++weight, partials += channels)
#pragma GCC unroll 1
            for (int c = 0; c < LANES; ++c)
                total[c] = F::add_partial(total[c], *weight, partials[c]);
        memcpy(totals, total, sizeof total);
        totals += channels;
    }
}

template <class F>
VECTORISED void filter_band(const FilterJob& job, int64_t image, int band, int bands) {
    using T = Filtered<F>;
    const Tensor target = job.target;
    const int top = band * target.height / bands, bottom = (band + 1) * target.height / bands;
    if (top == bottom) return;
    const int channels = target.channels, length = row_samples(target);
    const FilterColumns<F> columns(job);
    std::vector<typename F::Total> line(row_samples(job.source) + 3);
    std::vector<typename F::Total> totals(length + 3);
    std::vector<int> counts(length);
    for (int i = 0; i < length; ++i) counts[i] = columns.windows[place_of(i, channels).x].count;
    const auto* const total = totals.data();
    const int* const across = counts.data();
    for (int y = top; y < bottom; ++y) {
        const auto window = row_window<F>(job, y);
        const int down = window.count;
        reduce_columns<F>(job, image, window, line.data());
        if (channels == 1) reduce_line<F, 1>(columns, line.data(), 1, totals.data());
        else reduce_line<F, 4>(columns, line.data(), channels, totals.data());
        uint8_t* const row = row_start(target, image, y);
        if (has_packed_rows<T>(target))
            for (int i = 0; i < length; ++i)
                reinterpret_cast<T*>(row)[i] = F::finish(total[i], across[i], down);
        else
            for (int i = 0; i < length; ++i)
                sample_at<T>(target, row, i) = F::finish(total[i], across[i], down);
    }
}

// Every band makes its own tables, so there are only as many as keep the threads busy.
inline int bands_for(int64_t images) { return ceil_div(2 * int64_t(thread_count()), images); }

template <class F>
void filter_images(const FilterJob& job) {
    const int bands = bands_for(job.target.images);
    parallel_for(job.target.images * bands,
                 [&](int64_t i) { filter_band<F>(job, i / bands, i % bands, bands); });
}
