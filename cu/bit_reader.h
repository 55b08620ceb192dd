// Reads an unstuffed stream, most significant bit first.
#pragma once

#include "common.h"

// Buffers are this much longer than their streams: room for a progressive block, whose decoder
// looks for the end only between blocks.
constexpr int STREAM_PADDING = 288;

#ifdef __CUDACC__

using BitCount = int;

// Three aligned words: the last is loaded long before it is needed.
class BitReader {
    const uint32_t* words;
    uint32_t high, low, ahead;
    int origin, at;

    INLINE uint32_t word(int i) const { return __ldg(words + i + unsigned(at) / 32); }

  public:
    INLINE BitReader(const uint8_t* data, int start) : origin(uintptr_t(data) % 4 * 8) {
        at = origin + start;
        words = reinterpret_cast<const uint32_t*>(data - origin / 8);
        high = swap_bytes(word(0)), low = swap_bytes(word(1)), ahead = word(2);
    }

    INLINE BitCount position() const { return at - origin; }
    INLINE int peek16() const { return __funnelshift_l(low, high, at) >> 16; }

    // Up to 31 bits.
    INLINE uint32_t take(int count) {
        const uint32_t bits = __funnelshift_l(__funnelshift_l(low, high, at), 0, count);
        const int before = at;
        at += count;
        if ((at ^ before) & 32) high = low, low = swap_bytes(ahead), ahead = word(2);
        return bits;
    }
};

#else

using BitCount = int64_t;

// The load in `take` does not depend on `count`, so it overlaps the look-up that gives `count`.
class BitReader {
    const uint8_t* data;
    int64_t at;
    uint64_t window;

    INLINE uint64_t load() const {
        uint64_t word;
        memcpy(&word, data + (at >> 3), sizeof word);
        return __builtin_bswap64(word) << (at & 7);
    }

  public:
    INLINE BitReader(const uint8_t* data, int start) : data(data), at(start), window(load()) {}

    INLINE BitCount position() const { return at; }
    INLINE int peek16() const { return window >> 48; }

    // Up to 32 bits.
    INLINE uint32_t take(int count) {
        const uint64_t fresh = load();
        window = fresh << count;
        at += count;
        return fresh >> 1 >> (63 - count);
    }
};

#endif
