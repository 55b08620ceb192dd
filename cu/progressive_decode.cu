// Progressive decoding on the GPU, for large batches: a warp for each scan.
#include "progressive_decode.h"

#include "look_back.cuh"

// The symbol that would start at each bit of a stretch of the stream. The lanes look them up side
// by side, which leaves little to do between one true symbol and the next.
struct SymbolWindow {
    static constexpr int BITS = 32 * WARP;
    static constexpr int OVERSHOOT = 96;  // more than a symbol and its correction bits take
    static constexpr uint16_t OUTSIDE = Symbol::END << 10;  // it stops a block, and has no length

    uint16_t symbols[BITS + OVERSHOOT];

    INLINE void fill(const DecodeTable& table, const uint8_t* data, int start, int end) {
        __syncwarp();
        BitReader bits(data, lesser(start + 32 * lane(), end));
        bool invalid;  // decoding the block finds that out
#pragma unroll 1
        for (int i = 0; i < 32; ++i, bits.take(1))
            symbols[32 * lane() + i] = table.look_up(bits, invalid).packed;
        for (int i = lane(); i < OVERSHOOT; i += WARP) symbols[BITS + i] = OUTSIDE;
        __syncwarp();
    }
};

// A warp takes 32 blocks at a time. It skims their bits to find where each starts, which is all
// that must be done in order, and then each lane decodes one.
struct AcRow {
    const ProgressiveScan& scan;
    const uint8_t* data;
    mutable int window_start = -SymbolWindow::BITS;

    // For each block, the known coefficients that a refining scan has passed at its nth zero.
    using Passed = uint8_t[BLOCK + 4];

    // Returns the number of zeros at which the band is used up. Known coefficients after the last
    // zero count as one more.
    static INLINE int tabulate(const BandDecoder& decoder, uint64_t known, Passed& passed) {
        int zeros = passed[0] = 0;
        for (int k = decoder.first; k <= decoder.last; ++k)
            if (!(known >> k & 1)) passed[zeros + 1] = k - decoder.first - zeros, ++zeros;
        return zeros + (known >> decoder.last & 1);
    }

    // Moves past one block's symbols, as if they had no correction bits between them.
    INLINE void skim(int& position, int& empty_blocks, int zeros, const volatile Passed& passed,
                     int end) const {
        __shared__ SymbolWindow window;
        for (int zero = 0, corrections = 0; !empty_blocks && zero < zeros;) {
            if (position + corrections - window_start >= window.BITS)
                window.fill(scan.ac_table(), data, window_start = position + corrections, end);
            Symbol symbol;
            int earlier;
            do {
                symbol = {window.symbols[position - window_start + corrections]},
                earlier = corrections;
                position += symbol.length(), zero += symbol.advance();
                corrections = passed[lesser(zero, BLOCK)];  // volatile, so it overlaps the branch
            } while (zero < zeros);
            if (symbol.packed == window.OUTSIDE) {
                zero -= Symbol::END, corrections = earlier;
            } else if (symbol.advance() == Symbol::END) {
                const int after_code = position + earlier - symbol.size();
                empty_blocks =
                    symbol.size()
                        ? symbol.run_of_blocks(BitReader(data, after_code).take(symbol.size()))
                        : 1;
            }
        }
        empty_blocks -= empty_blocks > 0;
    }

    // A refinement reads each coefficient that it writes, which is slow in global memory.
    INLINE void decode_block(BandDecoder& decoder, bool refine, int64_t n) const {
        __shared__ __align__(16) int16_t copies[WARP][BLOCK + 8];
        int16_t *const block = scan.coefficients + BLOCK * n, *const copy = copies[lane()];
        if (!refine) return decoder.read_ac(false, scan.ac_table(), block, scan.masks[n]);
        const auto move = [](int16_t* to, const int16_t* from, int first) {
#pragma unroll
            for (int i = first; i < BLOCK; i += 8)
                *reinterpret_cast<uint4*>(to + i) = *reinterpret_cast<const uint4*>(from + i);
        };
        move(copy, block, 0);
        decoder.read_ac(true, scan.ac_table(), copy, scan.masks[n]);
        for (int i = 1; i < 8; ++i) block[i] = copy[i];  // another scan may be writing the DC
        move(block, copy, 8);
    }

    INLINE int operator()(BandDecoder& decoder, BlockRow row, int x, int stop, int end) const {
        __shared__ Passed passed[WARP];
        const bool refine = scan.job.shape.high_bit;
        int position = decoder.bits.position();
        for (; x < stop && !decoder.invalid; x += WARP) {
            const int count = lesser(WARP, stop - x);
            const int64_t own = row[x + lesser(lane(), count - 1)];
            const uint64_t known = refine ? scan.masks[own] & decoder.band() : 0;
            const int zeros = tabulate(decoder, known, passed[lane()]), knowns = bit_count(known);
            __syncwarp();
            BandDecoder mine = decoder;
            int own_start = 0, own_end = -1;
            for (int i = 0; i < count && position <= end; ++i) {
                if (i == lane()) own_start = position, mine.empty_blocks = decoder.empty_blocks;
                const int corrections = __shfl_sync(ALL_LANES, knowns, i);
                skim(position, decoder.empty_blocks, __shfl_sync(ALL_LANES, zeros, i), passed[i],
                     end);
                position += corrections;
                if (i == lane()) own_end = position;
            }
            mine.bits = BitReader(data, own_start);
            if (own_end >= 0) decode_block(mine, refine, own);
            const bool agrees = mine.is_sound(end) && mine.bits.position() == own_end;
            decoder.invalid = __ballot_sync(ALL_LANES, lane() < count && !agrees);
            __syncwarp();
        }
        decoder.bits = BitReader(data, lesser(position, end));
        return stop;
    }
};

KERNEL(WARP) decode_progressions(const ScanBatch batch) {
    __shared__ ScanJob job;
    __shared__ ScanCodes codes;
    load_shared<WARP>(job, batch.jobs[blockIdx.x]);
    const uint32_t* const ends = batch.segment_ends + job.first_segment;
    const bool valid =
        codes.build<WARP>(job, batch.standard_tables, threadIdx.x, [] { __syncthreads(); });
    bool damaged = __syncthreads_or(!valid) || !ends[job.segments - 1];
    if (lane() && !job.shape.first) return;  // DC scans are short

    SharedWord* const rows_done = batch.words + batch.chunks;
    const int earlier = earlier_scan(batch.jobs, blockIdx.x);
    const auto reach = [&](uint64_t row) {
        __threadfence();
        __syncwarp();
        if (!lane()) rows_done[blockIdx.x] = row;
        while (!lane() && earlier >= 0 && rows_done[earlier] <= row) __nanosleep(500);
        __syncwarp();
        __threadfence();
    };
    const ProgressiveScan scan{job, codes, batch.coefficients, batch.masks};
    const uint8_t* const stream = batch.streams + job.stream;
    for (int n = 0, start = 0; n < job.segments && !damaged; start = ends[n++])
        damaged =
            scan.decode(n, stream + start, ends[n] - start, reach, AcRow{scan, stream + start})
                .fault;
    if (damaged) batch.damaged[blockIdx.x] = true;
    reach(job.frame.mcu_rows);
    if (!lane()) rows_done[blockIdx.x] = INT32_MAX;
}
