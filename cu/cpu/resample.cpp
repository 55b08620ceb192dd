#include "separable_loops.h"

STAGE resample(const FilterJob& job) {
    with_sample_type(job.source.type,
                     [&](auto zero) { filter_images<Triangles<decltype(zero)>>(job); });
}

STAGE resample_batch(const FilterBatch& batch) {
    const int bands = bands_for(batch.count);
    parallel_for(int64_t(batch.count) * bands, [&](int64_t i) {
        filter_band<Triangles<uint8_t>>(batch.jobs[i / bands], 0, i % bands, bands);
    });
}
