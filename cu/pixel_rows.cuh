// Moves pixels between registers and pictures of any layout, by whole words where they are packed.
#pragma once

#include "colour_space.h"
#include "gpu.cuh"

constexpr int SPAN = 8;  // pixels to a thread

INLINE uint32_t pack_word(int a, int b, int c, int d) {
    return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
}

INLINE int byte_of(const uint32_t* words, int i) {
    return __byte_perm(words[i / 4], 0, 0x4440 + i % 4);
}

INLINE uint2 pack_bytes(const int (&x)[8]) {
    return {pack_word(x[0], x[1], x[2], x[3]), pack_word(x[4], x[5], x[6], x[7])};
}

INLINE void unpack_bytes(uint2 packed, int (&x)[8]) {
    const uint32_t words[] = {packed.x, packed.y};
#pragma unroll
    for (int i = 0; i < 8; ++i) x[i] = byte_of(words, i);
}

// Reads 4 * COUNT bytes at any address, touching only the aligned words that hold them.
template <int COUNT>
INLINE void load_words(const uint8_t* from, uint32_t (&words)[COUNT]) {
    const int skew = uintptr_t(from) % 4;
    const uint32_t* const aligned = reinterpret_cast<const uint32_t*>(from - skew);
    uint32_t raw[COUNT + 1];
#pragma unroll
    for (int i = 0; i <= COUNT; ++i) raw[i] = i < COUNT || skew ? __ldg(aligned + i) : 0;
#pragma unroll
    for (int i = 0; i < COUNT; ++i) words[i] = __funnelshift_r(raw[i], raw[i + 1], 8 * skew);
}

struct Span {
    int channels[4][SPAN];

    INLINE void convert(int from, int to) {
#pragma unroll
        for (int i = 0; i < SPAN; ++i)
            ::convert(from, to, channels[0][i], channels[1][i], channels[2][i], channels[3][i]);
    }

    // Pixels x to x + 7 of a row, with its last one repeated past the edge.
    INLINE void load(const uint8_t* row, int x, int width, int count, int64_t column_stride,
                     int64_t channel_stride) {
        const bool inside = x + SPAN <= width;
        if (inside && count == 3 && column_stride == 3 && channel_stride == 1) {
            uint32_t words[3 * SPAN / 4];
            load_words(row + 3 * x, words);
#pragma unroll
            for (int i = 0; i < 3 * SPAN; ++i) channels[i % 3][i / 3] = byte_of(words, i);
            return;
        }
#pragma unroll
        for (int c = 0; c < 4; ++c, row += channel_stride) {
            if (c >= count) break;
            if (inside && column_stride == 1) {
                uint32_t words[SPAN / 4];
                load_words(row + x, words);
                unpack_bytes({words[0], words[1]}, channels[c]);
                continue;
            }
            uint64_t bytes = 0;
#pragma unroll 2
            for (int i = SPAN - 1; i >= 0; --i)
                bytes = bytes << 8 | __ldg(row + lesser(x + i, width - 1) * column_stride);
            unpack_bytes({uint32_t(bytes), uint32_t(bytes >> 32)}, channels[c]);
        }
    }
};

// A warp's spans on their way out, so that neighbouring threads store neighbouring words.
struct __align__(8) RowStage {
    uint32_t words[3 * WARP * SPAN / 4 + 1];

    INLINE void flush(uint8_t* to, int size) {
        __syncwarp();
        const uint8_t* const bytes = reinterpret_cast<const uint8_t*>(words);
        const int head = lesser(int(-uintptr_t(to) % 4), size), whole = (size - head) / 4;
        for (int i = lane(); i < whole; i += WARP)
            reinterpret_cast<uint32_t*>(to + head)[i] =
                __funnelshift_r(words[i], words[i + 1], 8 * head);
        const int odd = lane() < head ? lane() : lane() + 4 * whole;
        if (odd < size) to[odd] = bytes[odd];
        __syncwarp();
    }

    // Writes the first `width` of the warp's pixels.
    INLINE void store(const Span& span, int count, int width, uint8_t* to, int64_t column_stride,
                      int64_t channel_stride) {
        if (count == 3 && column_stride == 3 && channel_stride == 1) {
            const auto byte = [&](int i) { return span.channels[i % 3][i / 3]; };
#pragma unroll
            for (int i = 0; i < 3 * SPAN; i += 4)
                words[6 * lane() + i / 4] =
                    pack_word(byte(i), byte(i + 1), byte(i + 2), byte(i + 3));
            return flush(to, 3 * width);
        }
#pragma unroll
        for (int c = 0; c < 4; ++c, to += channel_stride) {
            if (c >= count) break;
            if (column_stride == 1) {
                reinterpret_cast<uint2*>(words)[lane()] = pack_bytes(span.channels[c]);
                flush(to, width);
                continue;
            }
            const uint2 packed = pack_bytes(span.channels[c]);
            uint64_t bytes = uint64_t(packed.y) << 32 | packed.x;
#pragma unroll 1
            for (int x = lane() * SPAN; x < lesser((lane() + 1) * SPAN, width); ++x, bytes >>= 8)
                to[x * column_stride] = bytes;
        }
    }
};
