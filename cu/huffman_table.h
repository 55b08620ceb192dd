// Huffman tables: as a file gives them (T.81 Annex C), and arranged for decoding.
#pragma once

#include "bit_reader.h"

// Codes count upwards, and double as they lengthen. There are at most 256.
struct HuffmanSpec {
    uint8_t counts[16];    // of the codes of each length
    uint8_t symbols[256];  // in the order of their codes
};

constexpr int TABLE_SLOTS = 8;  // DC 0 to 3, then AC 0 to 3
constexpr int FIRST_AC_SLOT = 4;
constexpr int END_OF_BLOCK = 0;
constexpr int SIXTEEN_ZEROS = 240;

// Calls visit(n, length, code) for every `step`th code from the nth on. False if the codes do not
// fit in their lengths.
template <class Visit>
INLINE bool for_each_code(const HuffmanSpec& spec, int n, int step, const Visit& visit) {
    for (int length = 1, first = 0, before = 0; length <= 16; ++length) {
        const int count = spec.counts[length - 1];
        if (first + count > 1 << length) return false;
        for (; n < before + count; n += step) visit(n, length, first + n - before);
        before += count, first = (first + count) * 2;
    }
    return true;
}

enum TableKind { DC_TABLE, AC_TABLE, PROGRESSIVE_AC_TABLE };

// What a code means. `size` bits of a value follow it.
struct Symbol {
    static constexpr int END = 63;  // as an advance, it takes any AC index past the block's end
    uint32_t packed;

    // In a progressive scan, an end of block is followed by a count of further empty blocks.
    static INLINE Symbol of(int byte, int code_length, TableKind kind) {
        const int run = byte >> 4;
        const bool end = kind != DC_TABLE && !(byte & 15) && byte != SIXTEEN_ZEROS;
        const int size = end && kind == PROGRESSIVE_AC_TABLE ? run : byte & 15;
        return {uint32_t((code_length + size) | size << 6 | (end ? END : run + 1) << 10)};
    }

    INLINE int length() const { return packed & 63; }  // of the code and the value
    INLINE int size() const { return packed >> 6 & 15; }
    INLINE int advance() const { return packed >> 10; }  // through the zig-zag order

    // Values with a leading zero are the negative ones (F.2.2.1).
    INLINE int value(uint32_t bits) const {
        const int most = (1 << size()) - 1, low = bits & most;
        return 2 * low > most ? low : low - most;
    }
};

// One look-up gives nearly any symbol. The next 10 bits are the index, but long codes crowd at the
// top of the code space, so after seven ones the next 16 bits are.
constexpr int CROWDED_START = 65024;
constexpr int LOOKUP_SIZE = 1528;

INLINE int lookup_index(int window) {
    const int usual = window >> 6, crowded = window - (CROWDED_START - (CROWDED_START >> 6));
#ifdef __CUDACC__
    return greater(usual, crowded);
#else
    // A CPU guesses this branch, which shortens the wait between one symbol and the next.
    return __builtin_expect_with_probability(window < CROWDED_START, 1, 0.999) ? usual : crowded;
#endif
}

struct DecodeTable {
    uint16_t symbols[LOOKUP_SIZE];  // zero before `enter`, and where `search` must tell
    const HuffmanSpec* spec;
    TableKind kind;

    // Enters every `step`th code from the nth on. False if the table is impossible.
    INLINE bool enter(int n, int step) {
        bool valid = true;
        const bool fits = for_each_code(*spec, n, step, [&](int rank, int length, int code) {
            const int byte = spec->symbols[rank], span = 1 << (16 - length), window = code * span;
            valid &= kind != DC_TABLE || byte <= 15;
            if (length > 10 && window < CROWDED_START) return;
            const uint16_t symbol = Symbol::of(byte, length, kind).packed;
            const int last = lookup_index(window + span - 1);
            for (int i = lookup_index(window); i <= last; ++i) symbols[i] = symbol;
        });
        return fits && valid;
    }

    // The length of the code for no DC difference, or for an end of block, if it is a common one.
    INLINE int zero_length() const {
        for (int length = 1, n = 0; length <= 8; ++length)
            for (const int end = n + spec->counts[length - 1]; n < end; ++n)
                if (!spec->symbols[n]) return length;
        return 0;
    }

    INLINE Symbol search(int window) const {
        for (int length = 1, first = 0, n = 0; length <= 16; ++length) {
            const unsigned count = spec->counts[length - 1],
                           rank = (window >> (16 - length)) - first;
            if (rank < count) return Symbol::of(spec->symbols[n + rank], length, kind);
            n += count, first = (first + count) * 2;
        }
        return {0};
    }

    // Bits that are no code set `invalid`, and pass for a short end of block.
    INLINE Symbol look_up(const BitReader& bits, bool& invalid) const {
        const int window = bits.peek16();
        Symbol symbol{symbols[lookup_index(window)]};
        if (UNLIKELY(!symbol.packed)) {
            symbol = search(window);
            if (!symbol.packed) invalid = true, symbol = Symbol::of(END_OF_BLOCK, 1, AC_TABLE);
        }
        return symbol;
    }
};
