#include "elementwise.h"

#include "row_loop.h"

namespace {

constexpr int RUN = 256;  // samples that pass through the steps together, as floats

template <class T>
INLINE void read_run(const Tensor& t, uint8_t* row, int start, int count, float* __restrict run) {
    const T* const packed = reinterpret_cast<const T*>(row) + start;
    if (has_packed_rows<T>(t))
        for (int i = 0; i < count; ++i) run[i] = packed[i];
    else
        for (int i = 0; i < count; ++i) run[i] = sample_at<T>(t, row, start + i);
}

template <class T>
INLINE void write_run(const Tensor& t, uint8_t* row, int start, int count, const float* run) {
    T* __restrict const packed = reinterpret_cast<T*>(row) + start;
    if (has_packed_rows<T>(t))
        for (int i = 0; i < count; ++i) packed[i] = to_sample<T>(run[i]);
    else
        for (int i = 0; i < count; ++i) sample_at<T>(t, row, start + i) = to_sample<T>(run[i]);
}

template <class In, class Out>
VECTORISED void operate_on_row(const Elementwise& p, const OperandRows rows, int begin, int end) {
    alignas(64) float a[RUN] = {}, b[RUN], kept[RUN] = {};
    for (float& value : b) value = p.formula.number;
    for (int start = begin; start < end; start += RUN) {
        const int count = lesser(RUN, end - start);
        read_run<In>(p.a, rows.a, start, count, a);
        if (p.b.data) read_run<In>(p.b, rows.b, start, count, b);
        operate(p, a, b);
        if (p.keeps) read_run<Out>(p.out, rows.out, start, count, kept);
        if (p.mask.data) {
            uint8_t allowed[RUN];  // apart, so that the choice is made without branches
            for (int i = 0; i < count; ++i) allowed[i] = rows.allows(p, start + i);
            for (int i = 0; i < count; ++i) a[i] = allowed[i] ? a[i] : kept[i];
        }
        write_run<Out>(p.out, rows.out, start, count, a);
    }
}

template <class T>
bool is_plain_pair(const Elementwise& p) {
    return p.b.data && !p.mask.data && p.formula.scale == 1 && p.formula.offset == 0 &&
           p.out.type == p.a.type && has_packed_rows<T>(p.a) && has_packed_rows<T>(p.b) &&
           has_packed_rows<T>(p.out);
}

// The common case takes one pass. Bytes stay whole numbers, of which a vector holds more.
template <class T, class Functor>
VECTORISED void operate_on_pairs(Functor functor, const T* a, const T* b, T* out, int64_t count) {
#pragma GCC ivdep  // `out` is apart from each input, or is that input
    for (int64_t i = 0; i < count; ++i)
        if constexpr (sizeof(T) == 1) out[i] = clamp(functor(int(a[i]), int(b[i])), 0, 255);
        else out[i] = to_sample<T>(functor(float(a[i]), float(b[i])));
}

template <class In, class Out>
void operate_on_part(const Elementwise& p, const OperandRows& rows, int begin, int end) {
    if (!is_plain_pair<In>(p)) return operate_on_row<In, Out>(p, rows, begin, end);
    const auto at = [&](uint8_t* row) { return reinterpret_cast<In*>(row) + begin; };
    with_operation(p.formula.operation, [&](auto functor) {
        operate_on_pairs<In>(functor, at(rows.a), at(rows.b), at(rows.out), end - begin);
    });
}

}  // namespace

STAGE elementwise(const Elementwise& p) {
    // A packed image is one long row, so a task may be a part of a row as well as several rows.
    const int64_t length = row_samples(p.out), height = p.out.height;
    with_operand_types(p, [&](auto in, auto out) {
        parallel_ranges(p.out.images * height * length, TASK_SAMPLES, [&](int64_t i, int64_t end) {
            for (int64_t row = i / length; i < end; i = ++row * length)
                operate_on_part<decltype(in), decltype(out)>(
                    p, OperandRows(p, row / height, row % height), i - row * length,
                    lesser(end - row * length, length));
        });
    });
}
