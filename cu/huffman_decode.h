// Huffman decoding of sequential scans (T.81 F.2.2), in pieces that run in parallel.
//
// A piece cannot know where its first code starts, or which coefficient that is. But a decoder
// that starts wrongly soon falls into step with the true one (Klein and Wiseman 2003), so:
//
//   1. measure   each piece from a guessed state, then from its predecessor's exit, until every
//                entry is the exit before it. The first entry is known, so all of them are true.
//   2. write     the blocks that start in each piece. A prefix sum of the counts says where.
//   3. resolve   DC differences into values, after a second prefix sum.
//
// Restart markers cut a scan into segments, and each segment starts from a known state.
#pragma once

#include "frame.h"
#include "huffman_table.h"

struct ScanJob {
    const uint8_t* file;
    const uint8_t* data;  // stuffed, in the file
    int64_t stream;       // where its unstuffed bytes go, in the batch's streams
    int32_t size;
    int32_t restart_interval;
    int32_t segments;
    int32_t first_segment;  // in the batch, as are the next two
    int32_t first_chunk;
    int32_t first_tile;
    Frame frame;
    ScanShape shape;
    TablePlace tables[TABLE_SLOTS];
};

constexpr int CHUNK_BYTES = 4096;  // what a thread block unstuffs
constexpr int TILE_PIECES = 256;   // what a thread block decodes
constexpr int TILE_WORDS = 3;      // through which it tells later ones its state, blocks and DC

// A guess is slow to find a block's place in the MCU. So the GPU first measures each piece from
// several places, after a lead-in. One of them is nearly always true.
constexpr int GUESSES = 6;
constexpr int LEAD_IN_BYTES = 72;

struct Guess {
    uint16_t entry;
    uint16_t exit;
    int32_t blocks;
};

struct ScanBatch {
    const ScanJob* jobs;
    const HuffmanSpec* standard_tables;
    int16_t* coefficients;
    uint8_t* streams;
    Guess* guesses;          // GUESSES for each piece
    uint64_t* masks;         // for progressive scans: one for each block
    uint64_t* words;         // zeroed: one for each chunk, then TILE_WORDS for each tile
    uint32_t* segment_ends;  // zeroed
    uint8_t* damaged;        // zeroed: one for each job
    int32_t count;
    int32_t chunks;
    int32_t tiles;
    int32_t piece_bytes;  // the CPU takes far larger pieces, unless this is under LEAST_PIECE
};

constexpr int LEAST_PIECE = 16;

enum Fault { NO_FAULT, BAD_TABLE, BAD_CODE, LONG_RUN, ENDS_EARLY, BAD_RESTART };

INLINE Fault fault_at(BitCount position, BitCount end, bool invalid, bool long_run) {
    // The ones that pad a segment's last byte are no code.
    if (position > end || (invalid && position + 8 > end)) return ENDS_EARLY;
    return invalid ? BAD_CODE : long_run ? LONG_RUN : NO_FAULT;
}

// Bits past the start of a piece, the zig-zag index, and the block's place in the MCU.
using State = uint16_t;

INLINE State start_of_block(int place) { return place << 11; }

// The place of the first block to start at or after a state.
INLINE int next_place(State state, int period) {
    return ((state >> 11) + !!(state >> 5 & 63)) % period;
}

struct ScanCodes {
    DecodeTable tables[TABLE_SLOTS];
    uint8_t positions[2 * BLOCK];  // by the zig-zag index after a symbol, which may be past the end
    ScanShape shape;

    // After how many blocks the tables repeat. The bits show a block's place only modulo this:
    // where all components share tables, a state that counted whole MCUs would never fall into
    // step.
    int period;

