// For rows that would leave a second warp idle. It has its own file, so that only they compile it.
#include "downscale_near.cuh"

KERNEL(DOWNSCALE_NARROW_THREADS, DOWNSCALE_NARROW_RESIDENT) downscale_narrow(const FilterJob job) {
    downscale_near<DOWNSCALE_NARROW_THREADS>(job);
}
