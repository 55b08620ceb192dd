// Huffman tables: as a file gives them (T.81 Annex C), and arranged for decoding.
#pragma once

#include "bit_reader.h"

// Codes count upwards, and double as they lengthen. There are at most 256.
struct HuffmanSpec {
    uint8_t counts[16];    // of the codes of each length
    uint8_t symbols[256];  // in the order of their codes
};

// Where a file has a HuffmanSpec, without its padding.
struct TablePlace {
    int32_t offset;
    int32_t size;  // 0 if the file relies on the standard table
};

constexpr int TABLE_SLOTS = 8;  // DC 0 to 3, then AC 0 to 3
constexpr int FIRST_AC_SLOT = 4;
constexpr int END_OF_BLOCK = 0;
constexpr int SIXTEEN_ZEROS = 240;

// Calls visit(length, code, n, count) for the `count` codes of each length. The first of them is
// `code`, and is the table's nth. False if the codes do not fit in their lengths.
template <class Visit>
INLINE bool for_each_length(const HuffmanSpec& spec, const Visit& visit) {
#pragma unroll 1
    for (int length = 1, code = 0, n = 0; length <= 16; ++length) {
        const int count = spec.counts[length - 1];
        if (code + count > 1 << length) return false;
        visit(length, code, n, count);
        n += count, code = (code + count) * 2;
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

    INLINE int run_of_blocks(uint32_t bits) const {
        return 1 << size() | (bits & ((1 << size()) - 1));
    }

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

INLINE int window_at(int index) {
    return index < CROWDED_START >> 6 ? index << 6 : index - (CROWDED_START >> 6) + CROWDED_START;
}

struct DecodeTable {
    uint16_t symbols[LOOKUP_SIZE];  // zero where `search` must tell
    HuffmanSpec spec;
    TableKind kind;
    int zero_length;  // of the code for no DC difference, or for an end of block

    // Fills every `step`th entry from the `first` on. False if the table is impossible.
    INLINE bool fill(int first, int step) {
        bool valid = true;
        int filled = 0;
        const bool fits = for_each_length(spec, [&](int length, int code, int n, int count) {
            const int shift = 16 - length, end = lookup_index(((code + count) << shift) - 1) + 1;
            for (int i = filled + first; count && i < end; i += step) {
                const int window = window_at(i), rank = (window >> shift) - code;
                const bool whole = length <= 10 || window >= CROWDED_START;
                symbols[i] = whole ? Symbol::of(spec.symbols[n + rank], length, kind).packed : 0;
            }
            if (count) filled = end;
            for (int i = first; i < count; i += step) {
                valid &= kind != DC_TABLE || spec.symbols[n + i] <= 15;
                if (!spec.symbols[n + i] && is_first_zero(n + i)) zero_length = length;
            }
        });
        for (int i = filled + first; i < LOOKUP_SIZE; i += step) symbols[i] = 0;
        return fits && valid;
    }

    INLINE bool is_first_zero(int n) const {
        while (n--)
            if (!spec.symbols[n]) return false;
        return true;
    }

    INLINE Symbol search(int window) const {
        Symbol symbol{0};
        for_each_length(spec, [&](int length, int code, int n, unsigned count) {
            const unsigned rank = (window >> (16 - length)) - code;
            if (rank < count) symbol = Symbol::of(spec.symbols[n + rank], length, kind);
        });
        return symbol;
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
