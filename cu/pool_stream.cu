#include "pool_stream.cuh"

// One job is the common case, and is a twentieth faster when its fields have fixed addresses.
KERNEL(THREADS, POOL_RESIDENT) stream_cells(const Pooling p) { pool_tile(p, 0); }
