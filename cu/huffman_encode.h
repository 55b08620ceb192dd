// Huffman coding of sequential and progressive scans (T.81 F.1.2 and G.1.2), block by block.
//
// A block's symbols depend on other blocks in only two ways: on the DC before it, which is at
// hand, and on how many empty blocks follow it, which `mark_runs` works out first. So stretches of
// blocks are packed in parallel. Prefix sums then say at which bit each starts and, once its FF
// bytes are counted, at which byte.
#pragma once

#include "frame.h"
#include "huffman_table.h"

// A book has an entry for each symbol of two DC tables, then of two AC tables.
constexpr int FIRST_AC_ENTRY = 32;
constexpr int BOOK_ENTRIES = 544;

struct CodeBook {
    uint32_t entries[BOOK_ENTRIES];  // a code, above 8 bits that hold its length; or a count
};

INLINE int dc_entries(int table) { return 16 * table; }
INLINE int ac_entries(int table) { return FIRST_AC_ENTRY + 256 * table; }

struct EncodeJob {
    int64_t first_note;  // in the batch, as are the next two
    int32_t first_tile;
    int32_t book;
    int32_t restart_interval;
    Frame frame;
    ScanShape shape;
};

constexpr int ENCODE_TILE_BLOCKS = 128;
constexpr int ENCODE_TILE_WORDS = 3;  // through which it tells later ones its bits, tail and bytes
constexpr int NOTE_ALIGNMENT = 16;

struct EncodeBatch {
    const EncodeJob* jobs;
    const int16_t* coefficients;
    uint8_t* notes;   // for each block of each progressive AC scan, as is the next
    uint16_t* runs;   // zeroed
    CodeBook* books;  // zeroed, for counting
    uint64_t* words;  // zeroed
    uint8_t* output;
    int64_t* ends;  // of each job's bytes, which are right even if they pass the capacity
    int64_t capacity;
    int32_t count;
    int32_t tiles;
};

// What the host makes of the counts, for either backend.
struct TableBatch {
    CodeBook* books;
    HuffmanSpec* tables;  // TABLE_SLOTS for each book
    int32_t count;
};

constexpr int MOST_BLOCK_BITS = 16 + 11 + 63 * (16 + 10);

// Consecutive blocks of one segment, by their numbers in the scan.
struct Stretch {
    int segment, segment_begin, begin, end;
    bool ends_segment, ends_scan;

    INLINE Stretch(const ScanBlocks& scan, int index, int size) {
        const int in_segment = ceil_div(scan.interval, size);
        segment = index / in_segment, segment_begin = segment * scan.interval;
        const int segment_end = segment_begin + scan.in_segment(segment);
        begin = segment_begin + index % in_segment * size, end = lesser(begin + size, segment_end);
        ends_segment = end == segment_end, ends_scan = end == scan.count;
    }

    // After the `phase` bits that earlier ones left over. The last is padded to a whole byte.
    INLINE int whole_bytes(int phase, int bits) const {
        return (phase + bits + 7 * ends_segment) / 8;
    }
    INLINE int marker_bytes() const { return ends_segment && !ends_scan ? 2 : 0; }
};

// Where a scan's nth block is stored.
INLINE int64_t stored_at(const EncodeJob& job, const ScanBlocks& scan, int n) {
    if (!job.shape.progressive) return scan.first + n;
    const int mcu = n / job.shape.mcu_blocks, columns = scan_columns(job.frame, job.shape);
    return McuPlace(job.frame, job.shape, n % job.shape.mcu_blocks, mcu / columns)[mcu % columns];
}

// The DC of the last block before the nth that has the same component.
INLINE int dc_before(const EncodeBatch& batch, const EncodeJob& job, const ScanBlocks& scan,
                     const Stretch& stretch, int n) {
    const int size = job.shape.mcu_blocks;
    int place = n % size;
    const int component = Place(job.shape.places, place).component();
    do --n, place = (place ? place : size) - 1;
    while (Place(job.shape.places, place).component() != component);
    return n < stretch.segment_begin ? 0 : batch.coefficients[BLOCK * stored_at(job, scan, n)];
}

enum ScanKind { SEQUENTIAL, FIRST_DC, LATER_DC, FIRST_AC, LATER_AC };

INLINE ScanKind kind_of(const ScanShape& shape) {
    if (!shape.progressive) return SEQUENTIAL;
    return shape.first      ? (shape.high_bit ? LATER_AC : FIRST_AC)
           : shape.high_bit ? LATER_DC
                            : FIRST_DC;
}

// A scan's AC coefficients in one block, as bits in zig-zag order.
struct Band {
    uint64_t fresh = 0;  // that this scan finds not to be zero
    uint64_t known = 0;  // that an earlier one did

    Band() = default;

    // `at_least(m)` gives the coefficients of magnitude m or more.
    template <class Mask>
    INLINE Band(ScanKind kind, const ScanShape& shape, const Mask& at_least) {
        if (kind == SEQUENTIAL) fresh = at_least(1) & ~1ull;
        if (kind < FIRST_AC) return;
        const uint64_t band = from_bit(shape.first) & ~from_bit(shape.last + 1);
        if (kind == LATER_AC) known = at_least(2 << shape.low_bit) & band;
        fresh = at_least(1 << shape.low_bit) & band & ~known;
    }

    INLINE uint64_t after_fresh() const { return fresh ? from_bit(highest_bit(fresh) + 1) : ~0ull; }
};

// A note says how a block bears on runs. Its low bits count the correction bits that it leaves
// until after the run's symbol.
constexpr int HAS_SYMBOLS = 128, IS_FULL = 64, CORRECTIONS = 63;

