#include "elementwise.h"
#include "gpu.cuh"
#include "skewed_words.cuh"

// PLAIN says that there is no mask, and that a lane loads all its runs at once. BGR says that
// an input's three bytes may run backwards.
enum Inputs { PLAIN, GENERAL, BGR };

template <class In, class Out, Inputs INPUTS, int PIECE_BYTES = ELEMENTWISE_PIECE_BYTES>
struct Operands : OperandRows {
    static constexpr bool IS_PLAIN = INPUTS == PLAIN;
    static constexpr int WIDEST = sizeof(In) > sizeof(Out) ? sizeof(In) : sizeof(Out);
    static constexpr int PIECE = PIECE_BYTES / sizeof(In);
    static constexpr int RUN = 16 / WIDEST, RUNS = IS_PLAIN ? PIECE / (WARP * RUN) : 2;
    template <class T>
    using Run = Words<T, RUN>;

    using OperandRows::OperandRows;

    // A bit for each sample of a run. Each pixel's mask is read once.
    INLINE uint32_t allowed_in_run(const Elementwise& p, int start) const {
        uint32_t bits = 0;
        with_channels(p.mask.channels, [&](auto channels) {
            constexpr int C = decltype(channels)::value;
            const SamplePlace place = place_of(start, C);
            const uint8_t* pixel = mask + place.x * p.mask.column_stride;
#pragma unroll
            for (int i = 0; i < RUN + C - 1; i += C, pixel += p.mask.column_stride)
                if ((i < RUN || i < RUN + place.channel) && *pixel) bits |= ((1 << C) - 1) << i;
            bits >>= place.channel;
        });
        return bits;
    }

    // Calls visit(load), where load(input, row, start, wanted) gives a run.
    template <class Visit>
    INLINE void with_loader(int begin, const Visit& visit) const {
        const auto at = [](uint8_t* row, int i) { return reinterpret_cast<In*>(row) + i; };
        if constexpr (INPUTS == BGR)
            visit([](const Tensor& input, uint8_t* row, int start, bool wanted) {
                return load_rgb_words<RUN / 4>(row, start, input.channel_stride < 0, wanted);
            });
        else
            with_run_loader<In, RUN>(
                uintptr_t(at(a, begin)) | uintptr_t(b ? at(b, begin) : 0), [&](auto load) {
                    visit([&](const Tensor&, uint8_t* row, int start, bool wanted) {
                        return load(at(row, start), wanted);
                    });
                });
    }

    // A lane takes runs of samples, and issues all its loads before it uses any.
    INLINE void operate_on_runs(const Elementwise& p, int begin, int end) const {
        Run<In> first[RUNS], second[RUNS];
        Run<Out> kept[RUNS] = {};
        uint32_t allowed[RUNS] = {};
        const auto start = [&](int r) { return begin + (r * WARP + lane()) * RUN; };
        with_loader(begin, [&](auto load) {
#pragma unroll
            for (int r = 0; r < RUNS; ++r) {
                first[r] = load(p.a, a, start(r), start(r) < end);
                second[r] = load(p.b, b, start(r), start(r) < end && p.b.data);
                if (!IS_PLAIN && p.keeps && start(r) < end)
                    kept[r] = *reinterpret_cast<Run<Out>*>(reinterpret_cast<Out*>(out) + start(r));
            }
        });
        if (!IS_PLAIN && p.mask.data)
#pragma unroll
            for (int r = 0; r < RUNS; ++r)
                allowed[r] = allowed_in_run(p, lesser(start(r), end - RUN));
#pragma unroll
        for (int r = 0; r < RUNS; ++r) {
            if (start(r) >= end) return;
            float x[RUN], y[RUN];
#pragma unroll
            for (int i = 0; i < RUN; ++i) x[i] = unpack_float<In>(first[r], i);
            if (p.b.data)
#pragma unroll
                for (int i = 0; i < RUN; ++i) y[i] = unpack_float<In>(second[r], i);
            else
#pragma unroll
                for (float& value : y) value = p.formula.number;
            operate(p, x, y);
            if (!IS_PLAIN && p.mask.data)
#pragma unroll
                for (int i = 0; i < RUN; ++i)
                    x[i] = allowed[r] >> i & 1 ? x[i] : unpack_float<Out>(kept[r], i);
            store_words(reinterpret_cast<Out*>(out) + start(r), round_and_pack<Out>(x));
        }
    }

