// Aiming on the CPU: rows of pixels, then rows of blocks.
#include "aim.h"

#include "vectors.h"

namespace {

constexpr int TASK_PIXELS = 1 << 15;

// With constant colour spaces this becomes one vectorised loop.
INLINE uint64_t compare_row(const Comparison& p, int y, int given, int coded, bool wanted) {
    const int channels = channel_count(given), width = p.width;
    const uint8_t* const picture = p.picture + int64_t(y) * width * channels;
    const uint8_t* const decoded = p.decoded + int64_t(y) * width * channels;
    int16_t* const residuals = residual_row(p.residuals, 0, y);
    const int64_t plane_size = p.residuals.plane_size;
    uint64_t error = 0;
#pragma GCC ivdep
    for (int64_t x = 0; x < width; ++x)
        error += uint32_t(compare_pixel(picture + x * channels, decoded + x * channels, given,
                                        coded, wanted, residuals + x, plane_size));
    return error;
}

VECTORISED void compare_rows(const Comparison& p, int top, int bottom) {
    uint64_t error = 0;
    for (int y = top; y < bottom; ++y) {
        if (is_seam(p, y)) continue;
        const bool wanted = p.residuals.origin;
        if (p.given == RGB && !wanted) error += compare_row(p, y, RGB, YCBCR, false);
        else if (p.given == RGB && p.coded == YCBCR) error += compare_row(p, y, RGB, YCBCR, true);
        else if (p.given == GREY) error += compare_row(p, y, GREY, GREY, wanted);
        else error += compare_row(p, y, p.given, p.coded, wanted);
    }
    __atomic_fetch_add(p.error, error, __ATOMIC_RELAXED);
}

struct VectorLanes {
    using Row = Int8;

    INLINE Int8 load(const int16_t* row) const { return widen(row); }
    INLINE Int8 pairs(const int16_t* row) const { return ::load<Int8>(row); }
    INLINE void store(int16_t* row, Int8 x) const {
        ::store(row, __builtin_convertvector(x, Short8));
    }
    INLINE Int8 first_only(Int8 x) const { return Int8{x[0]}; }
    INLINE void transpose(Int8 (&rows)[8]) const { ::transpose(rows); }
};

VECTORISED void aim_rows(const Aiming p, int top, int bottom) {
    for (int component = 0; component < p.components; ++component) {
        const Component c = p.frame.sampling.components[component];
        for (int y = top * c.v; y < bottom * c.v; ++y)
            for (int x = 0; x < p.frame.mcu_columns * c.h; ++x)
                aim_block(VectorLanes{}, p, component, x, y, true);
    }
}

}  // namespace

STAGE copy_strips(const StripCopy& strips) {
    parallel_ranges(strips.height, ceil_div(TASK_PIXELS, strips.width), [&](int top, int bottom) {
        const StripCopy own = strips;  // which the stores cannot change
        for (int y = top; y < bottom; ++y)
            for (int x = 0; x < own.width; ++x) copy_pixel(own, x, y);
    });
}

STAGE compare_pixels(const Comparison& p) {
    parallel_ranges(p.height, ceil_div(TASK_PIXELS, p.width),
                    [&](int top, int bottom) { compare_rows(p, top, bottom); });
}

STAGE aim_blocks(const Aiming& p) {
    parallel_ranges(p.frame.mcu_rows, ceil_div(TASK_PIXELS, 8 * p.frame.width),
                    [&](int top, int bottom) { aim_rows(p, top, bottom); });
}
