#include "downscale_gentle.cuh"

KERNEL(DOWNSCALE_HALF_THREADS, DOWNSCALE_HALF_RESIDENT) downscale_half_across(const FilterJob job) {
    downscale_gently<2, DOWNSCALE_HALF_SLOTS, BetweenRows>(job);
}