    // For any strides. It takes COUNT samples, or only `count` of them if RAGGED. They are of one
    // channel, and a fixed number of rows and pixels apart.
    template <int COUNT, bool RAGGED = true>
    INLINE void operate_on_samples(const Elementwise& p, SamplePlace place, int count, int rows = 0,
                                   int pixels = 0) const {
        const auto for_each = [&](const Tensor& t, uint8_t* row, const auto& visit) {
            uint8_t* sample = row + offset_of(t, place);
            const int64_t step = rows * t.row_stride + pixels * t.column_stride;
#pragma unroll
            for (int k = 0; k < COUNT; ++k, sample += step)
                if (!RAGGED || k < count) visit(k, sample);
        };
        std::conditional_t<IS_FLOAT<In>, float, uint32_t> from_a[COUNT] = {}, from_b[COUNT] = {};
        for_each(p.a, a, [&](int k, uint8_t* at) { from_a[k] = *reinterpret_cast<In*>(at); });
        if (p.b.data)
            for_each(p.b, b, [&](int k, uint8_t* at) { from_b[k] = *reinterpret_cast<In*>(at); });
        uint32_t allowed[COUNT] = {};
        const bool is_masked = !IS_PLAIN && p.mask.data;
        if (is_masked) for_each(p.mask, mask, [&](int k, uint8_t* at) { allowed[k] = *at; });
        float x[COUNT], y[COUNT];
#pragma unroll
        for (int k = 0; k < COUNT; ++k) {
            x[k] = unpack_float<In>(from_a[k], 0);
            y[k] = p.b.data ? unpack_float<In>(from_b[k], 0) : p.formula.number;
        }
        operate(p, x, y);
        const auto store = [&](int k, uint8_t* at) {
            *reinterpret_cast<Out*>(at) = to_sample<Out>(x[k]);
        };
        if (!is_masked) return for_each(p.out, out, store);
        for_each(p.out, out, [&](int k, uint8_t* at) {
            x[k] = allowed[k] ? x[k] : 0;
            if (allowed[k] | !p.keeps) store(k, at);
        });
    }

    // A warp takes a piece of a packed row. Pieces start where `out` is aligned, and the first also
    // takes what that leaves at both ends.
    INLINE void operate_on_piece(const Elementwise& p, uint32_t piece) const {
        const int length = row_samples(p.out);
        const int to_aligned = -uint32_t(uintptr_t(out)) % sizeof(Run<Out>) / sizeof(Out);
        const int head = lesser(to_aligned, length), tail = head + (length - head & -RUN);
        // First, or the runs would have fewer registers.
        if (UNLIKELY(!piece)) {
            const int i = lane() < head ? lane() : tail + lane() - head;
            operate_on_samples<1>(p, place_of(i, p.out.channels), i < length);
        }
#pragma unroll 1
        for (int i = 0; i < PIECE; i += RUNS * WARP * RUN)
            if (const int begin = head + piece * PIECE + i; begin < tail)
                operate_on_runs(p, begin, tail);
    }
};

INLINE uint32_t own_piece() {
    return blockIdx.x * (ELEMENTWISE_THREADS / WARP) + threadIdx.x / WARP;
}

template <Inputs INPUTS, class... Ins>
INLINE void operate_on_own_piece(const Elementwise& p) {
    uint32_t image = own_piece();
    if (image >= p.pieces) return;
    const uint32_t piece = peel(image, p.pieces_in_row), y = peel(image, p.out.height);
    with_type<Ins...>(p.a.type, [&](auto in) {
        with_sample_type(p.out.type, [&](auto out) {
            Operands<decltype(in), decltype(out), INPUTS>(p, image, y).operate_on_piece(p, piece);
        });
    });
}

KERNEL(ELEMENTWISE_THREADS, 8) elementwise(const Elementwise p) {
    operate_on_own_piece<GENERAL, uint8_t, uint16_t, float>(p);
}

KERNEL(ELEMENTWISE_THREADS, 8) bgr_elementwise(const Elementwise p) {
    operate_on_own_piece<BGR, uint8_t>(p);
}

// For rows that are short or not packed. A thread's samples go along a row, or down a column.
KERNEL(STRIDED_THREADS, 9) strided_elementwise(const Elementwise p) {
    const int length = row_samples(p.out), height = p.out.height, rows = p.goes_down;
    uint32_t image = blockIdx.x;
    const int left = peel(image, p.pieces_in_row) * STRIDED_THREADS * (rows ? 1 : STRIDED_RUN);
    const int top =
        rows ? peel(image, ceil_div(height, STRIDED_RUN)) * STRIDED_RUN : peel(image, height);
    const int first = left + threadIdx.x;
    if (first >= length) return;
    const SamplePlace place = place_of(first, p.out.channels);
    const int pixels = rows ? 0 : place_of(STRIDED_THREADS, p.out.channels).x;
    const int count = rows ? height - top : ceil_div(length - first, STRIDED_THREADS);
    with_operand_types(p, [&](auto in, auto out) {
        using Rows = Operands<decltype(in), decltype(out), GENERAL>;
        if (count >= STRIDED_RUN)
            return Rows(p, image, top)
                .template operate_on_samples<STRIDED_RUN, false>(p, place, count, rows, pixels);
#pragma unroll 1
        for (int k = 0; k < count; k += STRIDED_RUN / 2)
            Rows(p, image, top + k * rows)
                .template operate_on_samples<STRIDED_RUN / 2>(
                    p, {place.x + k * pixels, place.channel}, count - k, rows, pixels);
    });
}

// The common case is one long row with no mask. It needs fewer registers and less setting up.
KERNEL(ELEMENTWISE_THREADS) plain_elementwise(const Elementwise p) {
    if (own_piece() >= p.pieces) return;
    with_operand_types(p, [&](auto in, auto out) {
        Operands<decltype(in), decltype(out), PLAIN>(p, 0, 0).operate_on_piece(p, own_piece());
    });
}

// Two images of one type take so little work that more warps beat more loads for each.
KERNEL(ELEMENTWISE_THREADS) plain_pairs(const Elementwise p) {
    if (own_piece() >= p.pieces) return;
    with_sample_type(p.a.type, [&](auto zero) {
        using T = decltype(zero);
        Operands<T, T, PLAIN, PAIR_PIECE_BYTES>(p, 0, 0).operate_on_piece(p, own_piece());
    });
}
