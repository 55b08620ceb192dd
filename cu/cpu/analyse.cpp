// Analysis on the CPU: a stretch of MCUs goes from pixels to coefficients within the cache.
#include "analyse.h"

#include "vectors.h"

namespace {

constexpr int STRETCH = 512;  // pixels
constexpr int PITCH = STRETCH + 64;
constexpr int SIDE_BY_SIDE = 16;  // blocks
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

// Transforms SIDE_BY_SIDE blocks. Each is one lane of the vectorised loops, so neither pass needs a
// transposition.
INLINE void forward_blocks(const uint8_t* from, int pitch, const float* reciprocals,
                           uint32_t (*__restrict blocks)[BLOCK / 2]) {
    alignas(64) int rows[8][8][SIDE_BY_SIDE];
    alignas(64) uint32_t pairs[BLOCK / 2][SIDE_BY_SIDE];
#pragma GCC unroll 1
    for (int y = 0; y < 8; ++y, from += pitch) {
        uint32_t words[2 * SIDE_BY_SIDE];
        memcpy(words, from, sizeof words);
        for (int lane = 0; lane < SIDE_BY_SIDE; ++lane) {
            int x[8];
#pragma GCC unroll 8
            for (int i = 0; i < 8; ++i)
                x[i] = (words[2 * lane + i / 4] >> i % 4 * 8 & 255) - MID_GREY;
            forward_pass(x, FIRST_PASS_SHIFT);
#pragma GCC unroll 8
            for (int u = 0; u < 8; ++u) rows[u][y][lane] = x[u];
        }
    }
#pragma GCC unroll 1
    for (int u = 0; u < 8; u += 2) {
        float own[8][2];  // a copy, which the stores cannot change
        for (int v = 0; v < 8; ++v)
            own[v][0] = reciprocals[8 * v + u], own[v][1] = reciprocals[8 * v + u + 1];
        for (int lane = 0; lane < SIDE_BY_SIDE; ++lane) {
            int even[8], odd[8];
#pragma GCC unroll 8
            for (int y = 0; y < 8; ++y) even[y] = rows[u][y][lane], odd[y] = rows[u + 1][y][lane];
            forward_pass(even, FORWARD_SECOND_SHIFT);
            forward_pass(odd, FORWARD_SECOND_SHIFT);
#pragma GCC unroll 8
            for (int v = 0; v < 8; ++v)
                pairs[4 * v + u / 2][lane] = (quantised_bits(even[v], own[v][0]) & 0xffff) |
                                             quantised_bits(odd[v], own[v][1]) << 16;
        }
    }
    for (int lane = 0; lane < SIDE_BY_SIDE; lane += 8) {
        for (int pair = 0; pair < BLOCK / 2; pair += 8) {
            Int8 tile[8];
            for (int i = 0; i < 8; ++i) tile[i] = load<Int8>(&pairs[pair + i][lane]);
            transpose(tile);
            for (int i = 0; i < 8; ++i) store(&blocks[lane + i][pair], tile[i]);
        }
    }
}

// Meanwhile fetches the memory for the strip's coefficients, a share for each row.
INLINE void sample_strip(const PictureJob& job, int mcu_row, int left, int count, Strip& strip,
                         const int16_t* coefficients) {
    const Frame& f = job.frame;
    const int v = f.sampling.v, share = count * f.sampling.mcu_blocks / (f.sampling.h * v);
    const BlockRow blocks(f, f.sampling.components[0], mcu_row * v);
    coefficients += BLOCK * blocks[left / 8];
    for (int y = 0; y < 8 * v; ++y) {
        const int row = source_row(8 * mcu_row + y / v, y % v, v, f.height);
        const uint8_t* const from = job.pixels + row * job.row_stride + left * job.column_stride;
        for (int i = 0; i < count * job.column_stride && job.column_stride <= 4; i += 64)
            prefetch(from + 2 * job.row_stride + i);  // too short a run for the hardware
        for (int i = 0; i < share; i += BLOCK / 2) prefetch(coefficients + y * share + i);
        load_row(job, from, count, strip, y);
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
    alignas(64) uint32_t blocks[STRETCH / 8][BLOCK / 2];
    alignas(64) float reciprocals[MOST_COMPONENTS][BLOCK];
    for (int c = 0; c < f.sampling.count; ++c)
        for (int i = 0; i < BLOCK; ++i) reciprocals[c][i] = dct_reciprocal(job.steps[c][i]);
    for (int mcu_row = top; mcu_row < bottom; ++mcu_row) {
        for (int left = 0; left < f.width; left += STRETCH) {
            const int count = lesser(STRETCH, f.width - left), mcu_width = 8 * f.sampling.h;
            sample_strip(job, mcu_row, left, count, strip, batch.coefficients);
            for (int index = 0; index < f.sampling.count; ++index) {
                const Component c = f.sampling.components[index];
                const int columns = block_columns(f, c), rows = block_rows(f, c);
                const int first = left / mcu_width * c.h,
                          end = ceil_div(left + count, mcu_width) * c.h;
                const int pitch = PITCH * (f.sampling.v / c.v);
                for (int y = mcu_row * c.v; y < (mcu_row + 1) * c.v; ++y) {
                    // A row of fillers takes its DCs from the row before, which is still here.
                    for (int x = 0; x < end - first && y < rows; x += SIDE_BY_SIDE)
                        forward_blocks(&strip[index][8 * (y - mcu_row * c.v)][8 * x], pitch,
                                       reciprocals[index], blocks + x);
                    const BlockRow row(f, c, y);
                    for (int x = first; x < end; ++x) {
                        int from_x = x, from_y = y;
                        const bool filler = leave_filler(columns, rows, c.h, from_x, from_y);
                        int16_t* const block = batch.coefficients + BLOCK * row[x];
                        memcpy(block, blocks[from_x - first], sizeof *blocks);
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
