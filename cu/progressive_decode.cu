// Progressive decoding on the GPU, for large batches: a warp for each scan.
#include "progressive_decode.h"

#include "look_back.cuh"

KERNEL(WARP) decode_progressions(const ScanBatch batch) {
    __shared__ ScanJob job;
    __shared__ ScanCodes codes;
    load_shared<WARP>(job, batch.jobs[blockIdx.x]);
    const uint32_t* const ends = batch.segment_ends + job.first_segment;
    const bool valid =
        codes.build<WARP>(job, batch.standard_tables, threadIdx.x, [] { __syncthreads(); });
    bool damaged = __syncthreads_or(!valid) || !ends[job.segments - 1];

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
        damaged = scan.decode(n, stream + start, ends[n] - start, reach).fault;
    if (damaged) batch.damaged[blockIdx.x] = true;
    reach(job.frame.mcu_rows);
    if (!lane()) rows_done[blockIdx.x] = INT32_MAX;
}
