#include "copy.h"

#include <algorithm>

#include "cpu.h"

STAGE copy_window(const CopyWindow& window) {
    const Copy* const last = window.copies + window.count;
    constexpr int64_t GRAIN = 64 << 10, WORTH_WAKING = 4 * GRAIN;
    const int64_t size = window.end - window.begin;
    parallel_ranges(
        size, size < WORTH_WAKING ? WORTH_WAKING : GRAIN, [&](int64_t begin, int64_t end) {
            begin += window.begin;
            end += window.begin;
            const Copy* copy = std::partition_point(
                window.copies, last, [&](const Copy& c) { return c.start + c.size <= begin; });
            for (; copy < last && copy->start < end; ++copy) {
                const int64_t from = greater<int64_t>(begin - copy->start, 0);
                const int64_t to = lesser(end - copy->start, copy->size);
                if (to > from) memcpy(copy->to + from, copy->from + from, to - from);
            }
        });
}