INLINE uint8_t note_of(const Band& band, const ScanShape& shape) {
    return (band.fresh ? HAS_SYMBOLS : 0) | (band.fresh >> shape.last ? IS_FULL : 0) |
           bit_count(band.known & band.after_fresh());
}

// If block n starts a series of blocks that end early, this cuts the series into runs where
// libjpeg does, and gives each run's length to its first block.
INLINE void mark_series(const uint8_t* notes, uint16_t* runs, const ScanBlocks& scan, int segment,
                        int n) {
    constexpr int LONGEST_RUN = 32767, MOST_CORRECTIONS = 937;
    const int begin = segment * scan.interval, end = begin + scan.in_segment(segment);
    if (notes[n] & IS_FULL) return;
    if (n > begin && !(notes[n] & HAS_SYMBOLS) && !(notes[n - 1] & IS_FULL)) return;
    do {
        const int first = n, limit = lesser(first + LONGEST_RUN, end);
        int corrections = notes[n++] & CORRECTIONS;
        while (n < limit && corrections <= MOST_CORRECTIONS) {
            const uint64_t* const ahead = reinterpret_cast<const uint64_t*>(notes + n);
            if (n % NOTE_ALIGNMENT == 0 && n + 16 <= limit && !(ahead[0] | ahead[1])) n += 16;
            else if (notes[n] & HAS_SYMBOLS) break;
            else corrections += notes[n++];
        }
        runs[first] = n - first;
    } while (n < end && !(notes[n] & HAS_SYMBOLS));
}

// A sink takes a block's output: `symbol(entry, bits, size)` for a symbol and the bits that follow
// it, and `raw(bits, size)` for up to 32 bits on their own.
struct BlockCoder {
    const int16_t* block;
    const uint8_t* zigzag;
    Place place;
    int low_bit;

    // A value goes as its size and that many bits, inverted if it is negative (F.1.2.1).
    template <class Sink>
    static INLINE void put_value(Sink& sink, int entries, int value, int shift) {
        const int sign = value >> 31, magnitude = (value < 0 ? -value : value) >> shift;
        const int size = bit_length(magnitude);
        const uint32_t bits = shift ? magnitude ^ sign : value + sign;  // the same, but sooner
        sink.symbol(entries + size, bits & ((1u << size) - 1), size);
    }

    template <class Sink>
    INLINE void end_run(Sink& sink, int run) const {
        const int size = bit_length(run) - 1;
        if (run) sink.symbol(ac_entries(place.ac_table()) + 16 * size, run - (1 << size), size);
    }

    template <class Sink>
    INLINE void first_ac(Sink& sink, uint64_t left, int k, int shift) const {
        const int entries = ac_entries(place.ac_table());
        for (; left; left &= left - 1) {
            const int next = lowest_bit(left);
            int zeros = next - k;
            for (; UNLIKELY(zeros > 15); zeros -= 16) sink.symbol(entries + SIXTEEN_ZEROS, 0, 0);
            put_value(sink, entries + 16 * zeros, block[zigzag[next]], shift);
            k = next + 1;
        }
    }

    // Each known coefficient gets one more bit, which waits until after the next symbol.
    template <class Sink>
    INLINE void later_ac(Sink& sink, const Band& band, int k, int run) const {
        const int entries = ac_entries(place.ac_table());
        uint64_t waiting = 0;
        int count = 0, zeros = 0;
        const auto correct = [&]() INLINE_LAMBDA {
            if (UNLIKELY(count > 32)) sink.raw(waiting >> 32, count - 32), count = 32;
            sink.raw(waiting, count);
            waiting = count = 0;
        };
        for (uint64_t left = band.fresh | band.known; left; left &= left - 1) {
            const int next = lowest_bit(left), value = block[zigzag[next]];
            zeros += next - k, k = next + 1;
            for (; UNLIKELY(zeros > 15) && band.fresh >> next; zeros -= 16)
                sink.symbol(entries + SIXTEEN_ZEROS, 0, 0), correct();
            if (band.known >> next & 1)
                waiting = waiting << 1 | (greater(value, -value) >> low_bit & 1), ++count;
            else sink.symbol(entries + 16 * zeros + 1, value > 0, 1), correct(), zeros = 0;
        }
        end_run(sink, run);
        correct();
    }

    // `context` is the DC before this one or, in an AC scan, the length of the run that starts
    // here.
    template <class Sink>
    INLINE void code(Sink& sink, ScanKind kind, const Band& band, int first, int context) const {
        const int dc = dc_entries(place.dc_table());
        if (kind == SEQUENTIAL) {
            put_value(sink, dc, *block - context, 0);
            first_ac(sink, band.fresh, 1, 0);
            end_run(sink, !(band.fresh >> 63));
        } else if (kind == FIRST_DC) {
            put_value(sink, dc, (*block >> low_bit) - (context >> low_bit), 0);
        } else if (kind == LATER_DC) {
            sink.raw(*block >> low_bit & 1, 1);
        } else if (kind == FIRST_AC) {
            first_ac(sink, band.fresh, first, low_bit);
            end_run(sink, context);
        } else {
            later_ac(sink, band, first, context);
        }
    }
};

// Makes a sink of something that takes only raw bits.
template <class Writer>
struct Coded : Writer {
    const uint32_t* book;

    INLINE void symbol(unsigned entry, uint32_t bits, int size) {
        this->raw(book[entry] >> 8 << size | bits, (book[entry] & 255) + size);
    }
};