    // WORKERS call this, each with its own number. `meet` waits for the others.
    template <int WORKERS, class Meet>
    INLINE bool build(const ScanJob& job, const HuffmanSpec* standard, int worker,
                      const Meet& meet) {
        constexpr int TEAMS = WORKERS >= 128 ? 4 : 1, TEAM = WORKERS / TEAMS;
        const int member = worker % TEAM;
        const auto for_own_slots = [&](const auto& work) {
            int turn = 0;
#pragma unroll 1
            for (int slots = job.shape.slots; slots; slots &= slots - 1)
                if (turn++ % TEAMS == worker / TEAM) work(lowest_bit(slots));
        };
        for_own_slots([&](int slot) { load(job, standard, slot, member, TEAM); });
        for (int k = worker; k < 2 * BLOCK; k += WORKERS)
            positions[k] = ZIGZAG[clamp(k - 1, 0, 63)];
        meet();
        if (!worker) shape = job.shape, period = find_period();
        bool valid = true;
        for_own_slots([&](int slot) { valid &= tables[slot].fill(member, TEAM); });
        return valid;
    }

  private:
    INLINE void load(const ScanJob& job, const HuffmanSpec* standard, int slot, int first,
                     int step) {
        DecodeTable& table = tables[slot];
        const TablePlace place = job.tables[slot];
        const uint8_t* const from = place.size ? job.file + place.offset : standard[slot].counts;
        const int size = place.size ? place.size : sizeof table.spec;
        for (int i = first; i < int(sizeof table.spec); i += step)
            reinterpret_cast<uint8_t*>(&table.spec)[i] = i < size ? from[i] : 0;
        const TableKind ac = job.shape.progressive ? PROGRESSIVE_AC_TABLE : AC_TABLE;
        if (!first) table.kind = slot < FIRST_AC_SLOT ? DC_TABLE : ac, table.zero_length = 0;
    }

    INLINE bool same_table(int a, int b) const {
        const auto word = [&](int slot, int i) {
            return reinterpret_cast<const uint32_t*>(&tables[slot].spec)[i];
        };
#pragma unroll 1
        for (int i = 0; a != b && i < int(sizeof(HuffmanSpec)) / 4; ++i)
            if (word(a, i) != word(b, i)) return false;
        return true;
    }

    INLINE int find_period() const {
        if (shape.progressive) return shape.mcu_blocks;
#pragma unroll 1
        for (int period = 1;; ++period) {
            bool repeats = shape.mcu_blocks % period == 0;
#pragma unroll 1
            for (int i = shape.mcu_blocks - 1; repeats && i >= period; --i) {
                const Place a(shape.places, i), b(shape.places, i % period);
                repeats = same_table(a.dc_table(), b.dc_table()) &&
                          same_table(FIRST_AC_SLOT + a.ac_table(), FIRST_AC_SLOT + b.ac_table());
            }
            if (repeats) return period;
        }
    }
};

// Reads symbol after symbol. One flat loop serves a warp whose threads are in different blocks.
struct Cursor {
    const DecodeTable *tables, *table, *ac_table;
    const uint64_t places;
    BitReader bits;
    int index, place;
    bool invalid = false;

    INLINE Cursor(const ScanCodes& codes, const uint8_t* data, State state)
        : tables(codes.tables), places(codes.shape.places), bits(data, state & 31) {
        start_block(state >> 11);
        index = state >> 5 & 63;
        if (index) table = ac_table;
    }

    INLINE State state(BitCount origin) const {
        return (bits.position() - origin) | index << 5 | start_of_block(place);
    }

    INLINE void start_block(int new_place) {
        const Place next(places, place = new_place);
        table = tables + next.dc_table(), ac_table = tables + FIRST_AC_SLOT + next.ac_table();
        index = 0;
    }

    INLINE void next_block(int period) { start_block(place + 1 == period ? 0 : place + 1); }

    INLINE int read() {
        const Symbol symbol = table->look_up(bits, invalid);
        index += symbol.advance();
        table = ac_table;
        return symbol.value(bits.take(symbol.length()));
    }
};

struct Measure {
    State exit;
    int blocks;  // that start in the piece
};

