// From coefficients to pixels: dequantise and inverse DCT into planes, then upsample and convert.
#pragma once

#include "colour_space.h"
#include "dct.h"
#include "frame.h"
#include "sampling.h"

// The picture's pixel (x, y) is at pixels + y * row_stride + x * column_stride. Strides may be
// negative, and so they also turn and mirror it.
struct ImageJob {
    uint8_t* pixels;
    int64_t row_stride;
    int64_t column_stride;
    int64_t channel_stride;
    int32_t first_block_tile;  // in the batch, as is the next
    int32_t first_pixel_tile;
    int32_t coded;       // the file's ColourSpace
    int32_t wanted;      // the picture's
    int32_t block_size;  // 8 / scale
    Frame frame;
    uint16_t steps[MOST_COMPONENTS][BLOCK];
};

constexpr int IDCT_TILE_BLOCKS = 256;
constexpr int PIXEL_TILE_WIDTH = 256;
constexpr int PIXEL_TILE_HEIGHT = 32;

struct ImageBatch {
    const ImageJob* jobs;
    const int16_t* coefficients;
    uint8_t* planes;  // 64 bytes for each block
    int32_t count;
};

INLINE int scaled(int length, int block_size) { return ceil_div(length * block_size, 8); }

// Luma alone makes a grey picture.
INLINE int planes_used(const ImageJob& job) {
    return job.coded == YCBCR && job.wanted == GREY ? 1 : job.frame.sampling.count;
}

// A component's samples after the inverse DCT.
struct Plane {
    uint8_t* samples;
    int block_size, pitch;
    int width, height;
    int x_ratio, y_ratio;  // of the picture's size to this
    bool filter_x, filter_y;

    Plane() = default;

    // In a scaled decode, a subsampled component's transform is larger, to spare it upsampling.
    INLINE Plane(const ImageBatch& batch, const ImageJob& job, int index) {
        const Frame& f = job.frame;
        const Component& c = f.sampling.components[index];
        block_size = job.block_size, x_ratio = f.sampling.h / c.h, y_ratio = f.sampling.v / c.v;
        while (block_size < 8 && x_ratio % 2 == 0 && y_ratio % 2 == 0)
            block_size *= 2, x_ratio /= 2, y_ratio /= 2;
        samples = batch.planes + BLOCK * (f.first_block + int64_t(mcu_count(f)) * c.blocks_before);
        pitch = f.mcu_columns * c.h * 8;
        width = ceil_div(scaled(f.width, job.block_size), x_ratio);
        height = ceil_div(scaled(f.height, job.block_size), y_ratio);
        const bool filter =
            job.block_size > 1 && x_ratio <= 2 && y_ratio <= 2 && (x_ratio == 1 || width > 2);
        filter_x = filter && x_ratio == 2, filter_y = filter && y_ratio == 2;
    }

    INLINE uint8_t* row(int y) const { return samples + int64_t(y) * pitch; }
    INLINE uint8_t* block(int x, int y) const { return row(y * block_size) + x * block_size; }
    INLINE const uint8_t* near_row(int y) const {
        return row(y_ratio == 2 ? y / 2 : y_ratio == 1 ? y : y / y_ratio);
    }
    INLINE const uint8_t* far_row(int y) const {
        return filter_y ? row(farther(y, height)) : near_row(y);
    }

    // The sample under the picture's pixel (x, y), at any ratio.
    INLINE int upsampled(const uint8_t* near, const uint8_t* far, int x, int y) const {
        const int i = x / x_ratio, j = filter_x ? farther(x, width) : i;
        return upsample(triangle(near[i], far[i]), triangle(near[j], far[j]), filter_x, filter_y, x,
                        y);
    }
};
