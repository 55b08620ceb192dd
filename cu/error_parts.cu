// A thread reads a column of a block: the neighbouring pixels that fill one word of each channel.
#include "error_parts.h"

#include "skewed_words.cuh"
#include "error_teams.cuh"

template <class Pass>
constexpr int ROWS_IN_FLIGHT = Pass::CHANNELS == 1                 ? 8
                               : sizeof(typename Pass::Sample) < 8 ? 4
                                                                   : 2;

template <class T>
constexpr int GROUP = sizeof(T) < 4 ? 4 / sizeof(T) : 1;

// One channel of a group of pixels.
template <class T>
using Word = std::conditional_t<IS_FLOAT<T>, T, uint32_t>;

template <class T>
INLINE T sample_of(Word<T> word, int i) {
    if constexpr (IS_FLOAT<T>) return word;
    else return unpack<T>(word, i);
}

template <class T>
INLINE void set_sample(Word<T>& word, int i, T sample) {
    if constexpr (IS_FLOAT<T>) word = sample;
    else word |= uint32_t(sample) << i * 8 * sizeof(T);
}

// Picks channel c from a group of packed pixels.
template <class T, int C>
INLINE uint32_t channel_of(const Samples<uint32_t, C>& pixels, int c) {
    const auto two_bytes = [&](int k) {
        const int i = (k / sizeof(T) * C + c) * sizeof(T), j = i + (sizeof(T) == 1 ? C : 1);
        return __byte_perm(pixels.at[i / 4], pixels.at[j / 4], i % 4 | (4 + j % 4) << 4);
    };
    return __byte_perm(two_bytes(0), two_bytes(2), 0x5410);
}

// Some rows of a group of pixels. One that would overhang the image moves back inside it, so only
// a tiny image has less than all of them.
template <int PIXELS, int ROWS>
struct Column {
    int64_t image, top, left;
    int width, height;
    int first_pixel, first_row;  // those before belong to another column

    INLINE Column(const Tensor& t, int64_t image, int64_t y, int64_t x)
        : image(image),
          width(lesser<int64_t>(PIXELS, t.width)),
          height(lesser<int64_t>(ROWS, t.height)) {
        left = lesser(x, t.width - width), first_pixel = x - left;
        top = lesser(y, t.height - height), first_row = y - top;
    }

    // A bit at the foot of a byte for each of the row's own pixels.
    INLINE uint32_t own_pixels(int r) const {
        const uint32_t own = 0x01010101u >> 8 * (4 - width + first_pixel) << 8 * first_pixel;
        return r >= first_row && r < height ? own : 0;
    }

    // `words` must be zero.
    template <class T, int C>
    INLINE void load(const Tensor& t, int64_t first, Word<T> (&words)[ROWS][C]) const {
        const uint8_t* row = element<uint8_t>(t, image, top, left, first);
        if constexpr (PIXELS > 1 && PIXELS == GROUP<T>) {
            const bool is_whole = width == PIXELS && height == ROWS;
            if (is_whole && t.column_stride == sizeof(T)) {
                const uintptr_t addresses =
                    uintptr_t(row) | t.row_stride | (C > 1 ? t.channel_stride : 0);
                return with_run_loader<T, PIXELS>(addresses, [&](auto load) {
#pragma unroll
                    for (int r = 0; r < ROWS; ++r, row += t.row_stride)
#pragma unroll
                        for (int c = 0; c < C; ++c)
                            words[r][c] =
                                load(reinterpret_cast<const T*>(row + c * t.channel_stride)).at[0];
                });
            }
            const bool is_reversed = t.channel_stride == -int(sizeof(T));
            if (is_whole && C > 1 && t.column_stride == C * sizeof(T) &&
                (is_reversed || t.channel_stride == sizeof(T))) {
                if (is_reversed) row -= (C - 1) * sizeof(T);
#pragma unroll
                for (int r = 0; r < ROWS; ++r, row += t.row_stride) {
                    const auto pixels = load_words<C, sizeof(T)>(row);
#pragma unroll
                    for (int c = 0; c < C; ++c)
                        words[r][c] = is_reversed ? channel_of<T>(pixels, C - 1 - c)
                                                  : channel_of<T>(pixels, c);
                }
                return;
            }
        }
#pragma unroll 1
        for (int i = 0; i < (PIXELS > 1 ? width : 1); ++i, row += t.column_stride) {
            const uint8_t* pixel = row;
#pragma unroll
            for (int r = 0; r < ROWS; pixel += ++r < height ? t.row_stride : 0)
#pragma unroll
                for (int c = 0; c < C; ++c)
                    set_sample(words[r][c], i,
                               __ldg(reinterpret_cast<const T*>(pixel + c * t.channel_stride)));
        }
    }
};

// A bit at the foot of each byte that is not zero.
INLINE uint32_t flag_bytes(uint32_t x) {
    return (((x & 0x7f7f7f7f) + 0x7f7f7f7f) | x) >> 7 & 0x01010101;
}

