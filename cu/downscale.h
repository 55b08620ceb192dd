// The limits that Python plans the tiles of segments.cuh by.
#pragma once

constexpr int DOWNSCALE_ROW_WEIGHTS = 448;  // for a tile's segments of rows, `cell` for each
constexpr int DOWNSCALE_MOST_ROWS = 127;    // of a tile

// Each kernel's threads, and its thread blocks on a multiprocessor.
constexpr int DOWNSCALE_THREADS = 64;
constexpr int DOWNSCALE_RESIDENT = 8;
constexpr int DOWNSCALE_NARROW_THREADS = 32;
constexpr int DOWNSCALE_NARROW_RESIDENT = 14;
constexpr int DOWNSCALE_ACROSS_THREADS = 64;
constexpr int DOWNSCALE_ACROSS_RESIDENT = 8;
constexpr int DOWNSCALE_FAR_THREADS = 128;
constexpr int DOWNSCALE_FAR_RESIDENT = 4;
constexpr int DOWNSCALE_GENTLE_THREADS = 64;
constexpr int DOWNSCALE_GENTLE_RESIDENT = 6;
constexpr int DOWNSCALE_HALF_THREADS = 64;
constexpr int DOWNSCALE_HALF_RESIDENT = 6;

// For downscale_gentle.cuh: the bytes of a row of the ring for each thread, and a run's pixels.
constexpr int DOWNSCALE_GENTLE_SLOTS = 20;
constexpr int DOWNSCALE_HALF_SLOTS = 28;
constexpr int GENTLE_PIXELS = 4;

// What a thread has registers for, among all its runs.
constexpr int GENTLE_SAMPLES = 16;  // of the target
constexpr int GENTLE_WEIGHTS = 40;
