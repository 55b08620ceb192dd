// The limits that Python plans the tiles of downscale.cu by.
#pragma once

constexpr int DOWNSCALE_ROW_WEIGHTS = 448;  // for a tile's segments of rows, `cell` for each
constexpr int DOWNSCALE_MOST_ROWS = 127;    // of a tile
constexpr int DOWNSCALE_RESIDENT = 4;       // thread blocks on a multiprocessor
