// Huffman decoding on the CPU, whose few threads cannot afford to read a piece twice. Each decodes
// from a guess into memory of its own, and keeps the blocks if the piece before it ends where it
// began. huffman_decode.h has the method.
#include "huffman_decode.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "cpu.h"
#include "markers.h"
#include "scans.h"

namespace {

constexpr int LEAST_SHARE = 5 << 10;  // bytes worth a thread's while
constexpr int MOST_SHARE = 24 << 10;  // bytes whose blocks stay in a core's cache
constexpr int LEAD_IN = 1 << 10;      // bytes in which nearly every guess falls into step
constexpr int OWN_BLOCKS = 1 << 14;   // a piece with more is decoded again, in place

struct Piece {
    int segment, begin, end, segment_end;
    bool first;  // in its segment
};

// How far a segment has got after one of its pieces.
struct alignas(64) Reached {
    std::atomic<bool> known{false};
    bool damaged = false;
    int blocks = 0;
    BitCount position = 0;
    DcSums dc = {};
};

VECTORISED State fall_into_step(const ScanCodes& codes, const uint8_t* data, int size) {
    return measure_piece(codes, data - size, size, 0).exit;
}

std::vector<Piece> cut(const uint32_t* ends, int segments, int share) {
    std::vector<Piece> pieces;
    for (int segment = 0, start = 0; segment < segments; start = ends[segment++]) {
        const int64_t size = ends[segment] - start, count = greater<int64_t>(size / share, 1);
        for (int i = 0; i < count; ++i)
            pieces.push_back({segment, int(start + size * i / count),
                              int(start + size * (i + 1) / count), int(ends[segment]), !i});
    }
    return pieces;
}

int16_t* own_blocks() {
    thread_local const std::unique_ptr<int16_t[]> memory(new int16_t[BLOCK * OWN_BLOCKS]);
    return memory.get();
}

struct ScanDecoder {
    const ScanCodes& codes;
    const ScanBlocks scan;
    const uint8_t* stream;
    int16_t* coefficients;
    int lead_in;

    // Positions are from the start of the stream.
    Written write(const Piece& piece, int from, State entry, BlockRun run) const {
        Written written = write_run(codes, stream + from, piece.segment_end - from, entry, run,
                                    8ll * (piece.end - from));
        written.start += 8ll * from, written.end += 8ll * from;
        return written;
    }

    void decode(const Piece& piece, const Reached& before, Reached& after) const {
        const int expected = scan.in_segment(piece.segment), mcu_blocks = codes.shape.mcu_blocks;
        BlockRun own = {};
        Written written = {};
        if (!piece.first) {
            const State guess = fall_into_step(codes, stream + piece.begin, lead_in);
            own = {own_blocks(), next_place(guess, codes.period), OWN_BLOCKS};
            written = write(piece, piece.begin, guess, own);
            wait_until([&] { return before.known.load(); });
        }
        const BitCount start = piece.first ? 8ll * piece.begin : before.position;
        BlockRun run =
            run_of(coefficients, scan, mcu_blocks, piece.segment, before.blocks, expected);
        const bool kept = !piece.first && written.start == start && written.blocks < own.count &&
                          run.place % codes.period == own.place;
        if (before.damaged) written = {};
        else if (!kept) written = write(piece, start / 8, start % 8, run);

        own.count = lesser(written.blocks, run.count);
        after.blocks = before.blocks + own.count, after.position = written.end;
        const bool stops = written.fault || piece.end == piece.segment_end;
        after.damaged = before.damaged || (stops && after.blocks < expected);
        after.dc = resolve_dc(codes.shape, {kept ? own.blocks : run.blocks, run.place, own.count},
                              before.dc);
        after.known = true;
        if (kept) memcpy(run.blocks, own.blocks, sizeof *own.blocks * BLOCK * own.count);
    }
};

bool decode_scan(const ScanBatch& batch, const ScanJob& job, int threads) {
    ScanCodes codes;
    const uint32_t* const ends = batch.segment_ends + job.first_segment;
    const int size = ends[job.segments - 1];
    if (!codes.build<1>(job, batch.standard_tables, 0, [] {}) || !size) return false;
    const ScanBlocks scan(job.frame, job.shape, job.restart_interval);
    const int fits = lesser<int64_t>(int64_t(size) * (OWN_BLOCKS / 4) / scan.count, size);
    int share = threads == 1 ? size : clamp(lesser(size / threads, fits), LEAST_SHARE, MOST_SHARE);
    if (batch.piece_bytes < LEAST_PIECE) share = batch.piece_bytes;
    const ScanDecoder decoder{codes, scan, batch.streams + job.stream, batch.coefficients,
                              lesser(share, LEAD_IN)};

    const std::vector<Piece> pieces = cut(ends, job.segments, share);
    std::vector<Reached> reached(pieces.size());
    const Reached nowhere;
    const int64_t grain = greater<int64_t>(pieces.size() * lesser(share, LEAST_SHARE) / size, 1);
    parallel_ranges(pieces.size(), grain, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i)
            decoder.decode(pieces[i], pieces[i].first ? nowhere : reached[i - 1], reached[i]);
    });
    return std::none_of(reached.begin(), reached.end(), [](const Reached& r) { return r.damaged; });
}

}  // namespace

VECTORISED Written write_run(const ScanCodes& codes, const uint8_t* data, int size, State entry,
                             BlockRun run, BitCount stop) {
    return write_blocks<true>(codes, data, size, entry, run, stop);
}

STAGE unstuff(const ScanBatch& batch) {
    parallel_for(batch.count, [&](int index) {
        const ScanJob& job = batch.jobs[index];
        Segment segment = {0, 0, job.data};
        for (int n = 0, size = 0; n < job.segments; ++n) {
            if (n && segment.marker != restart_marker(n - 1)) return;
            segment = unstuff_segment(segment.next, job.data + job.size,
                                      batch.streams + job.stream + size);
            batch.segment_ends[job.first_segment + n] = size += segment.size;
        }
    });
}

STAGE decode_scans(const ScanBatch& batch) {
    const int threads = batch.count < thread_count() ? thread_count() : 1;
    for_each_job(batch.count, [&](int index) {
        batch.damaged[index] = !decode_scan(batch, batch.jobs[index], threads);
    });
}
