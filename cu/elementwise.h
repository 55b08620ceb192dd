// out = operation(a, b) * scale + offset, where a mask allows.
//
// Every type is worked on as float, so an operation is written once. Floats hold the sums and
// differences of 16-bit integers exactly, and any product that does not saturate them.
#pragma once

#include <stdlib.h>

#include "samples.h"

constexpr int ELEMENTWISE_THREADS = 128;
constexpr int ELEMENTWISE_PIECE_BYTES = 1024;  // of `a`, for each warp
constexpr int PAIR_PIECE_BYTES = 512;
constexpr int STRIDED_THREADS = 96;  // their samples make whole pixels, of any size
constexpr int STRIDED_RUN = 16;      // samples for each thread

enum Operation { ADD, SUBTRACT, MULTIPLY, ABSDIFF, SQUARED_DIFFERENCE, MIN, MAX, ABS, CONVERT };

struct Formula {
    int32_t operation;  // an Operation
    float number;       // stands for every sample of a `b` that has no data
    float scale;
    float offset;
};

// The tensors have one shape, and `b` has the type of `a`.
struct Elementwise {
    Tensor a;
    Tensor b;
    Tensor mask;  // with no data, it allows every pixel
    Tensor out;
    uint32_t pieces;
    uint32_t pieces_in_row;
    int32_t goes_down;  // whether a piece is some rows of a few samples
    int32_t keeps;      // whether pixels outside the mask keep their values, or become zero
    Formula formula;    // with no padding after it, since each call replaces the last bytes
};

// Each functor takes floats or ints.
template <class Visit>
INLINE void with_operation(int operation, const Visit& visit) {
    switch (operation) {
        case ADD:
            return visit([](auto a, auto b) { return a + b; });
        case SUBTRACT:
            return visit([](auto a, auto b) { return a - b; });
        case MULTIPLY:
            return visit([](auto a, auto b) { return a * b; });
        case ABSDIFF:
            return visit([](auto a, auto b) { return abs(a - b); });
        case SQUARED_DIFFERENCE:
            return visit([](auto a, auto b) { return (a - b) * (a - b); });
        case MIN:
            return visit([](auto a, auto b) { return minimum(a, b); });
        case MAX:
            return visit([](auto a, auto b) { return maximum(a, b); });
        case ABS:
            return visit([](auto a, auto) { return abs(a); });
        case CONVERT:
            return visit([](auto a, auto) { return a; });
    }
}

template <class Functor>
INLINE float evaluate(Functor functor, float a, float b, float scale, float offset) {
    return fmaf(functor(a, b), scale, offset);
}

// Replaces the values in `a` with the results.
template <int COUNT>
INLINE void operate(const Elementwise& p, float (&a)[COUNT], const float (&b)[COUNT]) {
    const float scale = p.formula.scale, offset = p.formula.offset;
    with_operation(p.formula.operation, [&](auto functor) __attribute__((always_inline)) {
#pragma unroll
        for (int i = 0; i < COUNT; ++i) a[i] = evaluate(functor, a[i], b[i], scale, offset);
    });
}

// Calls visit(In(), Out()).
template <class Visit>
INLINE void with_operand_types(const Elementwise& p, const Visit& visit) {
    with_sample_type(p.a.type, [&](auto in) {
        with_sample_type(p.out.type, [&](auto out) { visit(in, out); });
    });
}

// Where one row starts in each tensor.
struct OperandRows {
    uint8_t *a, *b, *mask, *out;

    INLINE OperandRows(const Elementwise& p, int64_t image, int64_t y)
        : a(row_start(p.a, image, y)),
          b(row_start(p.b, image, y)),
          mask(row_start(p.mask, image, y)),
          out(row_start(p.out, image, y)) {}
};
