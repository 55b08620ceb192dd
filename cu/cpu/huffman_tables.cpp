// Makes Huffman tables from counts of symbols (T.81 K.2), and code books from tables.
#include <algorithm>
#include <functional>

#include "cpu.h"
#include "huffman_encode.h"

namespace {

constexpr int RESERVED = 256;  // a symbol that takes the code of all ones, which no other may have
constexpr int LONGEST_CODE = 16;

// Each symbol's depth in Huffman's tree. Of equal counts, the higher symbol is merged first.
void find_depths(const uint32_t* counts, int size, int (&depths)[RESERVED + 1]) {
    const auto key = [](uint64_t count, int symbol) { return count << 9 | (511 - symbol); };
    uint64_t heap[RESERVED + 1] = {key(1, RESERVED)}, *end = heap + 1;
    for (int symbol = 0; symbol < size; ++symbol)
        if (counts[symbol]) *end++ = key(counts[symbol], symbol);
    std::make_heap(heap, end, std::greater());
    const auto pop = [&] { return std::pop_heap(heap, end, std::greater()), *--end; };
    struct {
        int kept, absorbed;
    } merges[RESERVED];
    int merged = 0;
    while (end > heap + 1) {
        const uint64_t least = pop(), next = pop();
        merges[merged++] = {511 - int(least & 511), 511 - int(next & 511)};
        *end++ = least + (next >> 9 << 9);
        std::push_heap(heap, end, std::greater());
    }
    while (merged--) depths[merges[merged].absorbed] = ++depths[merges[merged].kept];
}

HuffmanSpec best_table(const uint32_t* counts, int size) {
    int depths[RESERVED + 1] = {}, at_depth[64] = {};
    find_depths(counts, size, depths);
    HuffmanSpec spec = {};
    if (!depths[RESERVED]) return spec;
    uint8_t* end = spec.symbols;
    for (int symbol = 0; symbol < size; ++symbol)
        if (depths[symbol]) *end++ = symbol, ++at_depth[depths[symbol]];
    std::sort(spec.symbols, end,
              [&](int a, int b) { return depths[a] * 256 + a < depths[b] * 256 + b; });

    // A pair that is too deep moves up, and pushes a shallower symbol down (figure K.3).
    ++at_depth[depths[RESERVED]];
    for (int depth = 63; depth > LONGEST_CODE; --depth) {
        while (at_depth[depth]) {
            int shallower = depth - 2;
            while (!at_depth[shallower]) --shallower;
            at_depth[depth] -= 2, at_depth[depth - 1] += 1;
            at_depth[shallower + 1] += 2, at_depth[shallower] -= 1;
        }
    }
    int deepest = LONGEST_CODE;
    while (!at_depth[deepest]) --deepest;
    --at_depth[deepest];
    std::copy_n(at_depth + 1, LONGEST_CODE, spec.counts);
    return spec;
}

// Calls visit(table, entries, size) for each of the four tables of each book.
template <class Visit>
void for_each_table(const TableBatch& batch, const Visit& visit) {
    parallel_ranges(batch.count, 2, [&](int begin, int end) {
        for (int i = 2 * begin; i < 2 * end; ++i) {
            HuffmanSpec* const tables = batch.tables + i / 2 * TABLE_SLOTS + i % 2;
            visit(tables[0], batch.books[i / 2].entries + dc_entries(i % 2), 16);
            visit(tables[FIRST_AC_SLOT], batch.books[i / 2].entries + ac_entries(i % 2), 256);
        }
    });
}

}  // namespace

STAGE tables_from_counts(const TableBatch& batch) {
    for_each_table(batch, [](HuffmanSpec& table, uint32_t* counts, int size) {
        table = best_table(counts, size);
    });
}

STAGE books_from_tables(const TableBatch& batch) {
    for_each_table(batch, [](HuffmanSpec& table, uint32_t* entries, int) {
        for_each_length(table, [&](int length, int code, int n, int count) {
            while (count--) entries[table.symbols[n++]] = code++ << 8 | length;
        });
    });
}
