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

}  // namespace

STAGE elementwise(const Elementwise& p) {
    // A packed image is one long row, so a task may be a part of a row as well as several rows.
    const int64_t length = row_samples(p.out), height = p.out.height;
    with_operand_types(p, [&](auto in, auto out) {
        parallel_ranges(p.out.images * height * length, TASK_SAMPLES, [&](int64_t i, int64_t end) {
            for (int64_t row = i / length; i < end; i = ++row * length)
                operate_on_row<decltype(in), decltype(out)>(
                    p, OperandRows(p, row / height, row % height), i - row * length,
                    lesser(end - row * length, length));
        });
    });
}
