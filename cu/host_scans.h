// Scans that the CPU decodes for either backend, each from start to end: progressive ones, and
// damaged ones, where it finds the first fault and saves what it can.
#pragma once

#include "huffman_decode.h"

struct FaultReport {
    int32_t fault;   // the first Fault in a scan
    int32_t mcu;     // where it is
    int32_t mcus;    // in the scan
    int32_t offset;  // in its data
};

// The scans of one frame are next to each other, in the file's order.
struct HostScanBatch {
    const ScanJob* jobs;
    const HuffmanSpec* standard_tables;
    int16_t* coefficients;
    uint64_t* masks;  // one for each block
    uint8_t* streams;
    FaultReport* reports;
    int32_t count;
};
