#include "separable.cuh"

KERNEL(FILTER_THREADS) resample(const FilterJob job) { filter_image<Triangles>(job); }

// For 8-bit images of differing sizes.
KERNEL(FILTER_THREADS) resample_batch(const FilterBatch batch) {
    __shared__ FilterMemory shared;
    const FilterJob& job =
        batch.jobs[find_job(batch.jobs, batch.count, &FilterJob::first_tile, blockIdx.x)];
    filter_tile<Triangles<uint8_t>>(job, blockIdx.x - job.first_tile, shared);
}
