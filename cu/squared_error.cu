#include "skewed_words.cuh"
#include "squared_error.h"
#include "error_teams.cuh"

using Vector = Samples<uint32_t, 4>;

template <class T>
INLINE ErrorSum<T> vector_error(const Vector& a, const Vector& b) {
    using Lane = std::conditional_t<sizeof(T) == 1, uint32_t, T>;  // bytes go four at a time
    constexpr int LANES = 16 / sizeof(Lane);
    Lane x[LANES], y[LANES];
    memcpy(x, &a, 16), memcpy(y, &b, 16);
    std::conditional_t<sizeof(T) == 1, uint32_t, ErrorSum<T>> sum = 0;
#pragma unroll
    for (int i = 0; i < LANES; ++i) {
        if constexpr (sizeof(T) == 1) sum = add_four_errors(sum, x[i], y[i]);
        else sum += squared_error(x[i], y[i]);
    }
    return sum;
}

// This lane's share of a piece. All its loads are issued before any is used.
template <class T>
INLINE ErrorSum<T> piece_error(const ErrorPiece<T>& piece) {
    constexpr int LOADS = ERROR_PIECE_BYTES / 16 / WARP, IN_VECTOR = 16 / sizeof(T);
    const int vectors = piece.count / IN_VECTOR;
    Vector a[LOADS], b[LOADS];
    with_run_loader<T, IN_VECTOR>(uintptr_t(piece.a) | uintptr_t(piece.b), [&](auto load) {
#pragma unroll
        for (int i = 0; i < LOADS; ++i) {
            const int own = i * WARP + lane();
            a[i] = load(piece.a + own * IN_VECTOR, own < vectors);
            b[i] = load(piece.b + own * IN_VECTOR, own < vectors);
        }
    });
    ErrorSum<T> sum = 0;
#pragma unroll
    for (int i = 0; i < LOADS; ++i) sum += vector_error<T>(a[i], b[i]);
#pragma unroll 1
    for (int i = vectors * IN_VECTOR + lane(); i < piece.count; i += WARP)
        sum += squared_error(piece.a[i], piece.b[i]);
    return sum;
}

// A warp for each piece, and a team for each part.
KERNEL(TOTAL_ERROR_THREADS, 4) total_error(const TotalError p) {
    with_measured_type(p.a.type, [&](auto zero) {
        using T = decltype(zero);
        const Team<TOTAL_ERROR_THREADS> team(p.parts);
        ErrorSum<T> sum = 0;
        if (!team.is_spare())
            for (uint32_t i = team.first; i < p.pieces; i += team.step)
                sum += piece_error(error_piece<T>(p, team.whole * p.pieces + i));
        team.store_sum(reinterpret_cast<ErrorSum<T>*>(p.sums), sum);
    });
}
