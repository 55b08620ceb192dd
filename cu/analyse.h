// From pixels to coefficients: convert the colours, downsample, DCT and quantise.
#pragma once

#include "colour_space.h"
#include "dct.h"
#include "frame.h"
#include "quantise.h"
#include "sampling.h"

// The first component is at full size, with factors of 1 or 2, and the others have factors of 1.
struct PictureJob {
    const uint8_t* pixels;
    int64_t row_stride;
    int64_t column_stride;
    int64_t channel_stride;
    int32_t first_tile;  // in the batch
    int32_t given;       // the picture's ColourSpace
    int32_t coded;       // the file's
    Frame frame;
    uint16_t steps[MOST_COMPONENTS][BLOCK];
};

constexpr int DCT_TILE_COLUMNS = 32;  // of the first component's blocks, in consecutive MCUs

struct PictureBatch {
    const PictureJob* jobs;
    int16_t* coefficients;
    int32_t count;
};

// The picture's row for row j of a group of v rows. Below the picture, its last group repeats.
INLINE int source_row(int group, int j, int v, int height) {
    return lesser(lesser(group, (height - 1) / v) * v + j, height - 1);
}

// The DCT leaves its coefficients 8 times too large.
INLINE float dct_reciprocal(int step) { return step_reciprocal(8 * step); }
