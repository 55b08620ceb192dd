// Huffman coding on the CPU: long stretches of blocks. huffman_encode.h has the method.
#include "huffman_encode.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "vectors.h"

namespace {

constexpr int STRETCH_BLOCKS = 1024;

// For each row of a block and each set of its columns, the same coefficients in zig-zag order.
const auto ZIGZAG_MASKS = [] {
    std::array<std::array<uint64_t, 256>, 8> masks{};
    for (int k = 0; k < BLOCK; ++k)
        for (int columns = 0; columns < 256; ++columns)
            masks[ZIGZAG[k] / 8][columns] |= uint64_t(columns >> ZIGZAG[k] % 8 & 1) << k;
    return masks;
}();

INLINE uint64_t magnitudes_at_least(const int16_t* block, int least) {
    uint8_t flags[BLOCK];
    for (int i = 0; i < BLOCK; ++i)
        flags[i] = uint16_t(block[i] + least - 1) > uint16_t(2 * least - 2) ? 255 : 0;
    const uint64_t natural = gather_flags(flags);
    uint64_t mask = 0;
    for (int row = 0; row < 8; ++row) mask |= ZIGZAG_MASKS[row][natural >> 8 * row & 255];
    return mask;
}

struct Part {
    int job;
    Stretch stretch;
    std::vector<uint8_t> bytes;  // a spare one, then its bits, and ones after them
    int bits, phase;
    int64_t size, start;
};

std::vector<Part> cut(const EncodeBatch& batch, bool ac_only = false) {
    std::vector<Part> parts;
    for (int index = 0; index < batch.count; ++index) {
        const EncodeJob& job = batch.jobs[index];
        const ScanBlocks scan(job.frame, job.shape, job.restart_interval);
        if (ac_only && !job.shape.first) continue;
        for (int i = 0; !i || !parts.back().stretch.ends_scan; ++i)
            parts.push_back({index, Stretch(scan, i, STRETCH_BLOCKS)});
    }
    return parts;
}

template <class Work>
void for_each_part(std::vector<Part>& parts, const Work& work) {
    parallel_ranges(parts.size(), parts.size() / 1024 + 1, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) work(parts[i]);
    });
}

// Calls visit(n, coder, band) for each block of a part.
template <class Visit>
INLINE void for_each_block(const EncodeBatch& batch, const Part& part, ScanKind kind,
                           const Visit& visit) {
    const EncodeJob& job = batch.jobs[part.job];
    const ScanShape shape = job.shape;
    const int columns = scan_columns(job.frame, shape), end = part.stretch.end;
    const int64_t first = ScanBlocks(job.frame, shape, 0).first;
    const int16_t* const coefficients = batch.coefficients;
    int n = part.stretch.begin, place = n % shape.mcu_blocks, x = n / shape.mcu_blocks % columns;
    for (int y = n / shape.mcu_blocks / columns; n < end; ++y, x = 0) {
        const McuRow row(job.frame, shape, y);
        for (; x < columns && n < end; ++n) {
            const int16_t* const block =
                coefficients + BLOCK * (kind == SEQUENTIAL ? first + n : row.block(x, place));
            const auto at_least = [&](int least)
                                      INLINE_LAMBDA { return magnitudes_at_least(block, least); };
            visit(n, BlockCoder{block, ZIGZAG, Place(shape.places, place), shape.low_bit},
                  Band(kind, shape, at_least));
            if (++place == shape.mcu_blocks) place = 0, ++x;
        }
    }
}

template <class Sink>
INLINE void code_as(ScanKind kind, const EncodeBatch& batch, const Part& part, Sink& sink) {
    const EncodeJob& job = batch.jobs[part.job];
    const ScanBlocks scan(job.frame, job.shape, job.restart_interval);
    int dc[MOST_COMPONENTS] = {};
    for (int i = job.shape.mcu_blocks; i-- && kind <= FIRST_DC;) {
        const int n = part.stretch.begin + i;
        if (n < part.stretch.end)
            dc[Place(job.shape.places, n % job.shape.mcu_blocks).component()] =
                dc_before(batch, job, scan, part.stretch, n);
    }
    const uint16_t* const runs = batch.runs + job.first_note;
    const int first = job.shape.first;
    for_each_block(batch, part, kind,
                   [&](int n, const BlockCoder& coder, const Band& band) INLINE_LAMBDA {
                       int& before = dc[coder.place.component()];
                       coder.code(sink, kind, band, first, kind >= FIRST_AC ? runs[n] : before);
                       before = *coder.block;
                   });
}

// Sequential scans have a function to themselves, so that their loop keeps its values in registers.
template <bool IS_SEQUENTIAL, class Sink>
VECTORISED void code_apart(const EncodeBatch& batch, const Part& part, Sink& result) {
    Sink sink = result;
    code_as(IS_SEQUENTIAL ? SEQUENTIAL : kind_of(batch.jobs[part.job].shape), batch, part, sink);
    result = sink;
}

