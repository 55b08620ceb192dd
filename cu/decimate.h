// Decimation is a copy: Python describes the samples to keep as a view with longer strides.
#pragma once

#include "strips.h"

struct Decimation {
    Tensor source;  // of the target's shape
    Tensor target;  // packed
    Strips strips;
};
