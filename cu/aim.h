// The coefficients that a file should aim for, given what it decodes to now.
//
// A block's aim is its present value plus the step that would cancel the picture's error. Since
// that error comes from the real decoder, repeating this makes luma absorb chroma's error, fits
// chroma to the upsampling filter, and lets samples overshoot where clamping hides it.
#pragma once

#include "colour_space.h"
#include "dct.h"
#include "frame.h"

constexpr int AIM_BITS = 3;  // of fraction, in residuals and in aims

// Rows of a picture with any strides, packed: `rows` out of every `period`.
struct StripCopy {
    const uint8_t* from;
    uint8_t* to;
    int64_t row_stride;
    int64_t column_stride;
    int64_t channel_stride;
    int32_t width;
    int32_t height;  // of the result
    int32_t channels;
    int32_t rows;
    int32_t period;
};

INLINE void copy_pixel(const StripCopy& s, int x, int y) {
    const uint8_t* const from =
        s.from + (y / s.rows * s.period + y % s.rows) * s.row_stride + x * s.column_stride;
    for (int c = 0; c < s.channels; ++c)
        s.to[(int64_t(y) * s.width + x) * s.channels + c] = from[c * s.channel_stride];
}

// What each component lacks at each pixel. Zeros surround each plane, past its last MCU.
struct Residuals {
    int16_t* origin;
    int64_t plane_size;
    int64_t pitch;
};

INLINE int16_t* residual_row(const Residuals& r, int component, int y) {
    return r.origin + component * r.plane_size + y * r.pitch;
}

struct Comparison {
    const uint8_t* picture;  // packed, as is the next
    const uint8_t* decoded;
    uint64_t* error;      // the sum of squares
    Residuals residuals;  // all zeros for none
    int32_t width;
    int32_t height;
    int32_t given;  // the picture's ColourSpace
    int32_t coded;  // the file's
    int32_t strip;  // the rows in each strip, or 0 in a whole picture
};

// Upsampling mixes strips that never met in the picture, so their outer rows do not count.
INLINE bool is_seam(const Comparison& p, int y) { return p.strip && (y + 1) % p.strip < 2; }

// Returns a pixel's squared error, and stores its residuals if they are `wanted`.
INLINE int compare_pixel(const uint8_t* picture, const uint8_t* decoded, int given, int coded,
                         bool wanted, int16_t* residual, int64_t plane_size) {
    const int channels = channel_count(given);
    int d[MOST_COMPONENTS] = {}, error = 0;
#pragma unroll
    for (int c = 0; c < MOST_COMPONENTS; ++c)
        if (c < channels) d[c] = picture[c] - decoded[c], error += d[c] * d[c];
    if (!wanted) return error;
    if (given == RGB && coded == YCBCR) {
        // Luma moves the three channels alike, so their mean error is its best step.
        residual[0] = descale(21845 * (d[0] + d[1] + d[2]), 16 - AIM_BITS);
        // Chroma's is halfway between its own error, which is best where luma then absorbs the
        // rest, and the projection (-6920 G + 35643 B; 37117 R - 18906 G) that is best where not.
        residual[plane_size] = descale(-5530 * d[0] - 14314 * d[1] + 34205 * d[2], 16 - AIM_BITS);
        residual[2 * plane_size] =
            descale(34942 * d[0] - 23172 * d[1] - 2664 * d[2], 16 - AIM_BITS);
        return error;
    }
#pragma unroll
    for (int c = 0; c < MOST_COMPONENTS; ++c)
        if (c < channels)
            residual[c * plane_size] = (given == CMYK ? -d[c] : d[c]) * (1 << AIM_BITS);
    return error;
}

constexpr int AIM_TILE_BLOCKS = 32;
constexpr int GAIN_BITS = 12;

struct Aiming {
    const int16_t* coefficients;
    int16_t* aims;                 // stored like the coefficients
    const int16_t* steps;          // 64 for each component
    const int16_t* inverse_gains;  // of the upsampling filter, at each frequency
    Residuals residuals;
    Frame frame;
    int32_t components;  // the first so many
};

