// Streams a tile's rows through a ring in shared memory, half of which fills while the other is
// read. Reading single samples there costs no more than unpacking words, at any alignment.
#pragma once

#include "abreast.h"
#include "async_copy.cuh"
#include "gpu.cuh"
#include "row_stream.h"
#include "samples.h"

// It holds 16 / sizeof(T) rows, so their skew from a 16-byte word repeats on each lap.
template <int THREADS, int SLOTS = STREAM_SLOTS>
struct alignas(16) Ring {
    static constexpr int SAMPLES = THREADS * SLOTS;  // in the longest row

    uint8_t bytes[16 * (SAMPLES + 32)];
};

// Where a line of sums keeps entry i. A gap after every 32 spreads windows over the banks.
INLINE constexpr uint32_t banked(uint32_t i) { return i + i / WARP; }

// Calls visit(cell), which tells its value by its type. It is from LEAST to STREAM_SLOTS.
template <int LEAST, class Visit>
INLINE void with_held_cell(int cell, const Visit& visit) {
    if constexpr (LEAST < STREAM_SLOTS)
        if (cell > LEAST) return with_held_cell<LEAST + 1>(cell, visit);
    visit(std::integral_constant<int, LEAST>());
}

// It copies all the bytes that a row of the region spans, so pixels may have gaps or be reversed.
template <class T, int THREADS, int SLOTS = STREAM_SLOTS>
struct RowStream {
    static constexpr uint32_t ROWS = 16 / sizeof(T), HALF = ROWS / 2;
    static constexpr int LONGEST = THREADS * SLOTS * sizeof(T) + 16;  // bytes, with any skew
    static constexpr int LANES = HALF % (THREADS / WARP) ? THREADS / HALF : WARP;  // that copy a row

    Ring<THREADS, SLOTS>& ring;
    Abreast abreast;
    CopyShare share;
    uintptr_t corner;  // the lowest address in the first row
    int64_t image_stride, row_stride;
    int column_stride, channel_stride;
    int before;  // how far `corner` is before the first sample
    int bytes, width, height;
    uint32_t pitch;  // gives each row in the ring the skew that it has in the source

    INLINE RowStream(const Tensor& source, uint32_t image, const Region& region,
                     Ring<THREADS, SLOTS>& ring, const Abreast& abreast = alone())
        : ring(ring),
          abreast(abreast),
          share(abreast, threadIdx.x % LANES, LANES),
          image_stride(source.image_stride),
          row_stride(source.row_stride),
          column_stride(source.column_stride),
          channel_stride(source.channel_stride),
          width(region.width),
          height(region.height),
          pitch(LONGEST + uint32_t(row_stride) % 16) {
        const int across = (width - 1) * column_stride;
        const int within = (source.channels - 1) * channel_stride;
        before = greater(-across, 0) + greater(-within, 0);
        bytes = abs(across) + abs(within) + sizeof(T);
        corner = uintptr_t(element<uint8_t>(source, image, region.top, region.left, 0)) - before;
        start_loading(0);
    }

    // One image, which has all of each row of the ring.
    static INLINE Abreast alone() { return {1, LONGEST}; }

    // Where a sample is, in each row that `for_each_half` gives. The region's last pixel repeats.
    INLINE int offset_of(SamplePlace place, int image = 0) const {
        return lesser<int>(place.x, width - 1) * column_stride + place.channel * channel_stride +
               image * abreast.pitch + before + uint32_t(corner) % 16;
    }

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
        const uintptr_t source = corner + share.image * image_stride + share.first;
        const uint32_t place = uint32_t(corner) % 16 + share.image * abreast.pitch + share.first;
#pragma unroll
        for (int first = 0; first < HALF; first += THREADS / LANES) {
            const uint32_t y = top + first + threadIdx.x / LANES;
            const uintptr_t from = source + y * row_stride;
            const uint32_t to = place + y % ROWS * pitch;
            const bool exists = y < height && !share.is_idle;
            const int wanted = exists ? int(to % 16) + bytes - share.first : 0;
#pragma unroll
            for (int i = 0; i < abreast.pitch; i += share.step)
                start_copying_word(ring.bytes + to / 16 * 16 + i, from / 16 * 16 + i, i < wanted);
        }
    }
};

// Takes a RowStream's place, and reads rows where they are, for pixels that lie too far apart to
// stream.
template <class T, int THREADS>
struct InPlace {
    const Tensor& source;
    const uint8_t* corner;
    int width, height;
    int64_t pitch;

    INLINE InPlace(const Tensor& source, uint32_t image, const Region& region, Ring<THREADS>&)
        : source(source),
          corner(element<uint8_t>(source, image, region.top, region.left, 0)),
          width(region.width),
          height(region.height),
          pitch(source.row_stride) {}

    INLINE int64_t offset_of(SamplePlace place) const {
        return ::offset_of(source, {lesser<uint32_t>(place.x, width - 1), place.channel});
    }

    template <class Visit>
    INLINE void for_each_half(const Visit& visit) const {
        visit(0, height, corner);
    }
};
