// Combines the totals of pieces into the samples of a target. Windows that are too large for one
// thread block are cut into pieces, so that a few of them still fill a GPU.
#pragma once

#include "pool.h"

constexpr int MOST_SHARES = 1024;

// How the pieces along an axis belong to the target's pixels. The last pixel has all that are left.
struct PieceAxis {
    int32_t pieces;   // of each pixel
    int32_t missing;  // of the first pixel's, which would lie outside the source
    int32_t cell;     // the source pixels that a mean divides by
    int32_t last_cell;
};

struct Combination {
    Tensor pieces;  // their totals
    Tensor target;
    PieceAxis x;
    PieceAxis y;
    int32_t shares;  // of a sample's pieces: a power of two, up to MOST_SHARES
    int32_t first_tile;
};

struct Combining {
    Combination jobs[POOL_MOST_JOBS];
    int32_t count;
    int32_t reduction;  // a Reduction
};

// For pieces that are weighted already.
template <class T>
struct Sum : Mean<float> {
    using Sample = T;

    static INLINE T result(double total, double) { return to_sample<T>(total); }
};

// One target pixel's part of an axis.
struct PieceRange {
    uint32_t first, count, cell;

    INLINE PieceRange(const PieceAxis& axis, int i, int pixels, int pieces) {
        const bool is_last = i + 1 == pixels;
        first = i ? i * axis.pieces - axis.missing : 0;
        count = (is_last ? pieces : (i + 1) * axis.pieces - axis.missing) - first;
        cell = is_last ? axis.last_cell : axis.cell;
    }
};

// The pieces of one target sample. They are combined in shares, and those as a tree.
template <class R>
struct PiecesOfSample {
    using Total = typename R::GrandTotal;

    const Combination& job;
    PieceRange across, down;
    const uint8_t* first;
    typename R::Sample* target;

    INLINE PiecesOfSample(const Combination& job, int64_t image, int y, int x, int c)
        : job(job),
          across(job.x, x, job.target.width, job.pieces.width),
          down(job.y, y, job.target.height, job.pieces.height),
          first(element<uint8_t>(job.pieces, image, down.first, across.first, c)),
          target(element<typename R::Sample>(job.target, image, y, x, c)) {}

    INLINE auto at(uint32_t y, uint32_t x) const {
        return *reinterpret_cast<const typename R::Total*>(first + y * job.pieces.row_stride +
                                                           x * job.pieces.column_stride);
    }

    INLINE Total share(int which) const {
        constexpr int IN_FLIGHT = 8;
        Total total = R::NOTHING;
        const uint32_t right = job.shares % across.count, lower = job.shares / across.count;
        for (uint32_t x = which % across.count, y = which / across.count; y < down.count;) {
            typename R::Total pieces[IN_FLIGHT];
#pragma unroll
            for (auto& piece : pieces) {
                piece = y < down.count ? at(y, x) : R::NOTHING;
                x += right, y += lower;
                if (x >= across.count) x -= across.count, ++y;
            }
#pragma unroll
            for (const auto piece : pieces) total = R::combine(total, Total(piece));
        }
        return total;
    }

    INLINE void finish(Total total) const {
        *target = R::result(total, double(across.cell) * down.cell);
    }
};
