// Host copies on several threads: one thread moves a fifth of what the PCIe bus can.
#pragma once

#include "common.h"

struct Copy {
    uint8_t* to;
    const uint8_t* from;
    int64_t size;
    int64_t start;  // its place when all the copies are laid end to end
};

// The part of the copies that lies in [begin, end) when they are laid end to end.
struct CopyWindow {
    const Copy* copies;
    int64_t count;
    int64_t begin;
    int64_t end;
};
