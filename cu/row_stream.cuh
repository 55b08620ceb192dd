// Streams a tile's rows through a ring in shared memory, half of which fills while the other is
// read. Reading single samples there costs no more than unpacking words, at any alignment.
#pragma once

#include "async_copy.cuh"
#include "gpu.cuh"
#include "row_stream.h"
#include "samples.h"

constexpr int STREAM_SAMPLES = STREAM_THREADS * STREAM_SLOTS;  // the longest row

// It holds 16 / sizeof(T) rows, so their skew from a 16-byte word repeats on each lap.
struct alignas(16) Ring {
    uint8_t bytes[16 * (STREAM_SAMPLES + 32)];
};

// Calls visit(cell), which tells its value by its type. It is from LEAST to STREAM_MOST_HELD.
template <int LEAST, class Visit>
INLINE void with_held_cell(int cell, const Visit& visit) {
    if constexpr (LEAST < STREAM_MOST_HELD)
        if (cell > LEAST) return with_held_cell<LEAST + 1>(cell, visit);
    visit(std::integral_constant<int, LEAST>());
}

// The source's rows must be packed.
template <class T>
struct RowStream {
    static constexpr uint32_t ROWS = 16 / sizeof(T), HALF = ROWS / 2;
    static constexpr int LONGEST = STREAM_SAMPLES * sizeof(T) + 16;  // in bytes, with any skew

    Ring& ring;
    uintptr_t corner;
    int64_t row_stride;
    int bytes, height;
    uint32_t pitch;  // gives each row in the ring the skew that it has in the source

    INLINE RowStream(const Tensor& source, uint32_t image, const Region& region, Ring& ring)
        : ring(ring),
          corner(uintptr_t(element<uint8_t>(source, image, region.top, region.left, 0))),
          row_stride(source.row_stride),
          bytes(region.width * int(source.column_stride)),
          height(region.height),
          pitch(LONGEST + uint32_t(row_stride) % 16) {
        start_loading(0);
    }

    // Where sample i of the region is, in each row that `for_each_half` gives.
    INLINE int offset_of(int i) const { return i * sizeof(T) + uint32_t(corner) % 16; }

    // Calls visit(top, bottom, first row) for a few rows at a time, which are `pitch` apart.
    template <class Visit>
    INLINE void for_each_half(const Visit& visit) const {
#pragma unroll 1
        for (uint32_t top = 0; top < height; top += HALF) {
            finish_copying();
            __syncthreads();
            start_loading(top + HALF);
            visit(top, lesser<int>(top + HALF, height), ring.bytes + top % ROWS * pitch);
        }
    }

    INLINE void start_loading(uint32_t top) const {
        constexpr int LANES = STREAM_THREADS / HALF > WARP ? STREAM_THREADS / HALF : WARP;  // a row
        const uint32_t own = threadIdx.x % LANES * 16;
#pragma unroll
        for (int first = 0; first < HALF; first += STREAM_THREADS / LANES) {
            const uint32_t y = top + first + threadIdx.x / LANES;
            const uintptr_t from = corner + own + y * row_stride;
            const uint32_t to = offset_of(0) + own + y % ROWS * pitch;
            const int wanted = y < height ? int(to % 16) + bytes - own : 0;
#pragma unroll
            for (int i = 0; i < LONGEST; i += 16 * LANES)
                start_copying_word(ring.bytes + to / 16 * 16 + i, from / 16 * 16 + i, i < wanted);
        }
    }
};
