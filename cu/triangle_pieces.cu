#include "triangle_pieces.h"

#include "row_stream.cuh"

constexpr int THREADS = TRIANGLE_PIECE_THREADS;

struct PieceMemory {
    Ring<THREADS> ring;
    float lines[2][banked(Ring<THREADS>::SAMPLES)];  // for each Side
};

// Each thread sums some columns of a row of pieces, and then one side of one channel of a piece.
template <class T, class Rows>
INLINE void weigh_tile(const FilterJob& job, const Tile& tile, int left, const Rows& source,
                       PieceMemory& shared) {
    const int t = threadIdx.x, channels = job.source.channels;
    decltype(source.offset_of({})) offsets[STREAM_SLOTS];
#pragma unroll
    for (int i = 0; i < STREAM_SLOTS; ++i)
        offsets[i] = source.offset_of(place_of(i * THREADS + t, channels));
    const SamplePlace own = place_of(t / 2, channels);
    const bool has_piece = own.x < tile.width;
    const TrianglePiece across(job.x, tile.left + (has_piece ? own.x : 0), SUM_GAIN<T>);

    int y = tile.top;
    TrianglePiece down(job.y, y, WEIGHT_GAIN<T>);
    int end = down.count;
    float sums[2][STREAM_SLOTS] = {}, position = 0;
    source.for_each_half([&](int top, int bottom, const uint8_t* row) {
#pragma unroll 1
        while (true) {
#pragma unroll 1
            for (const int stop = lesser(end, bottom); top < stop; ++top, row += source.pitch) {
                const float rising = down.weight(RISING, position);
                const float falling = down.weight(FALLING, position++);
#pragma unroll
                for (int i = 0; i < STREAM_SLOTS; ++i) {
                    const float x = to_weigh(*reinterpret_cast<const T*>(row + offsets[i]));
                    sums[RISING][i] = add_counted<T>(sums[RISING][i], rising, x);
                    sums[FALLING][i] = add_counted<T>(sums[FALLING][i], falling, x);
                }
            }
            if (top < end) break;
            __syncthreads();
#pragma unroll
            for (int side = 0; side < 2; ++side)
#pragma unroll
                for (int i = 0; i < STREAM_SLOTS; ++i) {
                    shared.lines[side][banked(i * THREADS) + banked(t)] = sums[side][i];
                    sums[side][i] = 0;
                }
            __syncthreads();
            const int start = (across.first - left) * channels + own.channel;
            const int slot = t % 2 ? down.slots[FALLING] : down.slots[RISING];
            if (has_piece)
                finish_piece<T>(job, across, tile.image, slot, own.channel, [&](int k) {
                    return shared.lines[t % 2][banked(start + k * channels)];
                });
            if (++y == tile.top + tile.height) break;
            down = TrianglePiece(job.y, y, WEIGHT_GAIN<T>);
            end += down.count, position = 0;
        }
    });
}

template <template <class, int> class Rows>
INLINE void weigh_pieces(const FilterJob& job) {
    __shared__ PieceMemory shared;
    const Tile tile(job, blockIdx.x);
    Region region = {piece_start(job.x, tile.left), piece_start(job.y, tile.top)};
    region.width = piece_start(job.x, tile.left + tile.width) - region.left;
    region.height = piece_start(job.y, tile.top + tile.height) - region.top;
    with_sample_type(job.source.type, [&](auto zero) {
        using T = decltype(zero);
        weigh_tile<T>(job, tile, region.left,
                      Rows<T, THREADS>(job.source, tile.image, region, shared.ring), shared);
    });
}

KERNEL(THREADS, TRIANGLE_PIECE_RESIDENT) stream_triangles(const FilterJob job) {
    weigh_pieces<RowStream>(job);
}

KERNEL(THREADS) triangle_pieces(const FilterJob job) { weigh_pieces<InPlace>(job); }
