// The antialiasing filter for wide windows that are only a few rows high, where adding along the
// row is most of the work. Each segment is cut into short pieces, which share that work out.
//
// A FilterJob's x axis is cut as in triangle_pieces.h, but its `target_length` counts pixels.
#pragma once

#include "row_stream.h"
#include "triangle_pieces.h"

constexpr int FLAT_THREADS = 192;
constexpr int FLAT_RESIDENT = 3;
constexpr int FLAT_ROWS = 4;  // whose pieces are added up at once, so that more threads take part

// The first of the pieces under the rising side of window i. Those under its falling side follow.
INLINE int first_piece(const FilterAxis& axis, int i) { return i * axis.cell - axis.cell / 2; }
