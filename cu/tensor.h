// A strided array of up to four axes, as the toolkit's stages see it.
#pragma once

#include "common.h"

enum ElementType { UINT8, UINT16, INT16, INT32, FLOAT32, FLOAT64 };

// Strides are in bytes, and may be zero or negative.
struct Tensor {
    uint8_t* data;
    int64_t images;
    int64_t height;
    int64_t width;
    int64_t channels;
    int64_t image_stride;
    int64_t row_stride;
    int64_t column_stride;
    int64_t channel_stride;
    int32_t type;  // an ElementType
};

template <class T> INLINE T* element(const Tensor& t, int64_t n, int64_t y, int64_t x, int64_t c) {
    return reinterpret_cast<T*>(t.data + n * t.image_stride + y * t.row_stride +
                                x * t.column_stride + c * t.channel_stride);
}
