// Arrays as the toolkit's stages see them: a grid of 8x8 tiles, behind any leading axes.
#pragma once

#include "element_types.h"
#ifdef __CUDACC__
#include "skewed_words.cuh"
#endif

constexpr int TILE_AXES = 8;       // of the grid, fastest first: columns, rows, the leading axes
constexpr int TILES_AT_ONCE = 32;  // in a GPU thread block

// Strides are in bytes, and may be zero or negative.
struct TileLayout {
    int64_t tile_strides[TILE_AXES];
    int64_t row_stride;
    int64_t column_stride;
    int64_t channel_stride;
    int64_t height;  // of a plane, in samples
    int64_t width;
    int32_t type;  // an ElementType
};

struct TileGrid {
    TileLayout from;
    TileLayout to;
    uint32_t lengths[TILE_AXES];
    uint32_t tiles;
};

struct TileJob {
    const uint8_t* from;
    uint8_t* to;
    uint8_t* refused;      // set by a stage that meets a value with no right result
    const int32_t* table;  // an entry for each position in a tile
    int32_t inverse;
    int32_t cell_width;  // of chroma sampling
    int32_t cell_height;
    TileGrid grid;
};

struct Tile {
    const uint8_t* from;
    uint8_t* to;
    int64_t top, left;  // in the target's plane
};

INLINE Tile locate_tile(const TileJob& p, uint32_t index) {
    Tile tile = {p.from, p.to};
#pragma unroll
    for (int axis = 0; axis < TILE_AXES; ++axis) {
        if (!index) break;
        if (p.grid.lengths[axis] == 1) continue;
        const int64_t i = peel(index, p.grid.lengths[axis]);
        tile.from += i * p.grid.from.tile_strides[axis];
        tile.to += i * p.grid.to.tile_strides[axis];
        if (axis == 0) tile.left = 8 * i;
        if (axis == 1) tile.top = 8 * i;
    }
    return tile;
}

INLINE int64_t offset_of(const TileLayout& layout, int64_t y, int64_t x = 0) {
    return y * layout.row_stride + x * layout.column_stride;
}

template <class Visit> INLINE void with_integer_type(int type, const Visit& visit) {
    with_type<uint8_t, uint16_t, int16_t, int32_t>(type, visit);
}

template <class Visit> INLINE void with_number_type(int type, const Visit& visit) {
    with_type<uint8_t, uint16_t, int16_t, int32_t, float, double>(type, visit);
}

// A GPU moves up to 16 bytes at once, if they are aligned. A CPU needs no alignment.
#ifdef __CUDACC__
template <class T, int N>
constexpr int RUN_ALIGNMENT = N * sizeof(T) % 16 == 0 ? 16 : N * sizeof(T) % 8 == 0 ? 8 : 4;
#else
template <class T, int N> constexpr int RUN_ALIGNMENT = sizeof(T);
#endif

// Neighbouring samples of a row.
template <class T, int N = 8> struct alignas(RUN_ALIGNMENT<T, N>) Run {
    T values[N];

    INLINE T& operator[](int i) { return values[i]; }
    INLINE const T& operator[](int i) const { return values[i]; }

    static INLINE bool is_packed(const uint8_t* at, int64_t stride, int64_t available = N) {
        return stride == sizeof(T) && available >= N &&
               (alignof(Run) == sizeof(T) || uintptr_t(at) % alignof(Run) == 0);
    }

    // Past the `available` samples, it repeats the last.
    static INLINE Run read(const uint8_t* at, int64_t stride, int64_t available = N) {
        Run run[1];
        read_all([&](int) { return at; }, 0, stride, available, run);
        return *run;
    }

    // Run i is at(i), and they are some multiple of `pitch` apart. With a branch for each, a GPU
    // would wait for one before the next.
    template <int COUNT, class At>
    static INLINE void read_all(const At& at, int64_t pitch, int64_t stride, int64_t available,
                                Run (&runs)[COUNT]) {
        const bool is_whole = is_packed(at(0), stride, available) && pitch % alignof(Run) == 0;
#ifdef __CUDACC__
        if (moves_as_words(stride, available)) {
            Words<T, N> words[COUNT];
            if (is_whole)
                for (int i = 0; i < COUNT; ++i)
                    words[i] = *reinterpret_cast<const Words<T, N>*>(at(i));
            else
                for (int i = 0; i < COUNT; ++i) words[i] = load_words<sizeof(Run) / 4, 1>(at(i));
            for (int i = 0; i < COUNT; ++i) runs[i] = same_bits<Run>(words[i]);
            return;
        }
#endif
        if (is_whole)
            for (int i = 0; i < COUNT; ++i) runs[i] = *reinterpret_cast<const Run*>(at(i));
        else
            for (int i = 0; i < COUNT; ++i) runs[i] = gather(at(i), stride, available);
    }

    // On a GPU, even out of alignment. Runs of wider or fewer samples would gain little.
    static INLINE bool moves_as_words(int64_t stride, int64_t available) {
        return sizeof(T) == 1 && N > 4 && stride == 1 && available >= N;
    }

    static INLINE Run gather(const uint8_t* at, int64_t stride, int64_t available = N) {
        Run run;
#pragma unroll
        for (int i = 0; i < N; ++i) {
            run[i] = *reinterpret_cast<const T*>(at);
            if (i + 1 < available) at += stride;
        }
        return run;
    }

    INLINE void write(uint8_t* at, int64_t stride, int64_t available = N) const {
#ifdef __CUDACC__
        if (moves_as_words(stride, available))
            return store_anywhere(at, same_bits<Words<T, N>>(*this));
#endif
        if (is_packed(at, stride, available)) {
            *reinterpret_cast<Run*>(at) = *this;
            return;
        }
#pragma unroll
        for (int i = 0; i < N; ++i)
            if (i < available) *reinterpret_cast<T*>(at + i * stride) = values[i];
    }

    template <class U> INLINE Run<U, N> as() const {
        Run<U, N> converted;
#pragma unroll
        for (int i = 0; i < N; ++i) converted[i] = U(values[i]);
        return converted;
    }
};
