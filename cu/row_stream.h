// The limits that Python plans the tiles of row_stream.cuh by.
#pragma once

constexpr int STREAM_SLOTS = 12;  // samples of each row, for each thread
