// Reconstruction on the CPU: a block's rows are vectors, and a picture's rows are plain loops.
#include "reconstruct.h"

#include <initializer_list>

#include "vectors.h"

namespace {

constexpr int STRETCH = 1024;     // pixels of a row at a time, which stay in the nearest cache
constexpr int BLOCKS_AHEAD = 48;  // whole MCUs, in the usual samplings
constexpr int TASK_PIXELS = 1 << 15;

template <int SIZE>
INLINE void inverse_block(const int16_t* block, const Int8 (&steps)[8], uint8_t* to, int pitch) {
    Int8 rows[8];
    for (int i = 0; i < 8; ++i) rows[i] = widen(block + 8 * i) * steps[i];
    inverse_pass(rows, FIRST_PASS_SHIFT, SIZE);
    transpose(rows);
    inverse_pass(rows, INVERSE_SECOND_SHIFT, SIZE);
    transpose(rows);
    for (int i = 0; i < SIZE; i += 4) {
        const Byte32 samples = to_samples(rows[i] + MID_GREY, rows[i + 1] + MID_GREY,
                                          rows[i + 2] + MID_GREY, rows[i + 3] + MID_GREY);
        for (int j = 0; j < lesser(SIZE, 4); ++j)
            memcpy(to + (i + j) * pitch, reinterpret_cast<const uint8_t*>(&samples) + 8 * j, SIZE);
    }
}

// One sample needs only the DC coefficient, and no vectors.
template <>
INLINE void inverse_block<1>(const int16_t* block, const Int8 (&steps)[8], uint8_t* to, int) {
    int x[8] = {*block * steps[0][0]};
    inverse_pass(x, FIRST_PASS_SHIFT, 1);
    inverse_pass(x, INVERSE_SECOND_SHIFT, 1);
    *to = to_sample(x[0] + MID_GREY);
}

VECTORISED void inverse_mcu_row(const ImageBatch& batch, const ImageJob& job, int mcu_row) {
    const Frame& f = job.frame;
    for (int index = 0; index < planes_used(job); ++index) {
        const Component& c = f.sampling.components[index];
        const Plane plane(batch, job, index);
        const int columns = block_columns(f, c);
        Int8 steps[8];
        for (int i = 0; i < BLOCK; ++i) steps[i / 8][i % 8] = job.steps[index][i];
        for (int y = mcu_row * c.v; y < lesser((mcu_row + 1) * c.v, block_rows(f, c)); ++y) {
            const BlockRow row(f, c, y);
            for (int x = 0; x < columns; ++x) {
                const int16_t* const block = batch.coefficients + BLOCK * row[x];
                uint8_t* const to = plane.block(x, y);
                // The hardware foresees neither a component's blocks nor eight rows of stores.
                for (int half : {0, BLOCK / 2}) prefetch(block + BLOCKS_AHEAD * BLOCK + half);
                prefetch(plane.block(0, y + 1) + plane.block_size * 8 * x);
                if (plane.block_size == 8) inverse_block<8>(block, steps, to, plane.pitch);
                else if (plane.block_size == 4) inverse_block<4>(block, steps, to, plane.pitch);
                else if (plane.block_size == 2) inverse_block<2>(block, steps, to, plane.pitch);
                else inverse_block<1>(block, steps, to, plane.pitch);
            }
        }
    }
}

// The samples under `count` pixels of a row from an even `left` on: in the plane, or in `buffer`.
INLINE const uint8_t* upsample_stretch(const Plane& plane, int left, int count, int y,
                                       uint8_t* __restrict buffer) {
    const uint8_t *const near = plane.near_row(y), *const far = plane.far_row(y);
    if (plane.x_ratio == 1 && !plane.filter_y) return near + left;
    if (!plane.filter_x) {
        for (int i = 0; i < count; ++i) buffer[i] = plane.upsampled(near, far, left + i, y);
        return buffer;
    }
    uint16_t sums[STRETCH / 2 + 2];
    const int start = left / 2, pairs = ceil_div(count, 2);
    const int before = greater(start - 1, 0), after = lesser(start + pairs, plane.width - 1);
    for (int i = 0; i < pairs; ++i) sums[i + 1] = triangle(near[start + i], far[start + i]);
    sums[0] = triangle(near[before], far[before]),
    sums[pairs + 1] = triangle(near[after], far[after]);
    const bool filter_y = plane.filter_y;
    for (int i = 0; i < pairs; ++i) {
        buffer[2 * i] = upsample(sums[i + 1], sums[i], true, filter_y, 0, y);
        buffer[2 * i + 1] = upsample(sums[i + 1], sums[i + 2], true, filter_y, 1, y);
    }
    return buffer;
}

// With constant arguments this becomes one vectorised loop.
INLINE void convert_stretch(int coded, int wanted, const uint8_t* const (&from)[4], int count,
                            uint8_t* __restrict to, int64_t column_stride, int64_t channel_stride) {
    const uint8_t *const p = from[0], *const q = from[1], *const r = from[2], *const s = from[3];
    const int channels = channel_count(wanted);
#pragma GCC ivdep
    for (int i = 0; i < count; ++i) {
        int a = p[i], b = q[i], c = r[i], d = s[i];
        convert(coded, wanted, a, b, c, d);
        uint8_t* const pixel = to + i * column_stride;
        pixel[0] = a;
        if (channels > 1) pixel[channel_stride] = b, pixel[2 * channel_stride] = c;
        if (channels > 3) pixel[3 * channel_stride] = d;
    }
}

VECTORISED void convert_rows(const ImageBatch& batch, const ImageJob& job, int top, int bottom) {
    const int width = scaled(job.frame.width, job.block_size), used = planes_used(job);
    const int64_t step = job.column_stride, channel_stride = job.channel_stride;
    Plane planes[MOST_COMPONENTS];
    for (int c = 0; c < used; ++c) planes[c] = Plane(batch, job, c);
    alignas(64) uint8_t buffers[MOST_COMPONENTS][STRETCH];
    // A turned picture is written across its rows, and short stretches keep those in the cache.
    const int stretch = step > 4 || step < -4 ? 128 : STRETCH;
    for (int left = 0; left < width; left += stretch) {
        const int count = lesser(stretch, width - left);
        for (int y = top; y < bottom; ++y) {
            const uint8_t* from[MOST_COMPONENTS];
            for (int c = 0; c < MOST_COMPONENTS; ++c)
                from[c] =
                    c < used ? upsample_stretch(planes[c], left, count, y, buffers[c]) : from[0];
            uint8_t* const to = job.pixels + y * job.row_stride + left * step;
            const bool usual = job.coded == YCBCR && job.wanted == RGB;
            if (usual && step == 3 && channel_stride == 1)
                convert_stretch(YCBCR, RGB, from, count, to, 3, 1);
            else if (usual && step == 1)
                convert_stretch(YCBCR, RGB, from, count, to, 1, channel_stride);
            else if (usual) convert_stretch(YCBCR, RGB, from, count, to, step, channel_stride);
            else if (used == 1 && job.wanted == GREY && step == 1) memcpy(to, from[0], count);
            else convert_stretch(job.coded, job.wanted, from, count, to, step, channel_stride);
        }
    }
}

}  // namespace

STAGE inverse_dct_blocks(const ImageBatch& batch) {
    for_each_job(batch.count, [&](int index) {
        const ImageJob& job = batch.jobs[index];
        const int rows = ceil_div(TASK_PIXELS, job.frame.width * 8 * job.frame.sampling.v);
        parallel_ranges(job.frame.mcu_rows, rows, [&](int top, int bottom) {
            for (int y = top; y < bottom; ++y) inverse_mcu_row(batch, job, y);
        });
    });
}

STAGE planes_to_pixels(const ImageBatch& batch) {
    for_each_job(batch.count, [&](int index) {
        const ImageJob& job = batch.jobs[index];
        const int rows = greater(TASK_PIXELS / scaled(job.frame.width, job.block_size), 16);
        parallel_ranges(scaled(job.frame.height, job.block_size), rows,
                        [&](int top, int bottom) { convert_rows(batch, job, top, bottom); });
    });
}
