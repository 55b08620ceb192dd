#include "gpu.cuh"
#include "squared_error.h"

template <class T> INLINE ErrorSum<T> vector_error(const uint4& a, const uint4& b) {
    using Lane = std::conditional_t<sizeof(T) == 1, uint32_t, T>;  // bytes go four at a time
    constexpr int LANES = 16 / sizeof(Lane);
    Lane x[LANES], y[LANES];
    memcpy(x, &a, 16), memcpy(y, &b, 16);
    std::conditional_t<sizeof(T) == 1, uint32_t, ErrorSum<T>> sum = 0;
#pragma unroll
    for (int i = 0; i < LANES; ++i) {
        if constexpr (sizeof(T) == 1) {
            const uint32_t differences = __vabsdiffu4(x[i], y[i]);
            sum = __dp4a(differences, differences, sum);
        } else {
            sum += squared_error(x[i], y[i]);
        }
    }
    return sum;
}

// This lane's share of a piece. All its loads are issued before any is used.
template <class T> INLINE ErrorSum<T> piece_error(const ErrorPiece<T>& piece) {
    constexpr int LOADS = ERROR_PIECE_BYTES / 16 / WARP, IN_VECTOR = 16 / sizeof(T);
    const bool aligned = (uintptr_t(piece.a) | uintptr_t(piece.b)) % 16 == 0;
    const int vectors = aligned ? piece.count / IN_VECTOR : 0;
    uint4 a[LOADS] = {}, b[LOADS] = {};
#pragma unroll
    for (int i = 0; i < LOADS; ++i) {
        if (i * WARP + lane() >= vectors) continue;
        a[i] = __ldg(reinterpret_cast<const uint4*>(piece.a) + i * WARP + lane());
        b[i] = __ldg(reinterpret_cast<const uint4*>(piece.b) + i * WARP + lane());
    }
    ErrorSum<T> sum = 0;
#pragma unroll
    for (int i = 0; i < LOADS; ++i) sum += vector_error<T>(a[i], b[i]);
#pragma unroll 8
    for (int i = vectors * IN_VECTOR + lane(); i < piece.count; i += WARP)
        sum += squared_error(piece.a[i], piece.b[i]);
    return sum;
}

// A warp for each piece, and a thread block for each part.
KERNEL(TOTAL_ERROR_THREADS) total_error(const TotalError p) {
    with_measured_type(p.a.type, [&](auto zero) {
        using T = decltype(zero);
        constexpr int WARPS = TOTAL_ERROR_THREADS / WARP;
        ErrorSum<T> sum = 0;
        const uint32_t first = blockIdx.x * WARPS + threadIdx.x / WARP;
        for (uint32_t i = first; i < p.pieces; i += p.parts * WARPS)
            sum += piece_error(error_piece<T>(p, i));
        sum = block_sum<TOTAL_ERROR_THREADS>(sum);
        if (threadIdx.x == 0) reinterpret_cast<ErrorSum<T>*>(p.sums)[blockIdx.x] = sum;
    });
}

// A thread for each column of a cell, so that a warp reads along a row.
KERNEL(CELL_ERROR_THREADS) cell_errors(const CellErrors p) {
    uint32_t n = blockIdx.x;
    const int64_t strip = peel(n, ceil_div(p.a.width, CELL_ERROR_THREADS));
    const int64_t x = strip * CELL_ERROR_THREADS + threadIdx.x, row = peel(n, p.cell_rows);
    with_measured_type(p.a.type, [&](auto zero) {
        for (int plane = 0; plane < p.planes; ++plane) {
            CellError<decltype(zero)> total = {};
            if (x < p.a.width) add_column(p, n, row * p.cell_height, x, plane, total);
            for (int step = p.cell_width / 2; step; step /= 2) {
                total.sum += __shfl_xor_sync(ALL_LANES, total.sum, step);
                total.count += __shfl_xor_sync(ALL_LANES, total.count, step);
            }
            if (x < p.a.width && lane() % p.cell_width == 0)
                store_cell(p, n, row, x >> lowest_bit(p.cell_width), plane, total);
        }
    });
}