// colour.h's luma of four pixels. Each instruction weighs two bytes of one half of a word.
INLINE uint32_t four_lumas(uint32_t red, uint32_t green, uint32_t blue) {
    constexpr uint32_t WEIGHTS = LUMA_RED | uint32_t(LUMA_GREEN) << 16, HALF = 1 << 15;
    constexpr uint32_t EVEN = LUMA_BLUE, ODD = LUMA_BLUE << 16;
    const uint32_t low = __byte_perm(red, green, 0x5140), high = __byte_perm(red, green, 0x7362);
    const uint32_t sums[] = {__dp2a_lo(WEIGHTS, low, __dp2a_lo(EVEN, blue, HALF)),
                             __dp2a_hi(WEIGHTS, low, __dp2a_lo(ODD, blue, HALF)),
                             __dp2a_lo(WEIGHTS, high, __dp2a_hi(EVEN, blue, HALF)),
                             __dp2a_hi(WEIGHTS, high, __dp2a_hi(ODD, blue, HALF))};
    return __byte_perm(__byte_perm(sums[0], sums[1], 0x62), __byte_perm(sums[2], sums[3], 0x62),
                       0x5410);
}

// Adds a column's errors to `sums`, and returns how many pixels counted.
template <class Pass, class T = typename Pass::Sample>
INLINE int add_column(const ErrorParts& p, Pass pass, int64_t image, int64_t top, int64_t left,
                      ErrorSum<T> (&sums)[Pass::PLANES]) {
    constexpr int ROWS = ROWS_IN_FLIGHT<Pass>, C = Pass::CHANNELS;
    Word<T> a[ROWS][C] = {}, b[ROWS][C] = {};
    uint32_t mask[ROWS][1] = {};
    const Column<GROUP<T>, ROWS> column(p.a, image, top, left);
    column.template load<T>(p.a, pass.first, a);
    column.template load<T>(p.b, pass.first, b);
    if (p.mask.data) column.template load<uint8_t>(p.mask, 0, mask);
    const auto to_planes = [&](Word<T>(&x)[C]) {
#pragma unroll
        for (auto& word : x) word = as_unsigned<T>(p, word);
        if constexpr (Pass::IS_LUMA && sizeof(T) == 1) {
            x[0] = four_lumas(x[0], x[1], x[2]);
        } else if constexpr (Pass::IS_LUMA) {
            Word<T> luma = 0;
#pragma unroll
            for (int i = 0; i < GROUP<T>; ++i) {
                const auto at = [&](int c) { return sample_of<T>(x[c], i); };
                set_sample(luma, i, luma_of(at(0), at(1), at(2)));
            }
            x[0] = luma;
        }
    };
    int pixels = 0;
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
        uint32_t counted = column.own_pixels(r);
        if (p.mask.data) counted &= flag_bytes(mask[r][0]);
        pixels += __popc(counted);
        to_planes(a[r]), to_planes(b[r]);
#pragma unroll
        for (int c = 0; c < Pass::PLANES; ++c)
            if constexpr (sizeof(T) == 1)
                sums[c] += add_four_errors(0, a[r][c], b[r][c], counted * 255);
            else
#pragma unroll
                for (int i = 0; i < GROUP<T>; ++i)
                    if (counted >> 8 * i & 1)
                        sums[c] +=
                            squared_error(sample_of<T>(a[r][c], i), sample_of<T>(b[r][c], i));
    }
    return pixels;
}

template <class Pass>
INLINE void sum_part(const ErrorParts& p, Pass pass) {
    using T = typename Pass::Sample;
    constexpr int LANES = ERROR_BLOCK / GROUP<T>;  // across a block
    const Team<ERROR_PART_THREADS, sizeof(T) == 1> team(p.parts);
    const uint32_t image = team.whole, across = ceil_div(p.a.width, ERROR_BLOCK) * LANES;
    const uint32_t columns = team.is_spare() ? 0 : across * ceil_div(p.a.height, ERROR_BLOCK);
    ErrorSum<T> totals[Pass::PLANES] = {};
    uint64_t count = 0;
#pragma unroll 1
    for (uint32_t first = team.first * WARP; first < columns; first += team.step * WARP) {
        uint32_t row = first + lane();
        const int64_t left = int64_t(peel(row, across)) * GROUP<T>,
                      top = int64_t(row) * ERROR_BLOCK;
        const int height = left < p.a.width ? lesser<int64_t>(ERROR_BLOCK, p.a.height - top) : 0;
        ErrorSum<T> sums[Pass::PLANES] = {}, block = 0;
        int pixels = 0;
#pragma unroll 1
        for (int y = 0; y < height; y += ROWS_IN_FLIGHT<Pass>)
            pixels += add_column(p, pass, image, top + y, left, sums);
        count += pixels;
#pragma unroll
        for (int c = 0; c < Pass::PLANES; ++c) totals[c] += sums[c], block += sums[c];
        if (!p.map) continue;
        block = warp_sum<LANES>(block), pixels = warp_sum<LANES>(pixels);
        if (height > 0 && lane() % LANES == 0) pass.map_block(p, image, top, left, block, pixels);
    }
#pragma unroll
    for (int c = 0; c < Pass::PLANES; ++c) team.store_sum(pass.sums(p, c), totals[c]);
    team.store_sum(p.counts, count);
}

KERNEL(ERROR_PART_THREADS, 5) error_parts(const ErrorParts p) {
    for_each_pass(p, [&](auto pass) { sum_part(p, pass); });
}
