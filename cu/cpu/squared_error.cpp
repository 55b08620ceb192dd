#include "squared_error.h"

#include "cpu.h"

namespace {

template <class T> INLINE ErrorSum<T> piece_error(const ErrorPiece<T>& piece) {
    // A piece of bytes fits 32 bits. Floats need several sums, as the compiler may not reorder one.
    using Sum = std::conditional_t<sizeof(T) == 1, uint32_t, ErrorSum<T>>;
    constexpr int LANES = IS_FLOAT<T> ? 16 : 1;
    Sum sums[LANES] = {}, sum = 0;
    int64_t i = 0;  // an int may wrap, which would keep the loop from being vectorised
    for (; i < piece.count / LANES * LANES; i += LANES)
        for (int j = 0; j < LANES; ++j) sums[j] += squared_error(piece.a[i + j], piece.b[i + j]);
    for (; i < piece.count; ++i) sum += squared_error(piece.a[i], piece.b[i]);
    for (Sum lane : sums) sum += lane;
    return sum;
}

template <class T> VECTORISED void sum_part(const TotalError& p, int64_t part) {
    ErrorSum<T> sum = 0;
    for (int64_t i = part * p.pieces / p.parts.each; i < (part + 1) * p.pieces / p.parts.each; ++i)
        sum += piece_error(error_piece<T>(p, i));
    reinterpret_cast<ErrorSum<T>*>(p.sums)[part] = sum;
}

}  // namespace

STAGE total_error(const TotalError& p) {
    const int grain = 128 >> p.parts.team_bits;  // a smaller team has a smaller part
    with_measured_type(p.a.type, [&](auto zero) {
        parallel_ranges(p.parts.wholes * p.parts.each, grain, [&](int64_t part, int64_t end) {
            for (; part < end; ++part) sum_part<decltype(zero)>(p, part);
        });
    });
}
