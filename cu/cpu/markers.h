// Finds markers and Huffman tables in a file, and drops the zeros stuffed after FF (T.81 B.1.1.5).
#pragma once

#include <numeric>

#include "frame.h"
#include "huffman_table.h"

constexpr int FIRST_FRAME_MARKER = 192, HUFFMAN_TABLES = 196;
constexpr int START_OF_IMAGE = 216, END_OF_IMAGE = 217;

// The next FF that something other than fill follows; `end` if there is none.
inline const uint8_t* next_prefix(const uint8_t* at, const uint8_t* end) {
    at = static_cast<const uint8_t*>(memchr(at, MARKER_PREFIX, end - at));
    while (at && at + 1 < end && at[1] == MARKER_PREFIX) ++at;
    return at && at + 1 < end ? at : end;
}

inline bool is_restart(int marker) { return marker / 8 == FIRST_RESTART_MARKER / 8; }

// The next marker that is not a restart. Codes below the frame markers are stuffing, reserved, or
// damage.
inline const uint8_t* next_marker(const uint8_t* at, const uint8_t* end) {
    constexpr int RUN = 64;
    for (; end - at > RUN; at += RUN) {
        uint8_t found = 0;
        for (int i = 0; i < RUN; ++i) found |= at[i + 1] & -(at[i] == MARKER_PREFIX);
        if (found) break;
    }
    while ((at = next_prefix(at, end)) < end && (at[1] < FIRST_FRAME_MARKER || is_restart(at[1])))
        at += 2;
    return at;
}

// Notes where each table of a DHT segment is (B.2.4.2). False if one is impossible.
inline bool find_tables(const uint8_t* file, int64_t at, int64_t end, TablePlace* slots) {
    for (int size; end - at > 16; at += 1 + size) {
        const int is_ac = file[at] / 16, number = file[at] % 16;
        size = std::accumulate(file + at + 1, file + at + 17, 16);
        if (is_ac > 1 || number > 3 || at + size >= end || size > int(sizeof(HuffmanSpec)))
            return false;
        slots[is_ac * FIRST_AC_SLOT + number] = {int32_t(at + 1), size};
    }
    return true;
}

struct Segment {
    int size;             // unstuffed
    int marker;           // that ends it, or 0
    const uint8_t* next;  // after that marker
};

// Copies the data up to the next marker.
inline Segment unstuff_segment(const uint8_t* from, const uint8_t* end, uint8_t* to) {
    for (int size = 0;; to[size++] = MARKER_PREFIX) {
        const uint8_t* const prefix = next_prefix(from, end);
        const uint8_t* plain = prefix;
        while (plain > from && plain[-1] == MARKER_PREFIX) --plain;
        memcpy(to + size, from, plain - from);
        size += plain - from;
        if (prefix == end) return {size, 0, end};
        from = prefix + 2;
        if (prefix[1]) return {size, prefix[1], from};
    }
}
