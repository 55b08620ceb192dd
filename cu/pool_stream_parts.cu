#include "pool_stream.cuh"

KERNEL(THREADS, POOL_RESIDENT) stream_parts(const Pooling p) {
    pool_tile(p, own_job(p.jobs, p.count));
}
