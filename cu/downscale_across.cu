// Downscaling along the rows of an image whose height grows.
#include "downscale_near.cuh"

KERNEL(DOWNSCALE_ACROSS_THREADS, DOWNSCALE_ACROSS_RESIDENT)
downscale_across(const FilterJob job) {
    downscale_near<DOWNSCALE_ACROSS_THREADS, BetweenRows>(job);
}
