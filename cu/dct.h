// The codec's 8x8 DCT, in the integers that libjpeg-turbo's accurate transform uses.
//
//   forward   X = Mᵀ · P · M        inverse   P = M · X · Mᵀ
//
// M[n][k] is about 8192 √2 cos((2n + 1) k π / 16), or 8192 for k = 0: sample n of frequency k. Each
// product with M is one pass over eight values, and rounds once. T is an int on the GPU and a
// vector of eight on the CPU.
#pragma once

#include "common.h"

// Row 7 - n is row n with its odd columns negated, so four rows say it all.
UNIFORM_TABLE int32_t DCT_MATRIX[4][8] = {
    {8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
    {8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
    {8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
    {8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363},
};

// A scaled decode goes from eight frequencies to four samples, or two.
UNIFORM_TABLE int32_t IDCT_MATRIX_4[2][8] = {
    {16384, 20995, 15137, 7373, 0, -4926, -6270, -4176},
    {16384, 8697, -15137, -17799, 0, 11893, 6270, -1730},
};
UNIFORM_TABLE int32_t IDCT_MATRIX_2[1][8] = {{32768, 29692, 0, -10426, 0, 6967, 0, -5906}};

// M carries 13 fraction bits. The first pass keeps two of them, which 32 bits have room for. The
// forward transform ends 8 times too large, for the quantiser to round; the inverse divides by 8.
constexpr int FIRST_PASS_SHIFT = 11;
constexpr int FORWARD_SECOND_SHIFT = 15;
constexpr int INVERSE_SECOND_SHIFT = 18;

// x = Mᵀ · x. Even frequencies see only sums of mirrored samples, and odd ones only differences;
// the even half splits once more in the same way.
template <class T, class Matrix> INLINE void forward_product(const Matrix& m, T (&x)[8]) {
    T sum[4], difference[4];
#pragma unroll
    for (int n = 0; n < 4; ++n) sum[n] = x[n] + x[7 - n], difference[n] = x[n] - x[7 - n];
    const T outer = sum[0] + sum[3], inner = sum[1] + sum[2];
    x[0] = (outer + inner) * m[0][0];
    x[4] = (outer - inner) * m[0][4];
#pragma unroll
    for (int k = 2; k < 8; k += 4) x[k] = (sum[0] - sum[3]) * m[0][k] + (sum[1] - sum[2]) * m[1][k];
#pragma unroll
    for (int k = 1; k < 8; k += 2)
        x[k] = difference[0] * m[0][k] + difference[1] * m[1][k] + difference[2] * m[2][k] +
               difference[3] * m[3][k];
}

// x = M · x, by the same symmetries.
template <class T, class Matrix> INLINE void inverse_product(const Matrix& m, T (&x)[8]) {
    T even[4], odd[4];
#pragma unroll
    for (int n = 0; n < 2; ++n) {
        const T level = (n ? x[0] - x[4] : x[0] + x[4]) * m[0][0];
        const T wave = x[2] * m[n][2] + x[6] * m[n][6];
        even[n] = level + wave, even[3 - n] = level - wave;
    }
#pragma unroll
    for (int n = 0; n < 4; ++n)
        odd[n] = x[1] * m[n][1] + x[3] * m[n][3] + x[5] * m[n][5] + x[7] * m[n][7];
#pragma unroll
    for (int n = 0; n < 4; ++n) x[n] = even[n] + odd[n], x[7 - n] = even[n] - odd[n];
}

// Eight frequencies to the first SIZE values of x.
template <int SIZE, class T, class Matrix> INLINE void reduced_product(const Matrix& m, T (&x)[8]) {
    T out[SIZE];
#pragma unroll
    for (int n = 0; n < SIZE / 2; ++n) {
        const T even = x[0] * m[n][0] + x[2] * m[n][2] + x[6] * m[n][6];
        const T odd = x[1] * m[n][1] + x[3] * m[n][3] + x[5] * m[n][5] + x[7] * m[n][7];
        out[n] = even + odd, out[SIZE - 1 - n] = even - odd;
    }
#pragma unroll
    for (int n = 0; n < SIZE; ++n) x[n] = out[n];
}

// The forward transform passes over rows first, then columns.
template <class T> INLINE void forward_pass(T (&x)[8], int shift) {
    forward_product(DCT_MATRIX, x);
#pragma unroll
    for (int k = 0; k < 8; ++k) x[k] = descale(x[k], shift);
}

// The inverse passes over columns first, then rows, and leaves `size` samples: 8, 4, 2 or 1.
template <class T> INLINE void inverse_pass(T (&x)[8], int shift, int size = 8) {
    if (size == 8) inverse_product(DCT_MATRIX, x);
    else if (size == 4) reduced_product<4>(IDCT_MATRIX_4, x), shift += 1;
    else if (size == 2) reduced_product<2>(IDCT_MATRIX_2, x), shift += 2;
    else x[0] = x[0] * DCT_MATRIX[0][0];
#pragma unroll
    for (int n = 0; n < 8; ++n) x[n] = descale(x[n], shift);
}