INLINE Measure measure_piece(const ScanCodes& codes, const uint8_t* data, int size, State entry) {
    Cursor cursor(codes, data, entry);
    const BitCount end = BitCount(size) * 8;
    const int period = codes.period;
    int blocks = -(cursor.index > 0);
    while (cursor.bits.position() < end) {
        cursor.read();
        if (UNLIKELY(cursor.index >= BLOCK)) ++blocks, cursor.next_block(period);
    }
    return {cursor.state(end), blocks + (cursor.index > 0)};
}

// The DC values of four components in one integer, so that one prefix sum serves them all.
struct DcSums {
    static constexpr int BITS = 15;
    static constexpr uint64_t MIDDLES =
        0x4000ull * (1 + (1ull << 15) + (1ull << 30) + (1ull << 45));
    uint64_t packed;

    INLINE void add(int component, int difference) {
        packed += uint64_t(int64_t(difference)) << BITS * component;
    }
    INLINE int get(int component) const {
        return int((packed + MIDDLES) >> BITS * component & 0x7fff) - 0x4000;
    }
};

// Consecutive blocks of a segment.
struct BlockRun {
    int16_t* blocks;
    int place;  // of the first
    int count;
};

struct Written {
    Fault fault;
    int blocks;  // that are whole
    BitCount start, end;
    DcSums dc;
};

// Decodes the first blocks that start after `entry` and before bit `stop`, with DC as differences,
// reading `size` bytes at most. Unless CLEAR, the blocks must be zeroed.
template <bool CLEAR>
INLINE Written write_blocks(const ScanCodes& codes, const uint8_t* data, int size, State entry,
                            BlockRun run, BitCount stop) {
    Cursor cursor(codes, data, entry);
    Written done = {};
    if (run.count <= 0) return done;
    const BitCount end = BitCount(size) * 8;
    const int mcu_blocks = codes.shape.mcu_blocks;
    while (cursor.index && cursor.index < BLOCK && cursor.bits.position() <= end) cursor.read();
    done.start = done.end = cursor.bits.position();
    if (done.start >= stop) return done;
    cursor.start_block(run.place);
    int16_t* block = run.blocks;
    bool long_run = false;
    if (CLEAR) memset(block, 0, BLOCK * sizeof *block);
    while (cursor.bits.position() <= end) {
        const bool is_dc = !cursor.index;
        const int value = cursor.read();
        block[codes.positions[cursor.index]] = value;
        if (UNLIKELY(is_dc)) done.dc.add(Place(cursor.places, cursor.place).component(), value);
        if (UNLIKELY(cursor.index >= BLOCK)) {
            long_run = cursor.index > BLOCK && value;
            if (UNLIKELY(cursor.invalid | long_run | (cursor.bits.position() > end))) break;
            if (++done.blocks == run.count || cursor.bits.position() >= stop) break;
            cursor.next_block(mcu_blocks);
            block += BLOCK;
            if (CLEAR) memset(block, 0, BLOCK * sizeof *block);
        }
    }
    done.end = cursor.bits.position();
    done.fault = fault_at(done.end, end, cursor.invalid, long_run);
    return done;
}

// `dc` is the sum of the segment's differences before the run. Returns the sum after it.
INLINE DcSums resolve_dc(const ScanShape& shape, BlockRun run, DcSums dc) {
    const uint64_t places = shape.places;
    const int mcu_blocks = shape.mcu_blocks;
#pragma unroll 4
    for (int i = 0; i < run.count; ++i, run.blocks += BLOCK) {
        const int component = Place(places, run.place).component();
        dc.add(component, *run.blocks);
        *run.blocks = dc.get(component);
        if (++run.place == mcu_blocks) run.place = 0;
    }
    return dc;
}

// The blocks that start in a piece, after `before` others. A segment may have spare bytes at its
// end, which the count must leave out.
INLINE BlockRun run_of(int16_t* coefficients, const ScanBlocks& scan, int mcu_blocks, int segment,
                       int64_t before, int count) {
    const int expected = scan.in_segment(segment), first = lesser<int64_t>(before, expected);
    return {coefficients + BLOCK * (scan.first + segment * scan.interval + first),
            first % mcu_blocks, lesser(count, expected - first)};
}
