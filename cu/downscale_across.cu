// Downscaling along the rows of an image whose height grows.
#include "downscale_near.cuh"

// Each target row lies between two neighbouring rows of the source, which a thread holds.
struct BetweenRows {
    template <class T, class Line, class Source>
    static INLINE void walk(const FilterJob& job, const Tile& tile, Line& line,
                            const Source& source, const RowSegments& rows) {
        using Row = float[Line::SLOTS];
        Row even = {}, odd = {};  // which take turns as the upper, so that neither is copied
        int segment = 1;
        const auto append_rows_under = [&](int y, const Row& upper, const Row& lower) {
#pragma unroll 1
            for (; segment <= tile.height && rows.starts[segment] == y; ++segment) {
                const Weights* const weights = rows.weights + 2 * segment;
                Row sums;
#pragma unroll
                for (int i = 0; i < Line::SLOTS; ++i)
                    sums[i] = add_counted<T>(add_counted<T>(0, weights[0].falling, upper[i]),
                                             weights[1].falling, lower[i]);
                line.append_row(job, sums);
            }
        };
        const auto read = [&](const uint8_t* row, Row& samples) {
#pragma unroll
            for (int i = 0; i < Line::SLOTS; ++i)
                samples[i] = to_weigh(*reinterpret_cast<const T*>(row + line.offsets[i]));
        };
        // A window at the image's last row gives no weight to the next, whatever the ring has.
        source.for_each_half([&](int y, int bottom, const uint8_t* row) {
#pragma unroll 1
            for (; y < bottom; y += 2, row += 2 * source.pitch) {
                read(row, even);
                append_rows_under(y - 1, odd, even);
                read(row + source.pitch, odd);
                append_rows_under(y, even, odd);
            }
        });
        append_rows_under(source.height - 1, odd, odd);
    }
};

KERNEL(DOWNSCALE_ACROSS_THREADS, DOWNSCALE_ACROSS_RESIDENT)
downscale_across(const FilterJob job) {
    downscale_near<DOWNSCALE_ACROSS_THREADS, BetweenRows>(job);
}
