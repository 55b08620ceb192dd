// A run is as many pixels of a row as one of a GPU's threads loads at once (pixel_runs.cuh).
#pragma once

constexpr int RUN_BYTES = 16;  // of each channel, so that planes add up as packed pixels do

template <class T>
constexpr int RUN_PIXELS = RUN_BYTES / sizeof(T);
