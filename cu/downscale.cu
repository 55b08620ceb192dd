#include "downscale_near.cuh"

KERNEL(DOWNSCALE_THREADS, DOWNSCALE_RESIDENT) downscale(const FilterJob job) {
    downscale_near<DOWNSCALE_THREADS>(job);
}