// libjpeg-turbo's code paths agree on samples that overshoot by this much.
constexpr int MOST_OVERSHOOT = 96;
constexpr int LARGEST_AIM = 1023 << AIM_BITS;

// Below, a block is eight rows of type `Lanes::Row`: a vector on the CPU, and on the GPU an int in
// each of eight threads. `Lanes` loads, stores and transposes them.

// The residuals under a row of subsampled samples, weighted 1 3 3 1 as the decoder spreads them.
template <class Lanes>
INLINE auto gather_row(const Lanes& lanes, const int16_t* row) {
    const auto own = lanes.pairs(row);
    return (lanes.pairs(row - 2) >> 16) + 3 * ((own << 16 >> 16) + (own >> 16)) +
           (lanes.pairs(row + 2) << 16 >> 16);
}

// The residuals that bear on block (x, y), summed over the h x v pixels of each sample.
template <class Lanes, class Row>
INLINE void gather_block(const Lanes& lanes, const Residuals& r, int component, int h, int v, int x,
                         int y, Row (&rows)[8]) {
    const int16_t* const corner = residual_row(r, component, 8 * v * y) + 8 * h * x;
    const auto across = [&](int i)
                            INLINE_LAMBDA { return gather_row(lanes, corner + i * r.pitch); };
    if (v == 2) {
        Row above = across(-1), upper = across(0);
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            const Row lower = across(2 * i + 1), below = across(2 * i + 2);
            rows[i] = descale(above + 3 * (upper + lower) + below, 4);
            above = lower, upper = below;
        }
        return;
    }
#pragma unroll
    for (int i = 0; i < 8; ++i)
        rows[i] = h == 2 ? descale(across(i), 2) : lanes.load(corner + i * r.pitch);
}

template <class Lanes, class Row>
INLINE void transform_fractions(const Lanes& lanes, Row (&rows)[8]) {
    lanes.transpose(rows);
    forward_pass(rows, FIRST_PASS_SHIFT + AIM_BITS);
    lanes.transpose(rows);
    forward_pass(rows, FORWARD_SECOND_SHIFT);
}

// Every GPU thread of a warp must come here. Those that are not `active` store nothing.
template <class Lanes>
INLINE void aim_block(const Lanes& lanes, const Aiming& p, int component, int x, int y,
                      bool active) {
    using Row = typename Lanes::Row;
    const Frame& f = p.frame;
    const Component c = f.sampling.components[component];
    int16_t* const aim = p.aims + BLOCK * BlockRow(f, c, y)[x];
    const bool filler = leave_filler(block_columns(f, c), block_rows(f, c), c.h, x, y);
    const int16_t* const block = p.coefficients + BLOCK * BlockRow(f, c, y)[x];
    const auto within = [](Row row, int most)
                            INLINE_LAMBDA { return clamp(row, Row{} - most, Row{} + most); };

    // Starting from the decoder's rounded samples cancels their rounding in the residuals.
    Row now[8], lack[8];
#pragma unroll
    for (int i = 0; i < 8; ++i)
        now[i] = lanes.load(block + 8 * i) * lanes.load(p.steps + BLOCK * component + 8 * i);
    inverse_pass(now, FIRST_PASS_SHIFT);
    lanes.transpose(now);
    inverse_pass(now, INVERSE_SECOND_SHIFT);
    lanes.transpose(now);
    const int h = f.sampling.h / c.h, v = f.sampling.v / c.v;
    gather_block(lanes, p.residuals, component, h, v, x, y, lack);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        now[i] = within(now[i], MID_GREY + MOST_OVERSHOOT) * (1 << AIM_BITS);
        if (h == 1) now[i] += lack[i];
    }
    transform_fractions(lanes, now);
    if (h == 2) transform_fractions(lanes, lack);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        if (h == 2) now[i] += descale(lack[i] * lanes.load(p.inverse_gains + 8 * i), GAIN_BITS);
        if (filler) now[i] = i ? Row{} : lanes.first_only(now[i]);
        if (active) lanes.store(aim + 8 * i, within(now[i], LARGEST_AIM));
    }
}
