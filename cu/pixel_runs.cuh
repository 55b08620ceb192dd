// Loads whole pixels into registers with 16-byte loads, at any alignment.
#pragma once

#include "pixel_runs.h"
#include "skewed_words.cuh"

// Calls visit(T(), C). A short gap after each pixel counts as more channels, so that it loads too.
template <class Visit>
INLINE void with_run_type(const Tensor& source, const Visit& visit) {
    with_sample_type(source.type, [&](auto zero) {
        const uint64_t room = llabs(source.column_stride) / sizeof zero;
        const bool has_gap = room > source.channels && room <= 4;
        with_channels(has_gap ? room : source.channels, [&](auto C) { visit(zero, C); });
    });
}

// Loading and using are apart so that several runs can be in flight.
template <class T, int C>
struct PixelRun {
    static constexpr int PIXELS = RUN_PIXELS<T>, WORDS = 4 * C, IN_WORD = 4 / sizeof(T);
    static constexpr int IN_FLIGHT = C == 1 ? 3 : C == 2 ? 2 : 1;  // that a thread has room for

    uint32_t words[WORDS + 4] = {};
    int skew = 0;  // bytes before the first sample
    int pixels;    // that are wanted

    // Whether the pixels follow each other, forwards (1) or backwards (-1), with their channels in
    // order.
    static INLINE bool is_dense(const Tensor& source, int direction) {
        return source.column_stride == direction * C * int(sizeof(T)) &&
               (source.channels == 1 || source.channel_stride == sizeof(T));
    }

    // Reads the aligned 16-byte words that hold the wanted samples.
    INLINE void load(const uint8_t* first, int channels) {
        skew = uintptr_t(first) % 16;
        const int end =
            pixels > 0 ? skew + ((pixels - 1) * C + (C > 1 ? channels : 1)) * sizeof(T) : 0;
#pragma unroll
        for (int i = 0; i <= C; ++i) {
            const auto from = reinterpret_cast<const uint4*>(uintptr_t(first) / 16 * 16) + i;
            const uint4 loaded = 16 * i < end ? load_global(from) : uint4();
            memcpy(words + 4 * i, &loaded, 16);
        }
    }

    INLINE void load_aligned(const uint8_t* first) {
        pixels = PIXELS;
        const auto loaded = load_global(reinterpret_cast<const Samples<uint32_t, WORDS>*>(first));
        memcpy(words, &loaded, sizeof loaded);
    }

    // For any strides.
    INLINE void gather(const uint8_t* first, const Tensor& source) {
#pragma unroll
        for (int x = 0; x < PIXELS; ++x, first += source.column_stride) {
            const uint8_t* from = first;
#pragma unroll
            for (int c = 0; c < C; ++c, from += source.channel_stride) {
                const bool exists = x < pixels && c < int(source.channels);
                const T sample = exists ? load_global(reinterpret_cast<const T*>(from)) : 0;
                const int i = x * C + c;
                if constexpr (IS_FLOAT<T>) words[i] = same_bits<uint32_t>(sample);
                else words[i / IN_WORD] |= uint32_t(sample) << i % IN_WORD * 8 * sizeof(T);
            }
        }
    }

    // Moves the wanted pixels to the front, and fills the rest with zeros, or floats with `blank`.
    INLINE void align(float blank = 0) {
        if (skew) remove_skew();
        if (pixels < PIXELS)
#pragma unroll
            for (int i = 0; i < WORDS; ++i) {
                const int bits = 8 * C * int(sizeof(T)) * pixels - 32 * i;
                if constexpr (IS_FLOAT<T>)
                    words[i] = i / C < pixels ? words[i] : same_bits<uint32_t>(blank);
                else words[i] &= __funnelshift_lc(~0u, 0, greater(bits, 0));
            }
    }

    INLINE T operator[](int i) const { return unpack<T>(words, i); }

    // Adds to `total` one channel of integers, each pixel x times the byte weigh(x).
    template <class Weigh>
    INLINE uint32_t dot(int channel, const Weigh& weigh, uint32_t total = 0) const {
#pragma unroll
        for (int word = 0; word < WORDS; ++word) {
            uint32_t weights = 0;
#pragma unroll
            for (int k = 0; k < IN_WORD; ++k)
                if (const int i = word * IN_WORD + k; i % C == channel)
                    weights |= weigh(i / C) << 8 * k;
            if (weights)
                total = sizeof(T) == 1 ? __dp4a(words[word], weights, total)
                                       : __dp2a_lo(words[word], weights, total);
        }
        return total;
    }

    INLINE uint32_t sum(int channel, uint32_t total = 0) const {
        return dot(channel, [](int) { return 1; }, total);
    }

    // Registers have no run-time index, so whole words move by two and then by one.
    INLINE void remove_skew() {
#pragma unroll
        for (int by = 2; by; --by)
#pragma unroll
            for (int i = 0; i < WORDS + by; ++i)
                words[i] = skew & 4 * by ? words[i + by] : words[i];
        if constexpr (!IS_FLOAT<T>)
#pragma unroll
            for (int i = 0; i < WORDS; ++i)
                words[i] = __funnelshift_r(words[i], words[i + 1], 8 * skew);
    }
};

// Calls visit(column stride, load), where load(run, first pixel) starts to fill a run. Mirrored
// integers keep the order that they have in memory, which changes no sum.
template <class T, int C, bool ANY_STRIDES, class Visit>
INLINE void with_pixel_loader(const Tensor& source, const Visit& visit) {
    using Run = PixelRun<T, C>;
    constexpr int STRIDE = C * sizeof(T);
    const auto load = [&](Run& run, const uint8_t* first) { run.load(first, source.channels); };
    if (ANY_STRIDES ? Run::is_dense(source, 1) : source.column_stride > 0)
        visit(STRIDE, load);
    else if (!ANY_STRIDES || (!IS_FLOAT<T> && Run::is_dense(source, -1)))
        visit(-STRIDE, [&](Run& run, const uint8_t* first) {
            load(run, first - (run.pixels - 1) * int64_t(STRIDE));
        });
    else visit(source.column_stride, [&](Run& run, auto first) { run.gather(first, source); });
}
