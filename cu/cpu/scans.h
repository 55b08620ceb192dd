// What the CPU's scan decoders share.
#pragma once

#include "huffman_decode.h"

Written write_run(const ScanCodes& codes, const uint8_t* data, int size, State entry, BlockRun run,
                  BitCount stop = INT64_MAX);
