// Runs a frame's scans side by side, each a little behind the one that it builds on.
#include "host_scans.h"

#include <atomic>
#include <vector>

#include "cpu.h"
#include "markers.h"
#include "progressive_decode.h"
#include "scans.h"

namespace {

struct alignas(64) Progress {
    std::atomic<int> rows{0};  // of the frame's MCUs
};

VECTORISED Decoded decode_progressive(const ProgressiveScan scan, int segment, const uint8_t* data,
                                      int size, Progress& progress, const Progress* earlier) {
    const auto reach = [&](int row) {
        progress.rows.store(row, std::memory_order_release);
        if (earlier) wait_until([&] { return earlier->rows.load() > row; });
    };
    const DecodeTable& table = scan.ac_table();
    const bool refine = scan.job.shape.high_bit;
    const auto ac_row = [&](BandDecoder& decoder, BlockRow row, int x, int stop,
                            BitCount end) INLINE_LAMBDA {
        for (; x < stop; ++x) {
            const int16_t* const ahead = scan.coefficients + BLOCK * row[x + 4];
            prefetch(ahead), prefetch(ahead + BLOCK / 2);
            decoder.read_ac(refine, table, scan.coefficients + BLOCK * row[x], scan.masks[row[x]]);
            if (UNLIKELY(!decoder.is_sound(end))) break;
        }
        return x;
    };
    return scan.decode(segment, data, size, reach, ac_row);
}

// Where an unstuffed byte of a segment is in the file's data.
const uint8_t* stuffed_position(const uint8_t* at, const uint8_t* end, int64_t count) {
    for (; count && at < end; ++at) count -= *at != MARKER_PREFIX;
    return at;
}

class HostScan {
    const HostScanBatch& batch;
    const ScanJob& job;
    FaultReport& report;
    Progress& progress;
    const Progress* const earlier;
    const int columns = scan_columns(job.frame, job.shape);
    const int mcus = columns * scan_rows(job.frame, job.shape);
    const int interval = job.restart_interval ? job.restart_interval : mcus;
    uint8_t* const stream = batch.streams + job.stream;
    ScanCodes codes;

    void note(Fault fault, int mcu, const uint8_t* where) {
        if (!report.fault) report = {fault, mcu, mcus, int(where - job.data)};
    }

    Decoded sequential(int segment, int size) {
        const ScanBlocks scan(job.frame, job.shape, job.restart_interval);
        BlockRun run =
            run_of(batch.coefficients, scan, job.shape.mcu_blocks, segment, 0, INT32_MAX);
        const Written written = write_run(codes, stream, size, 0, run);
        run.count = written.blocks;
        if (written.fault) memset(run.blocks + int64_t(BLOCK) * run.count, 0, 2 * BLOCK);
        resolve_dc(job.shape, run, {});
        return {written.fault, written.blocks / job.shape.mcu_blocks, written.end};
    }

    Decoded progressive(int segment, int size) {
        return decode_progressive({job, codes, batch.coefficients, batch.masks}, segment, stream,
                                  size, progress, earlier);
    }

    void decode_segments() {
        const uint8_t *at = job.data, *const end = at + job.size;
        for (int n = 0; n < job.segments;) {
            Segment segment = unstuff_segment(at, end, stream);
            memset(stream + segment.size, 0, STREAM_PADDING);
            const Decoded done =
                job.shape.progressive ? progressive(n, segment.size) : sequential(n, segment.size);
            if (done.fault) {
                const int64_t bytes = lesser<int64_t>(done.position / 8, segment.size);
                note(done.fault, n * interval + done.mcus, stuffed_position(at, end, bytes));
            }
            if (++n == job.segments) return;
            if (segment.marker != restart_marker(n - 1)) {
                const Fault fault = is_restart(segment.marker) ? BAD_RESTART : ENDS_EARLY;
                note(fault, n * interval, segment.next - (segment.marker ? 2 : 0));
                if (!resynchronise(segment, n, end)) return;
            }
            at = segment.next;
        }
    }

    // Moves on to a restart marker. One that is a little ahead shows that segments were lost.
    bool resynchronise(Segment& segment, int& n, const uint8_t* end) {
        for (; segment.marker && segment.marker != END_OF_IMAGE;
             segment = unstuff_segment(segment.next, end, stream)) {
            const int ahead = (segment.marker - restart_marker(n - 1)) & 7;
            if (!is_restart(segment.marker) || ahead >= 6) continue;
            if (ahead <= 2) n += ahead;
            return true;
        }
        return false;
    }

  public:
    HostScan(const HostScanBatch& batch, int index, Progress& progress, const Progress* earlier)
        : batch(batch),
          job(batch.jobs[index]),
          report(batch.reports[index]),
          progress(progress),
          earlier(earlier) {}

    void decode() {
        report = {};
        if (codes.build<1>(job, batch.standard_tables, 0, [] {})) decode_segments();
        else note(BAD_TABLE, 0, job.data);
        if (earlier) wait_until([&] { return earlier->rows.load() == INT32_MAX; });
        progress.rows = INT32_MAX;
    }
};

void decode_frame(const HostScanBatch& batch, int first, int count) {
    const Frame& frame = batch.jobs[first].frame;
    const int64_t blocks = int64_t(mcu_count(frame)) * frame.sampling.mcu_blocks;
    parallel_ranges(blocks, 2048, [&](int64_t begin, int64_t end) {
        memset(batch.coefficients + BLOCK * (frame.first_block + begin), 0,
               2 * BLOCK * (end - begin));
        memset(batch.masks + frame.first_block + begin, 0, 8 * (end - begin));
    });
    std::vector<Progress> progress(count);
    parallel_for(count, [&](int scan) {
        const int earlier = earlier_scan(batch.jobs + first, scan);
        HostScan(batch, first + scan, progress[scan], earlier < 0 ? nullptr : &progress[earlier])
            .decode();
    });
}

}  // namespace

STAGE decode_host_scans(const HostScanBatch& batch) {
    std::vector<int> starts;
    for (int i = 0; i < batch.count; ++i)
        if (!i || batch.jobs[i].frame.first_block != batch.jobs[i - 1].frame.first_block)
            starts.push_back(i);
    const int frames = starts.size();
    starts.push_back(batch.count);
    const auto decode = [&](int i) { decode_frame(batch, starts[i], starts[i + 1] - starts[i]); };
    // One frame's scans keep only about three threads busy.
    if (frames >= 3) parallel_for(frames, decode);
    else for_each_job(frames, decode);
}
