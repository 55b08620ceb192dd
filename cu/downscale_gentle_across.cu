#include "downscale_gentle.cuh"

KERNEL(DOWNSCALE_GENTLE_THREADS, DOWNSCALE_GENTLE_RESIDENT)
downscale_gentle_across(const FilterJob job) {
    downscale_gently<1, DOWNSCALE_GENTLE_SLOTS, BetweenRows>(job);
}
