// Decimation is a copy: Python describes the samples to keep as a view with longer strides.
#pragma once

#include "strips.h"

struct Decimation {
    Tensor source;  // of the target's shape
    Tensor target;  // packed
    // A row may be all of a small image. After each of its lines, the source skips some bytes.
    int64_t skip;
    uint32_t line;  // pixels
    Strips strips;
};
