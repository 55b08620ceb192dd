// Downscaling a batch of narrow images, several to a tile.
#include "downscale_near.cuh"

KERNEL(DOWNSCALE_THREADS, DOWNSCALE_RESIDENT) downscale_abreast(const FilterJob job) {
    downscale_near<DOWNSCALE_THREADS, DownRows, true>(job);
}
