// From a Tensor's run-time element type to code that is compiled for it.
#pragma once

#include "tensor.h"

template <class T> constexpr ElementType TYPE_OF = UINT8;
template <> inline constexpr ElementType TYPE_OF<uint16_t> = UINT16;
template <> inline constexpr ElementType TYPE_OF<int16_t> = INT16;
template <> inline constexpr ElementType TYPE_OF<int32_t> = INT32;
template <> inline constexpr ElementType TYPE_OF<float> = FLOAT32;
template <> inline constexpr ElementType TYPE_OF<double> = FLOAT64;

template <class T> constexpr bool IS_FLOAT = TYPE_OF<T> >= FLOAT32;

// Calls visit(T()) for the one of `Types` that `type` names.
template <class... Types, class Visit> INLINE void with_type(int type, const Visit& visit) {
    ((type == TYPE_OF<Types> ? visit(Types()) : void()), ...);
}

// Takes the fastest-moving coordinate, on an axis of `length`, off a flat index. It has 32 bits
// because a GPU divides 64 several times more slowly.
INLINE int64_t peel(uint32_t& index, int64_t length) {
    const uint32_t coordinate = index % uint32_t(length);
    index /= uint32_t(length);
    return coordinate;
}
