// Eight threads to a block of the codec's DCT, each with a row or a column in its registers.
#pragma once

#include "gpu.cuh"

template <int THREADS>
struct __align__(16) BlockTile {
    // The padding, and swapping the halves of the lower rows, keep a warp's threads in
    // different banks both ways.
    int values[THREADS / 8][72];

    // Trades this thread's row for its column. The whole warp calls this.
    INLINE void transpose(int (&x)[8]) {
        int* const block = values[threadIdx.x / 8];
        const int own = threadIdx.x % 8;
        __syncwarp();
        *reinterpret_cast<int4*>(block + 8 * own + (own & 4)) = int4{x[0], x[1], x[2], x[3]};
        *reinterpret_cast<int4*>(block + 8 * own + (~own & 4)) = int4{x[4], x[5], x[6], x[7]};
        __syncwarp();
#pragma unroll
        for (int row = 0; row < 8; ++row) x[row] = block[8 * row + (own ^ (row & 4))];
    }
};

INLINE void unpack_row(uint4 packed, int (&x)[8]) {
    const uint32_t words[] = {packed.x, packed.y, packed.z, packed.w};
#pragma unroll
    for (int i = 0; i < 8; ++i) x[i] = int16_t(words[i / 2] >> i % 2 * 16);
}

INLINE uint4 pack_row(const int (&x)[8]) {
    return {__byte_perm(x[0], x[1], 0x5410), __byte_perm(x[2], x[3], 0x5410),
            __byte_perm(x[4], x[5], 0x5410), __byte_perm(x[6], x[7], 0x5410)};
}
