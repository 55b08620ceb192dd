#include "separable.cuh"

FILTER_KERNEL resample(const FilterJob job) {
    __shared__ FilterMemory shared;
    with_sample_type(job.source.type, [&](auto zero) {
        filter_tile<Triangles<decltype(zero)>>(job, blockIdx.x, shared);
    });
}

// For 8-bit images of differing sizes.
FILTER_KERNEL resample_batch(const FilterBatch batch) {
    __shared__ FilterMemory shared;
    __shared__ FilterJob job;  // its fields are read too often to stay in global memory
    const int own = find_job(batch.jobs, batch.count, &FilterJob::first_tile, blockIdx.x);
    load_shared<FILTER_THREADS>(job, batch.jobs[own]);
    filter_tile<Triangles<uint8_t>>(job, blockIdx.x - job.first_tile, shared);
}
