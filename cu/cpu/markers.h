// Finds markers in entropy-coded data, and drops the zeros stuffed after FF (T.81 B.1.1.5).
#pragma once

#include "frame.h"

constexpr int END_OF_IMAGE = 217;

// The next FF that something other than fill follows; `end` if there is none.
inline const uint8_t* next_prefix(const uint8_t* at, const uint8_t* end) {
    at = static_cast<const uint8_t*>(memchr(at, MARKER_PREFIX, end - at));
    while (at && at + 1 < end && at[1] == MARKER_PREFIX) ++at;
    return at && at + 1 < end ? at : end;
}

inline bool is_restart(int marker) { return marker / 8 == FIRST_RESTART_MARKER / 8; }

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
