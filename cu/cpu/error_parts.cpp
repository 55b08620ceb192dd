#include "error_parts.h"

#include <numeric>

#include "pack_pixels.h"

namespace {

constexpr int RUN = 32 * ERROR_BLOCK;  // pixels of a row that are summed together

// Eight rows of bytes fit 32 bits.
template <class T>
using ColumnSum = std::conditional_t<sizeof(T) == 1, uint32_t, ErrorSum<T>>;

template <class T>
INLINE bool are_packed(const ErrorParts& p) {
    return has_packed_rows<T>(p.a) && has_packed_rows<T>(p.b);
}

// a(x, c) and b(x, c) give the samples of a run.
template <class Pass, class At, class T = typename Pass::Sample>
INLINE void add_run(const At& a, const At& b, const uint8_t* counted, int width,
                    ColumnSum<T>* __restrict sums) {
    const auto value = [](const At& at, int64_t x, int c) INLINE_LAMBDA {
        return Pass::IS_LUMA ? luma_of<T>(at(x, 0), at(x, 1), at(x, 2)) : at(x, c);
    };
    for (int64_t x = 0; x < width; ++x)
#pragma GCC unroll 4
        for (int c = 0; c < Pass::PLANES; ++c) {
            const auto error = squared_error(value(a, x, c), value(b, x, c));
            sums[c * RUN + x] += counted[x] ? error : 0;
        }
}

template <class Pass, class T = typename Pass::Sample>
INLINE void add_row(const ErrorParts& p, Pass pass, int64_t image, int64_t y, int64_t left,
                    const uint8_t* counted, int width, bool as_samples, ColumnSum<T>* sums) {
    constexpr int C = Pass::CHANNELS;
    // The compiler vectorises only those strides that it knows.
    const auto reader = [&](const Tensor& t, auto step_of, auto gap_of) INLINE_LAMBDA {
        const T* const first = element<T>(t, image, y, left, pass.first);
        return [&p, first, step = step_of(t), gap = gap_of(t)](int64_t x, int c) {
            return as_unsigned<T>(p, first[x * step + c * gap]);
        };
    };
    const auto add_with = [&](auto... strides) INLINE_LAMBDA {
        add_run<Pass>(reader(p.a, strides...), reader(p.b, strides...), counted, width, sums);
    };
    const auto step = [](const Tensor& t) { return t.column_stride / int64_t(sizeof(T)); };
    const auto gap = [](const Tensor& t) { return t.channel_stride / int64_t(sizeof(T)); };
    const auto one = [](const Tensor&) { return std::integral_constant<int, 1>(); };
    const auto pixel = [](const Tensor&) { return std::integral_constant<int, C>(); };
    if (as_samples)
        add_run<ErrorPass<T, 1>>(reader(p.a, one, one), reader(p.b, one, one), counted, width * C,
                                 sums);
    else if (step(p.a) == 1 && step(p.b) == 1) add_with(one, gap);
    else if (Pass::IS_LUMA && are_packed<T>(p)) add_with(pixel, one);
    else add_with(step, gap);
}

template <class Pass>
VECTORISED void sum_part(const ErrorParts& p, Pass pass, int64_t index) {
    using T = typename Pass::Sample;
    constexpr int PLANES = Pass::PLANES;
    const int64_t parts = p.parts.each, image = index / parts, part = index % parts;
    const int64_t across = ceil_div(p.a.width, RUN);
    const int64_t runs = across * ceil_div(p.a.height, ERROR_BLOCK);
    // Packed channels are summed as they lie, and told apart once for all of a block's rows.
    const bool as_samples = PLANES > 1 && are_packed<T>(p);
    const int step = as_samples ? PLANES : 1, gap = as_samples ? 1 : RUN;
    ErrorSum<T> totals[PLANES] = {};
    uint64_t count = 0;
    for (int64_t i = part * runs / parts; i < (part + 1) * runs / parts; ++i) {
        const int64_t top = i / across * ERROR_BLOCK, left = i % across * RUN;
        const int width = lesser<int64_t>(RUN, p.a.width - left);
        ColumnSum<T> sums[PLANES * RUN] = {};
        uint8_t counted[PLANES * RUN], counts[RUN] = {};
        memset(counted, 1, sizeof counted);
        for (int64_t y = top; y < lesser(top + ERROR_BLOCK, p.a.height); ++y) {
            if (p.mask.data) {
                const uint8_t* const mask = element<uint8_t>(p.mask, image, y, left, 0);
                pack_pixels<1>(p.mask, mask, counted, width);
                for (int x = 0; x < width; ++x) counts[x] += counted[x] != 0;
                if (as_samples) pack_pixels<PLANES>(p.mask, mask, counted, width);
            } else
                for (int x = 0; x < width; ++x) ++counts[x];
            add_row(p, pass, image, y, left, counted, width, as_samples, sums);
        }
        for (int x = 0; x < width; x += ERROR_BLOCK) {
            const int pixels = std::accumulate(counts + x, counts + x + ERROR_BLOCK, 0);
            ErrorSum<T> block = 0;
            for (int c = 0; c < PLANES; ++c) {
                ColumnSum<T> sum = 0;
                for (int k = 0; k < ERROR_BLOCK; ++k) sum += sums[(x + k) * step + c * gap];
                totals[c] += sum, block += sum;
            }
            count += pixels;
            if (p.map) pass.map_block(p, image, top, left + x, block, pixels);
        }
    }
    for (int c = 0; c < PLANES; ++c) pass.sums(p, c)[index] = totals[c];
    p.counts[index] = count;
}

}  // namespace

STAGE error_parts(const ErrorParts& p) {
    parallel_for(p.a.images * p.parts.each, [&](int64_t index) {
        for_each_pass(p, [&](auto pass) { sum_part(p, pass, index); });
    });
}
