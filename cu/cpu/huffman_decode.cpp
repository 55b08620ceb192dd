// Huffman decoding on the CPU: a few large pieces for each thread. huffman_decode.h has the method.
#include "huffman_decode.h"

#include <vector>

#include "cpu.h"
#include "markers.h"
#include "scans.h"

namespace {

constexpr int LEAST_SHARE = 6 << 10;  // bytes worth a thread's while
constexpr int LEAD_IN = 768;          // bytes in which nearly every guess falls into step

struct Piece {
    int segment, begin, end, segment_end;
    bool first;  // in its segment
    State entry;
    Measure measure;
    BlockRun run;
    Written written;
};

VECTORISED Measure measure(const ScanCodes& codes, const uint8_t* data, int size, State entry) {
    return measure_piece(codes, data, size, entry);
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

bool decode_scan(const ScanBatch& batch, const ScanJob& job, int threads) {
    ScanCodes codes;
    const uint32_t* const ends = batch.segment_ends + job.first_segment;
    const int size = ends[job.segments - 1];
    if (!codes.build(job, 0, 1, [] {}) || !size) return false;
    const uint8_t* const stream = batch.streams + job.stream;
    const bool tiny = batch.piece_bytes < LEAST_PIECE;
    const int share = tiny ? batch.piece_bytes : greater(size / threads, LEAST_SHARE);
    std::vector<Piece> pieces = cut(ends, job.segments, share);
    const auto for_each_piece = [&](const auto& work) {
        parallel_ranges(pieces.size(), greater<int64_t>(pieces.size() * share / size / 4, 1),
                        [&](int64_t begin, int64_t end) {
                            for (int64_t i = begin; i < end; ++i) work(pieces[i]);
                        });
    };
    // A segment's last piece has whatever blocks remain, and needs only its entry.
    const auto measure_from = [&](Piece& piece, State entry) {
        piece.entry = entry;
        piece.measure = piece.end == piece.segment_end
                            ? Measure{0, INT32_MAX}
                            : measure(codes, stream + piece.begin, piece.end - piece.begin, entry);
    };

    for_each_piece([&](Piece& piece) {
        const int lead_in = piece.first || tiny ? 0 : LEAD_IN;
        measure_from(piece, measure(codes, stream + piece.begin - lead_in, lead_in, 0).exit);
    });
    const ScanBlocks scan(job.frame, job.shape, job.restart_interval);
    int64_t before = 0;
    State exit = 0;
    for (Piece& piece : pieces) {
        if (piece.first) before = exit = 0;
        if (piece.entry != exit) measure_from(piece, exit);
        piece.run = run_of(batch.coefficients, scan, job.shape.mcu_blocks, piece.segment, before,
                           piece.measure.blocks);
        before += piece.measure.blocks, exit = piece.measure.exit;
    }

    for_each_piece([&](Piece& piece) {
        piece.written = write_run(codes, stream + piece.begin, piece.segment_end - piece.begin,
                                  piece.entry, piece.run);
    });
    uint64_t dc = 0;
    for (Piece& piece : pieces) {
        if (piece.written.fault) return false;
        if (piece.first) dc = 0;
        const uint64_t own = piece.written.dc.packed;
        piece.written.dc.packed = dc, dc += own;
    }
    for_each_piece([&](Piece& piece) { resolve_dc(job.shape, piece.run, piece.written.dc); });
    return true;
}

}  // namespace

VECTORISED Written write_run(const ScanCodes& codes, const uint8_t* data, int size, State entry,
                             BlockRun run) {
    return write_blocks<true>(codes, data, size, entry, run);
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
