// The limits that Python plans the tiles of row_stream.cuh by.
#pragma once

constexpr int STREAM_THREADS = 128;
constexpr int STREAM_SLOTS = 12;     // samples of each row, for each thread
constexpr int STREAM_MOST_HELD = 8;  // neighbouring pixels that a thread keeps to itself
