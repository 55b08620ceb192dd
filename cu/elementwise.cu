#include "elementwise.h"
#include "gpu.cuh"

// PLAIN says that there is no mask, and that a lane loads all its runs at once.
template <class In, class Out, bool PLAIN, int PIECE_BYTES = ELEMENTWISE_PIECE_BYTES>
struct Operands : OperandRows {
    static constexpr int WIDEST = sizeof(In) > sizeof(Out) ? sizeof(In) : sizeof(Out);
    static constexpr int PIECE = PIECE_BYTES / sizeof(In);
    static constexpr int RUN = 16 / WIDEST, RUNS = PLAIN ? PIECE / (WARP * RUN) : 2;
    static constexpr int IN_FLIGHT = PLAIN ? 4 : 8;
    template <class T>
    using Run = Words<T, RUN>;

    using OperandRows::OperandRows;

    template <class T>
    static INLINE Run<T> load(const uint8_t* row, int i) {
        return *reinterpret_cast<const Run<T>*>(reinterpret_cast<const T*>(row) + i);
    }

    INLINE bool are_aligned() const {
        return (uintptr_t(a) | uintptr_t(b)) % sizeof(Run<In>) == 0 &&
               uintptr_t(out) % sizeof(Run<Out>) == 0;
    }

    // A bit for each sample of a run. Each pixel's mask is read once.
    INLINE uint32_t allowed_in_run(const Elementwise& p, int start) const {
        uint32_t bits = 0;
        with_channels(p.mask, [&](auto channels) {
            constexpr int C = decltype(channels)::value;
            const SamplePlace place = place_of(start, C);
            const uint8_t* pixel = mask + place.x * p.mask.column_stride;
#pragma unroll
            for (int i = 0; i < RUN + (RUN % C ? C - 1 : 0); i += C, pixel += p.mask.column_stride)
                if ((i < RUN || i < RUN + place.channel) && *pixel) bits |= ((1 << C) - 1) << i;
            bits >>= place.channel;
        });
        return bits;
    }

    // A lane takes runs of samples, and issues all its loads before it uses any.
    INLINE void operate_on_runs(const Elementwise& p, int begin, int end) const {
        Run<In> first[RUNS] = {}, second[RUNS] = {};
        Run<Out> kept[RUNS] = {};
        uint32_t allowed[RUNS] = {};
        const auto start = [&](int r) { return begin + (r * WARP + lane()) * RUN; };
#pragma unroll
        for (int r = 0; r < RUNS; ++r) {
            if (start(r) >= end) continue;
            first[r] = load<In>(a, start(r));
            if (p.b.data) second[r] = load<In>(b, start(r));
            if (!PLAIN && p.keeps) kept[r] = load<Out>(out, start(r));
        }
        if (!PLAIN && p.mask.data)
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
            if (!PLAIN && p.mask.data)
#pragma unroll
                for (int i = 0; i < RUN; ++i)
                    x[i] = allowed[r] >> i & 1 ? x[i] : unpack_float<Out>(kept[r], i);
            store_words(reinterpret_cast<Out*>(out) + start(r), round_and_pack<Out>(x));
        }
    }

    // For tails and any strides. Neighbouring lanes take neighbouring samples.
    INLINE void operate_on_samples(const Elementwise& p, int begin, int end) const {
#pragma unroll 1
        for (int start = begin + lane(); start < end; start += IN_FLIGHT * WARP) {
            const auto sample = [&](int k) { return lesser(start + k * WARP, end - 1); };
            float x[IN_FLIGHT], y[IN_FLIGHT];
            bool allowed[IN_FLIGHT];
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; ++k)
                x[k] = sample_at<In>(p.a, a, sample(k)), y[k] = p.formula.number, allowed[k] = true;
            if (p.b.data)
#pragma unroll
                for (int k = 0; k < IN_FLIGHT; ++k) y[k] = sample_at<In>(p.b, b, sample(k));
            if (!PLAIN && p.mask.data)
#pragma unroll
                for (int k = 0; k < IN_FLIGHT; ++k) allowed[k] = allows(p, sample(k));
            operate(p, x, y);
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; ++k)
                if (start + k * WARP < end && (allowed[k] || !p.keeps))
                    sample_at<Out>(p.out, out, sample(k)) = to_sample<Out>(allowed[k] ? x[k] : 0);
        }
    }

    // A warp takes a piece of a row.
    INLINE void operate_on_piece(const Elementwise& p, uint32_t piece) const {
        const int begin = piece * PIECE, end = lesser(begin + PIECE, row_samples(p.out));
        const int tail = p.has_packed_rows && are_aligned() ? end & -RUN : begin;
        // First, or the runs would have fewer registers.
        if (UNLIKELY(tail < end)) operate_on_samples(p, tail, end);
#pragma unroll 1
        for (int i = 0; i < PIECE; i += RUNS * WARP * RUN)
            if (begin + i < tail) operate_on_runs(p, begin + i, tail);
    }
};

INLINE uint32_t own_piece() {
    return blockIdx.x * (ELEMENTWISE_THREADS / WARP) + threadIdx.x / WARP;
}

KERNEL(ELEMENTWISE_THREADS, 8) elementwise(const Elementwise p) {
    uint32_t image = own_piece();
    if (image >= p.pieces) return;
    const uint32_t piece = peel(image, p.pieces_in_row), y = peel(image, p.out.height);
    with_operand_types(p, [&](auto in, auto out) {
        Operands<decltype(in), decltype(out), false>(p, image, y).operate_on_piece(p, piece);
    });
}

// The common case is one long row with no mask. It needs fewer registers and less setting up.
KERNEL(ELEMENTWISE_THREADS) plain_elementwise(const Elementwise p) {
    if (own_piece() >= p.pieces) return;
    with_operand_types(p, [&](auto in, auto out) {
        Operands<decltype(in), decltype(out), true>(p, 0, 0).operate_on_piece(p, own_piece());
    });
}

// Two images of one wide type take so little work that more warps beat more loads for each.
KERNEL(ELEMENTWISE_THREADS) plain_pairs(const Elementwise p) {
    if (own_piece() >= p.pieces) return;
    with_type<uint16_t, float>(p.a.type, [&](auto zero) {
        using T = decltype(zero);
        Operands<T, T, true, PAIR_PIECE_BYTES>(p, 0, 0).operate_on_piece(p, own_piece());
    });
}
