// Downscaling along the rows of an image whose height grows.
#include "downscale_near.cuh"

// Each target row lies between two neighbouring rows of the source, which a thread holds.
struct BetweenRows {
    template <class Line, class T, int THREADS>
    static INLINE void walk(const FilterJob& job, const SegmentedTile& tile, Line& line,
                            const int (&offsets)[Line::SLOTS], const RowStream<T, THREADS>& source,
                            const DownscaleMemory<THREADS>& shared) {
        float upper[Line::SLOTS] = {}, lower[Line::SLOTS] = {};
        int segment = 1;
        const auto append_rows_under = [&](int y) {
#pragma unroll 1
            for (; shared.row_starts[segment] == y; ++segment) {
                const Weights* const weights = shared.row_weights + 2 * segment;
                float sums[Line::SLOTS];
#pragma unroll
                for (int i = 0; i < Line::SLOTS; ++i)
                    sums[i] = add_counted<T>(add_counted<T>(0, weights[0].falling, upper[i]),
                                             weights[1].falling, lower[i]);
                line.append_row(job, sums);
            }
        };
        source.for_each_half([&](int y, int bottom, const uint8_t* row) {
#pragma unroll 1
            for (; y < bottom; ++y, row += source.pitch) {
#pragma unroll
                for (int i = 0; i < Line::SLOTS; ++i)
                    lower[i] = to_weigh(*reinterpret_cast<const T*>(row + offsets[i]));
                append_rows_under(y - 1);
                memcpy(upper, lower, sizeof lower);
            }
        });
        append_rows_under(source.height - 1);  // these windows hold only the image's last row
    }
};

KERNEL(DOWNSCALE_ACROSS_THREADS, DOWNSCALE_ACROSS_RESIDENT)
downscale_across(const FilterJob job) {
    downscale_near<DOWNSCALE_ACROSS_THREADS, BetweenRows>(job);
}
