// Analysis on the CPU: a stretch of MCUs goes from pixels to coefficients within the cache.
#include "analyse.h"

#include "vectors.h"

namespace {

constexpr int STRETCH = 512;  // pixels
constexpr int PITCH = STRETCH + 64;
constexpr int TASK_PIXELS = 1 << 15;

using Strip = uint8_t[MOST_COMPONENTS][16][PITCH];

// With constant arguments this becomes one vectorised loop.
INLINE void convert_stretch(int given, int coded, const uint8_t* from, int count, Strip& strip,
                            int y, int64_t column_stride, int64_t channel_stride) {
    const int channels = channel_count(given);
#pragma GCC ivdep
    for (int i = 0; i < count; ++i) {
        const uint8_t* const pixel = from + i * column_stride;
        int a = pixel[0], b = 0, c = 0, d = 0;
        if (channels > 1) b = pixel[channel_stride], c = pixel[2 * channel_stride];
        if (channels > 3) d = pixel[3 * channel_stride];
        convert(given, coded, a, b, c, d);
        strip[0][y][i] = a;
        if (channels > 1) strip[1][y][i] = b, strip[2][y][i] = c;
        if (channels > 3) strip[3][y][i] = d;
    }
}

INLINE void load_row(const PictureJob& job, const uint8_t* from, int count, Strip& strip, int y) {
    const int64_t step = job.column_stride, channel = job.channel_stride;
    const bool usual = job.given == RGB && job.coded == YCBCR;
    if (usual && step == 3 && channel == 1)
        convert_stretch(RGB, YCBCR, from, count, strip, y, 3, 1);
    else if (usual && step == 1) convert_stretch(RGB, YCBCR, from, count, strip, y, 1, channel);
    else if (usual) convert_stretch(RGB, YCBCR, from, count, strip, y, step, channel);
    else if (job.given == GREY && step == 1) memcpy(strip[0][y], from, count);
    else convert_stretch(job.given, job.coded, from, count, strip, y, step, channel);
    for (int c = 0; c < job.frame.sampling.count; ++c)
        memset(&strip[c][y][count], strip[c][y][count - 1], 16);
}

// Halves V rows into the first of them.
template <int V>
INLINE void downsample_rows(uint8_t (*rows)[PITCH], int count) {
    uint8_t means[STRETCH / 2];
    for (int i = 0; i < count; i += 32) {
        for (int j = 0; j < 32; ++j) {
            const auto pair = [&](int y) {
                return rows[y][2 * (i + j)] + rows[y][2 * (i + j) + 1];
            };
            means[i + j] = downsample(V == 2 ? pair(0) + pair(1) : pair(0), 2, V, j);
        }
    }
    memcpy(rows[0], means, count);
}

INLINE void forward_block(const uint8_t* from, int pitch, const float* reciprocals, int16_t* to) {
    Int8 rows[8];
    for (int i = 0; i < 8; ++i) rows[i] = widen(from + i * pitch) - MID_GREY;
    transpose(rows);
    forward_pass(rows, FIRST_PASS_SHIFT);
    transpose(rows);
    forward_pass(rows, FORWARD_SECOND_SHIFT);
    for (int v = 0; v < 8; ++v) {
        Int8 row;
        for (int u = 0; u < 8; ++u) row[u] = quantise(rows[v][u], reciprocals[8 * v + u]);
        store(to + 8 * v, __builtin_convertvector(row, Short8));
    }
}

INLINE void sample_strip(const PictureJob& job, int mcu_row, int left, int count, Strip& strip) {
    const Frame& f = job.frame;
    const int v = f.sampling.v;
    for (int y = 0; y < 8 * v; ++y) {
        const int row = source_row(8 * mcu_row + y / v, y % v, v, f.height);
        load_row(job, job.pixels + row * job.row_stride + left * job.column_stride, count, strip,
                 y);
        if (8 * v * mcu_row + y >= f.height) memcpy(strip[0][y], strip[0][y - 1], PITCH);
    }
    for (int c = 1; c < f.sampling.count && f.sampling.h == 2; ++c) {
        for (int y = 0; y < 8; ++y) {
            if (v == 2) downsample_rows<2>(&strip[c][2 * y], ceil_div(count, 16) * 8);
            else downsample_rows<1>(&strip[c][y], ceil_div(count, 16) * 8);
        }
    }
}

VECTORISED void analyse_rows(const PictureBatch& batch, const PictureJob& job, int top,
                             int bottom) {
    const Frame& f = job.frame;
    alignas(64) Strip strip;
    alignas(64) float reciprocals[MOST_COMPONENTS][BLOCK];
    for (int c = 0; c < f.sampling.count; ++c)
        for (int i = 0; i < BLOCK; ++i) reciprocals[c][i] = dct_reciprocal(job.steps[c][i]);
    for (int mcu_row = top; mcu_row < bottom; ++mcu_row) {
        for (int left = 0; left < f.width; left += STRETCH) {
            const int count = lesser(STRETCH, f.width - left), mcu_width = 8 * f.sampling.h;
            sample_strip(job, mcu_row, left, count, strip);
            for (int index = 0; index < f.sampling.count; ++index) {
                const Component c = f.sampling.components[index];
                const int columns = block_columns(f, c), rows = block_rows(f, c);
                const int first = left / mcu_width * c.h,
                          end = ceil_div(left + count, mcu_width) * c.h;
                const int pitch = PITCH * (f.sampling.v / c.v);
                for (int y = mcu_row * c.v; y < (mcu_row + 1) * c.v; ++y) {
                    const BlockRow row(f, c, y);
                    for (int x = first; x < end; ++x) {
                        int from_x = x, from_y = y;
                        const bool filler = leave_filler(columns, rows, c.h, from_x, from_y);
                        int16_t* const block = batch.coefficients + BLOCK * row[x];
                        forward_block(
                            &strip[index][8 * (from_y - mcu_row * c.v)][8 * (from_x - first)],
                            pitch, reciprocals[index], block);
                        if (filler) memset(block + 1, 0, (BLOCK - 1) * sizeof *block);
                    }
                }
            }
        }
    }
}

}  // namespace

STAGE forward_dct_blocks(const PictureBatch& batch) {
    for_each_job(batch.count, [&](int index) {
        const PictureJob& job = batch.jobs[index];
        const int rows = ceil_div(TASK_PIXELS, job.frame.width * 8 * job.frame.sampling.v);
        parallel_ranges(job.frame.mcu_rows, rows,
                        [&](int top, int bottom) { analyse_rows(batch, job, top, bottom); });
    });
}
