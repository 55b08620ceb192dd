// Short rows would leave most of a thread block idle, so it works on several images side by side.
// They share their weights, and each row's loop.
#pragma once

#include "tensor.h"

struct Abreast {
    int32_t images;
    int32_t pitch;  // between their rows in shared memory, which gives each its skew in the source
};

// Group `number` of a batch, the last of which may have fewer images. Sets `number` to its first.
INLINE Abreast group_of(const Tensor& batch, const Abreast& abreast, uint32_t& number) {
    number *= abreast.images;
    return {int(lesser<int64_t>(abreast.images, batch.images - number)), abreast.pitch};
}

// One lane's share of copying a row of each image in 16-byte words.
struct CopyShare {
    uint32_t image, first, step;  // the last two in bytes
    bool is_idle;

    INLINE CopyShare(const Abreast& abreast, uint32_t lane, uint32_t lanes)
        : image(0), first(16 * lane), step(16 * lanes), is_idle(false) {
        if (abreast.images == 1) return;  // without dividing
        step = lanes / abreast.images * 16;
        image = 16 * lane / step, first = 16 * lane % step, is_idle = image >= abreast.images;
    }
};