template <class Sink>
void code(const EncodeBatch& batch, const Part& part, Sink& sink) {
    if (batch.jobs[part.job].shape.progressive) code_apart<false>(batch, part, sink);
    else code_apart<true>(batch, part, sink);
}

VECTORISED void note_part(const EncodeBatch& batch, const Part& part) {
    const EncodeJob& job = batch.jobs[part.job];
    for_each_block(batch, part, kind_of(job.shape),
                   [&](int n, const BlockCoder&, const Band& band) INLINE_LAMBDA {
                       batch.notes[job.first_note + n] = note_of(band, job.shape);
                   });
}

struct Tally {
    uint32_t counts[BOOK_ENTRIES];

    INLINE void symbol(int entry, uint32_t, int) { ++counts[entry]; }
    INLINE void raw(uint32_t, int) {}
};

void count_part(const EncodeBatch& batch, const Part& part) {
    Tally tally = {};
    code(batch, part, tally);
    uint32_t* const totals = batch.books[batch.jobs[part.job].book].entries;
    for (int i = 0; i < BOOK_ENTRIES; ++i)
        if (tally.counts[i]) __atomic_fetch_add(totals + i, tally.counts[i], __ATOMIC_RELAXED);
}

// Stores a whole word every time, which costs less than asking whether it must.
struct BitWriter {
    uint8_t* next;
    unsigned filled;
    uint64_t pending;

    INLINE void raw(uint32_t bits, int size) {
        pending = pending << size | bits, filled += size;
        store(next, __builtin_bswap64(pending << (-filled & 63)));
        next += filled / 8, filled %= 8;
    }
};

void pack_part(const EncodeBatch& batch, Part& part) {
    thread_local const std::unique_ptr<uint8_t[]> memory(
        new uint8_t[STRETCH_BLOCKS * MOST_BLOCK_BITS / 8 + 32]());
    uint8_t* const start = memory.get();
    Coded<BitWriter> writer{{start + 1, 0, 0}, batch.books[batch.jobs[part.job].book].entries};
    code(batch, part, writer);
    part.bits = 8 * (writer.next - start - 1) + writer.filled;
    writer.raw(0xffff, 16);
    part.bytes.assign(start, writer.next);
}

// Moves the bytes into phase, and counts what they will take once stuffed.
VECTORISED void align_part(Part& part) {
    const int count = part.stretch.whole_bytes(part.phase, part.bits), phase = part.phase;
    uint8_t* const bytes = part.bytes.data();
    int stuffed = 0;
    for (int i = 0; i < count; ++i) {
        bytes[i] = uint16_t(bytes[i] << 8 | bytes[i + 1]) >> phase;
        stuffed += bytes[i] == MARKER_PREFIX;
    }
    part.bytes.resize(count);
    part.size = count + stuffed + part.stretch.marker_bytes();
}

void write_stuffed(const Part& part, uint8_t* to) {
    for (const uint8_t *at = part.bytes.data(), *const end = at + part.bytes.size(); at < end;) {
        const auto* const prefix = static_cast<const uint8_t*>(memchr(at, MARKER_PREFIX, end - at));
        const uint8_t* const next = prefix ? prefix + 1 : end;
        to = std::copy(at, next, to), at = next;
        if (prefix) *to++ = 0;
    }
    if (part.stretch.marker_bytes())
        to[0] = MARKER_PREFIX, to[1] = restart_marker(part.stretch.segment);
}

}  // namespace

STAGE note_blocks(const EncodeBatch& batch) {
    std::vector<Part> parts = cut(batch, true);
    for_each_part(parts, [&](Part& part) { note_part(batch, part); });
}

STAGE mark_runs(const EncodeBatch& batch) {
    std::vector<Part> parts = cut(batch, true);
    for_each_part(parts, [&](Part& part) {
        const EncodeJob& job = batch.jobs[part.job];
        const ScanBlocks scan(job.frame, job.shape, job.restart_interval);
        for (int n = part.stretch.begin; n < part.stretch.end; ++n)
            mark_series(batch.notes + job.first_note, batch.runs + job.first_note, scan,
                        part.stretch.segment, n);
    });
}

STAGE count_symbols(const EncodeBatch& batch) {
    std::vector<Part> parts = cut(batch);
    for_each_part(parts, [&](Part& part) { count_part(batch, part); });
}

STAGE encode_scans(const EncodeBatch& batch) {
    std::vector<Part> parts = cut(batch);
    for_each_part(parts, [&](Part& part) { pack_part(batch, part); });
    int phase = 0, tail = 0;
    for (Part& part : parts) {
        part.phase = phase, part.bytes[0] = tail;
        const uint8_t* const end = &part.bytes[part.bits / 8];
        tail = (end[0] << 8 | end[1]) >> (8 - part.bits % 8);
        phase = part.stretch.ends_segment ? 0 : (phase + part.bits) % 8;
    }
    for_each_part(parts, align_part);
    int64_t size = 0;
    for (Part& part : parts) part.start = size, batch.ends[part.job] = size += part.size;
    if (size <= batch.capacity)
        for_each_part(parts, [&](Part& part) { write_stuffed(part, batch.output + part.start); });
}
