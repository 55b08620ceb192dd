// Structural similarity (Wang, Bovik, Sheikh and Simoncelli, 2004), a tile of windows at a time.
//
// The paper's formula needs five local moments of a and b. In terms of s = a + b and d = a - b it
// needs four, and loses less to rounding:
//
//   SSIM = (1 - 2 mean(d)² / (mean(s)² + mean(d)² + 2 C1)) (1 - 2 var(d) / (var(s) + var(d) + 2
//   C2))
#pragma once

#include "squared_error.h"

constexpr int SSIM_WINDOW = 11;
constexpr int SSIM_TILE = 32;                           // windows along each side of a tile
constexpr int SSIM_SPAN = SSIM_TILE + SSIM_WINDOW - 1;  // the samples that they cover

// A Gaussian of sigma 1.5 that sums to 1.
UNIFORM_TABLE float SSIM_WEIGHTS[SSIM_WINDOW] = {0.001028380084f, 0.007598758135f, 0.03600077213f,
                                                 0.1093606895f,   0.2130055377f,   0.2660117249f,
                                                 0.2130055377f,   0.1093606895f,   0.03600077213f,
                                                 0.007598758135f, 0.001028380084f};

struct Similarity {
    Tensor a;
    Tensor b;
    float* sums;   // [images][tile rows][tile columns][planes]
    double scale;  // 1 / the data's range
    int32_t tile_rows;
    int32_t tile_columns;
    int32_t planes;
    int32_t luma;
};

// Of one sample, or weighted sums of them. V is a number on the GPU and a vector on the CPU.
template <class V>
struct alignas(4 * sizeof(V)) Moments {
    V s, d, ss, dd;

    INLINE void add(const Moments& m, float weight) {
        s += m.s * weight, d += m.d * weight, ss += m.ss * weight, dd += m.dd * weight;
    }
};

template <class V>
INLINE Moments<V> moments(V s, V d) {
    return {s, d, s * s, d * d};
}

// Of a window whose samples were measured from `origin_s` and `origin_d`.
template <class V, class Origin>
INLINE V window_similarity(const Moments<V>& m, Origin origin_s, Origin origin_d) {
    constexpr float C1 = 0.01f * 0.01f, C2 = 0.03f * 0.03f;
    const V mean_s = m.s + origin_s, mean_d = m.d + origin_d;
    const V var_s = m.ss - m.s * m.s, var_d = m.dd - m.d * m.d;
    return (1 - 2 * mean_d * mean_d / (mean_s * mean_s + mean_d * mean_d + 2 * C1)) *
           (1 - 2 * var_d / (var_s + var_d + 2 * C2));
}

// The slow way, for a tile whose samples lie far apart: each window is measured from its own
// centre, so no value outside it, however large, can drown its variance.
struct WideTile {
    double s[SSIM_SPAN][SSIM_SPAN], d[SSIM_SPAN][SSIM_SPAN];

    // `load` gives a double on the GPU, and on the CPU a vector for neighbouring windows.
    template <class Load>
    INLINE auto similarity(int y, int x, const Load& load) const {
        constexpr int HALF = SSIM_WINDOW / 2;
        auto centre_s = load(&s[y + HALF][x + HALF]), centre_d = load(&d[y + HALF][x + HALF]);
        Moments<decltype(centre_s)> window = {};
#pragma unroll 1
        for (int i = 0; i < SSIM_WINDOW; ++i)
#pragma unroll 1
            for (int j = 0; j < SSIM_WINDOW; ++j)
                window.add(
                    moments(load(&s[y + i][x + j]) - centre_s, load(&d[y + i][x + j]) - centre_d),
                    SSIM_WEIGHTS[i] * SSIM_WEIGHTS[j]);
        return window_similarity(window, centre_s, centre_d);
    }
};

// Samples are measured from the tile's first, so that a large offset cannot drown their variance.
template <class T>
struct SimilarityTile {
    using Real = std::conditional_t<sizeof(T) == 8, double, float>;
    const Similarity& p;
    const uint8_t *a, *b;
    int rows, columns;  // of windows
    Real scale, first_a, first_b;

    INLINE SimilarityTile(const Similarity& p, uint32_t index) : p(p), scale(p.scale) {
        const int64_t plane = peel(index, p.planes), left = peel(index, p.tile_columns) * SSIM_TILE;
        const int64_t top = peel(index, p.tile_rows) * SSIM_TILE;
        a = element<uint8_t>(p.a, index, top, left, plane);
        b = element<uint8_t>(p.b, index, top, left, plane);
        rows = lesser<int64_t>(p.a.height - top, SSIM_SPAN) - (SSIM_WINDOW - 1);
        columns = lesser<int64_t>(p.a.width - left, SSIM_SPAN) - (SSIM_WINDOW - 1);
        first_a = sample(p.a, a, 0, 0), first_b = sample(p.b, b, 0, 0);
    }

    // Past the image's edge it repeats samples, which no window that counts will see.
    INLINE Real sample(const Tensor& t, const uint8_t* corner, int y, int x) const {
        y = lesser(y, rows + SSIM_WINDOW - 2), x = lesser(x, columns + SSIM_WINDOW - 2);
        const uint8_t* pixel = corner + y * t.row_stride + x * t.column_stride;
        const auto channel = [&](int c) {
            return *reinterpret_cast<const T*>(pixel + c * t.channel_stride);
        };
        return p.luma ? luma_of(channel(0), channel(1), channel(2)) : channel(0);
    }

    INLINE void read(int y, int x, float& s, float& d) const {
        const Real u = sample(p.a, a, y, x) - first_a, v = sample(p.b, b, y, x) - first_b;
        s = (u + v) * scale, d = (u - v) * scale;
    }

    INLINE void read(int y, int x, WideTile& wide) const {
        const double u = sample(p.a, a, y, x), v = sample(p.b, b, y, x);
        wide.s[y][x] = (u + v) * p.scale, wide.d[y][x] = (u - v) * p.scale;
    }

    // NaN where floats are too coarse, which spoils the tile's sum and so asks for a WideTile.
    template <class V>
    INLINE V similarity(const Moments<V>& m) const {
        // Within the data's range s² + d² is at most 4. Past that this overflows, and infinity
        // times 0 is NaN. (GCC would compare vectors a lane at a time.)
        const V alarm = (m.ss + m.dd) * (3.4e38f / 4.01f);
        return alarm * 0 + window_similarity(m, float((first_a + first_b) * scale),
                                             float((first_a - first_b) * scale));
    }
};
