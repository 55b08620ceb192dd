// Progressive decoding on the GPU, for large batches: a warp for each scan.
#include "progressive_decode.h"

#include "look_back.cuh"

// A warp takes 32 blocks at a time. It skims their bits to find where each starts, which is all
// that must be done in order, and then each lane decodes one.
struct AcRow {
    const ProgressiveScan& scan;
    const uint8_t* data;

    // For each block, the known coefficients that a refining scan has passed at its nth zero.
    using Passed = uint8_t[BLOCK + 4];

    static INLINE void tabulate(const BandDecoder& decoder, uint64_t known, Passed& passed) {
        int zeros = 0;
        for (int k = decoder.first; k <= decoder.last; ++k)
            if (!(known >> k & 1)) passed[zeros + 1] = k - decoder.first - zeros, ++zeros;
        passed[zeros + 1] = bit_count(known);
    }

    // Moves past one block, whose band has `zeros` coefficients that are still zero.
    INLINE void skim(int& position, int& empty_blocks, int zeros, int known,
                     const Passed& passed) const {
        const DecodeTable& table = scan.ac_table();
        int zero = 0, corrected = 0;
        for (bool invalid; !empty_blocks && (zero < zeros || corrected < known);) {
            BitReader bits(data, position);
            const Symbol symbol = table.look_up(bits, invalid);
            position += symbol.length();
            if (symbol.advance() == Symbol::END) {
                empty_blocks = symbol.run_of_blocks(bits.take(symbol.length()));
                break;
            }
            zero = lesser(zero + symbol.advance(), zeros + 1);
            position -= corrected, position += corrected = passed[zero];
        }
        position += known - corrected, empty_blocks -= empty_blocks > 0;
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
            const int known_count = bit_count(known);
            tabulate(decoder, known, passed[lane()]);
            __syncwarp();
            BandDecoder mine = decoder;
            int own_start = 0, own_end = -1;
            for (int i = 0; i < count && position <= end; ++i) {
                if (i == lane()) own_start = position, mine.empty_blocks = decoder.empty_blocks;
                const int knowns = __shfl_sync(ALL_LANES, known_count, i);
                skim(position, decoder.empty_blocks, decoder.last - decoder.first + 1 - knowns,
                     knowns, passed[i]);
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
