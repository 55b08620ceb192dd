#include "decimate.h"

#include "pack_pixels.h"
#include "row_loop.h"

namespace {

template <class T, int C>
VECTORISED void copy_row(const Decimation& p, int64_t image, int64_t y) {
    const Tensor source = p.source;
    const uint8_t* row = row_start(source, image, y);
    for (int64_t x = 0; x < p.target.width; x += p.line, row += p.skip)
        pack_pixels<C>(source, reinterpret_cast<const T*>(row + x * source.column_stride),
                       element<T>(p.target, image, y, x, 0), p.line);
}

}  // namespace

STAGE decimate(const Decimation& p) {
    with_pixel_type(p.source, [&](auto zero, auto channels) {
        parallel_rows(p.target, [&](int64_t image, int64_t y) {
            copy_row<decltype(zero), decltype(channels)::value>(p, image, y);
        });
    });
}
