// Filters that reduce a window of the source to each target pixel: down its columns, which does
// not depend on the channels and reads whole rows, and then along the line that this leaves.
//
// A filter gives each target pixel a Window on each axis. It folds samples into a partial Total
// and those into a whole one, which it finishes knowing how many samples the windows hold.
#pragma once

#include "abreast.h"
#include "samples.h"

constexpr int FILTER_THREADS = 256;   // and the most samples in a row of a tile
constexpr int FILTER_ROWS = 8;        // that a tile makes at once
constexpr int FILTER_MOST_ROWS = 32;  // of a tile
constexpr int FILTER_CHUNK = 512;     // samples of a source row that a tile reads at once

struct FilterAxis {
    double origin;  // the target's edge, from the centre of the source's first pixel
    double step;    // source pixels for each target pixel
    double radius;  // of each triangle
    double spread;  // from the pixel's centre to each triangle's
    float slope;    // 1 / radius
    int32_t cell;   // the length of a pooled cell, or room for a segment of segments.cuh
    int32_t source_length;
    int32_t target_length;
};

struct FilterJob {
    Tensor source;
    Tensor target;
    FilterAxis x;
    FilterAxis y;
    Abreast abreast;
    int32_t tile_width;  // in target pixels
    int32_t tile_height;
    int32_t tiles_across;
    int32_t tiles_down;
    int32_t first_tile;  // in a batch
};

struct FilterBatch {
    const FilterJob* jobs;
    int32_t count;
};

// The part of a target that a thread block makes.
struct Tile : Region {
    uint32_t image;

    INLINE Tile(const FilterJob& job, uint32_t number) : image(number) {
        left = peel(image, job.tiles_across) * job.tile_width;
        top = peel(image, job.tiles_down) * job.tile_height;
        width = lesser(job.tile_width, job.x.target_length - left);
        height = lesser(job.tile_height, job.y.target_length - top);
    }

    INLINE uint8_t* corner(const FilterJob& job) const {
        return element<uint8_t>(job.target, image, top, left, 0);
    }
};

// What a filter leaves in the target.
template <class F>
using Filtered = decltype(F::finish({}, 0, 0));

template <class F>
INLINE auto row_window(const FilterJob& job, int y) {
    return F::window(job.y, y, WEIGHT_GAIN<typename F::Sample>);
}

template <class F>
INLINE auto column_window(const FilterJob& job, int x) {
    return F::window(job.x, x, SUM_GAIN<typename F::Sample>);
}

INLINE int pixel_after(const FilterAxis& axis, double position) {
    return clamp(int(floor(position)) + 1, 0, axis.source_length);
}

// Adds a sum, or a sample from to_weigh, whose weight may be zero.
template <class T>
INLINE float add_counted(float total, float weight, float x) {
    return counts<T>(weight) ? fmaf(weight, x, total) : total;
}

INLINE float triangle(float distance, float slope) {
    const float height = fmaf(fabsf(distance), -slope, 1);
#ifdef __CUDA_ARCH__
    return __saturatef(height);  // part of the multiplication, where a maximum would be extra
#else
    return greater(height, 0.0f);
#endif
}

// The sum of two triangles. Supersampling sets narrow ones apart; antialiasing lets wide ones
// coincide.
template <class T>
struct Triangles {
    using Sample = T;
    using Weight = float;
    using Total = float;
    static constexpr Total NOTHING = 0;

    struct Window {
        int first, count;
        float left, right;  // the peaks, from `first`
        float scale;        // makes the weights add up to the gain
    };

    static INLINE Window window(const FilterAxis& axis, int i, float gain) {
        const double centre = source_position(i, axis.step, axis.origin);
        const double left = clamp<double>(centre - axis.spread, 0, axis.source_length - 1);
        const double right = clamp<double>(centre + axis.spread, 0, axis.source_length - 1);
        // A little short of the radius, so that no weight in a window rounds to zero.
        const double reach = axis.radius * (1 - 0x1p-22);
        const int first = greater(int(floor(left - reach)) + 1, 0);
        const int end = lesser(int(ceil(right + reach)), axis.source_length);
        Window w = {first, end - first, float(left - first), float(right - first), 1};
        float sum = 0;
#pragma unroll 4
        for (int k = 0; k < w.count; ++k) sum += weight(axis, w, k);
        w.scale = 1 / sum * gain;
        return w;
    }
    static INLINE Weight weight(const FilterAxis& axis, const Window& w, int k) {
        return (triangle(k - w.left, axis.slope) + triangle(k - w.right, axis.slope)) * w.scale;
    }
    static INLINE Total add_sample(Total sum, Weight w, T x) { return add_weighed(sum, w, x); }
    static INLINE Total add_partial(Total sum, Weight w, Total x) { return fmaf(w, x, sum); }
    static INLINE T finish(Total sum, int, int) { return to_sample<T>(sum); }
};
