// The arithmetic is one pass over packed samples. Views and masks go through buffers around it.
#include "elementwise.h"

#include <algorithm>
#include <iterator>

#include "pack_pixels.h"
#include "row_loop.h"

namespace {

// Some pixels of a row.
struct Stretch {
    int64_t image, y, x, width;

    template <class T>
    INLINE T* in(const Tensor& t) const {
        return element<T>(t, image, y, x, 0);
    }
};

constexpr int LONGEST_STRETCH = 512;  // that goes through a buffer

template <class T>
using Buffer = T[4 * LONGEST_STRETCH];

// Gives the stretch where it lies if it is packed, or else a copy.
template <class T>
VECTORISED const T* read(const Tensor& t, const Stretch& stretch, Buffer<T>& copy) {
    if (has_packed_rows<T>(t)) return stretch.in<T>(t);
    with_channels(t.channels, [&](auto channels) INLINE_LAMBDA {
        pack_pixels<channels>(t, stretch.in<T>(t), copy, stretch.width);
    });
    return copy;
}

template <class T>
void write(const Tensor t, const Stretch stretch, const T* from) {
    for (int64_t c = 0; c < t.channels; ++c)
        for (int64_t x = 0; x < stretch.width; ++x)
            *element<T>(t, stretch.image, stretch.y, stretch.x + x, c) = from[x * t.channels + c];
}

// Whether every result is a whole number that fits an int. A vector holds more of those.
template <class T>
INLINE bool stays_whole(const Formula& formula) {
    const bool multiplies =
        formula.operation == MULTIPLY || formula.operation == SQUARED_DIFFERENCE;
    return formula.scale == 1 && formula.offset == 0 && (sizeof(T) == 1 || !multiplies);
}

// `out` is apart from each input, or is that input.
template <class A, class B, class Out>
VECTORISED void calculate(const Formula formula, const A* a, const B* b, Out* out, int64_t count) {
    with_operation(formula.operation, [&](auto functor) INLINE_LAMBDA {
        if constexpr (!IS_FLOAT<B> && std::is_same_v<A, Out>)
            if (stays_whole<A>(formula)) {
#pragma GCC ivdep
                for (int64_t i = 0; i < count; ++i)
                    out[i] = clamp<int>(functor(int(a[i]), int(b[i])), 0, Out(-1));
                return;
            }
#pragma GCC ivdep
        for (int64_t i = 0; i < count; ++i)
            out[i] = to_sample<Out>(evaluate(functor, a[i], b[i], formula.scale, formula.offset));
    });
}

// `out` is apart from `results` and `others`, or is one of them.
template <class T>
VECTORISED void choose(const uint8_t* allowed, const T* results, const T* others, T* out,
                       int64_t count) {
#pragma GCC ivdep
    for (int64_t i = 0; i < count; ++i) {
        const T result = results[i], other = others[i];  // both, so that there is no branch
        out[i] = allowed[i] ? result : other;
    }
}

// Works on pixels `begin` to `end` of the whole batch.
template <class A, class B, class Out>
void operate_on_pixels(const Elementwise& p, int64_t begin, int64_t end) {
    alignas(64) Buffer<A> a;
    alignas(64) Buffer<B> b;
    alignas(64) Buffer<Out> results, others;
    alignas(64) Buffer<uint8_t> allowed;
    if (!p.b.data) std::fill(b, std::end(b), p.formula.number);
    if (p.mask.data) std::fill(others, std::end(others), 0);
    const bool is_packed = has_packed_rows<Out>(p.out);
    const bool is_direct =
        is_packed && !p.mask.data && has_packed_rows<A>(p.a) && p.b.data && has_packed_rows<B>(p.b);
    const int64_t longest = is_direct ? end - begin : LONGEST_STRETCH;
    Stretch stretch = {};
    stretch.x = begin % p.out.width, stretch.y = begin / p.out.width % p.out.height;
    stretch.image = begin / p.out.width / p.out.height;
    for (; begin < end; begin += stretch.width) {
        stretch.width = std::min({longest, p.out.width - stretch.x, end - begin});
        const int64_t count = stretch.width * p.out.channels;
        Out* const out = is_packed ? stretch.in<Out>(p.out) : results;
        calculate(p.formula, read(p.a, stretch, a), p.b.data ? read(p.b, stretch, b) : b,
                  p.mask.data ? results : out, count);
        if (p.mask.data)
            choose(read(p.mask, stretch, allowed), results,
                   p.keeps ? read(p.out, stretch, others) : others, out, count);
        if (!is_packed) write(p.out, stretch, out);
        if ((stretch.x += stretch.width) < p.out.width) continue;
        stretch.x = 0;
        if (++stretch.y == p.out.height) stretch.y = 0, ++stretch.image;
    }
}

}  // namespace

STAGE elementwise(const Elementwise& p) {
    with_operand_types(p, [&](auto in, auto out) {
        using In = decltype(in);
        using Out = decltype(out);
        // A number takes the type of `a` if that holds it. Beside an image, the number is zero.
        const float number = p.formula.number, narrowed = to_sample<In>(number);
        const bool is_alike = same_bits<uint32_t>(narrowed) == same_bits<uint32_t>(number);
        const auto work =
            is_alike ? operate_on_pixels<In, In, Out> : operate_on_pixels<In, float, Out>;
        // A packed image is one long row, so a task may be a part of a row as well as several rows.
        parallel_ranges(p.out.images * p.out.height * p.out.width, TASK_SAMPLES,
                        [&](int64_t begin, int64_t end) { work(p, begin, end); });
    });
}
