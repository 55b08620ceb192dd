// Loads and stores words at any address. That keeps four times as many bytes in flight as moving
// bytes does.
#pragma once

#include "samples.h"

template <class T>
INLINE T load_global(const T* address) {
    return *as_global(address);
}

// COUNT words at a multiple of ALIGNMENT, of which only the bytes from `first` up to `wanted` need
// exist.
template <int COUNT, int ALIGNMENT>
INLINE Samples<uint32_t, COUNT> load_words(const void* address, int wanted = 4 * COUNT,
                                           int first = 0) {
    Samples<uint32_t, COUNT> words;
    if constexpr (ALIGNMENT == sizeof words) {
        words = load_global(static_cast<const decltype(words)*>(address));
    } else {
        const int skew = ALIGNMENT >= 4 ? 0 : uintptr_t(address) % 4;
        // Rounded as an integer, or the compiler would keep a pointer for each word of each row.
        const auto aligned = reinterpret_cast<const uint32_t*>(uintptr_t(address) / 4 * 4);
        uint32_t loaded[COUNT + 1];
#pragma unroll
        for (int i = 0; i <= COUNT; ++i)
            loaded[i] =
                4 * i < wanted + skew && (i || first + skew < 4) ? load_global(aligned + i) : 0;
#pragma unroll
        for (int i = 0; i < COUNT; ++i)
            words.at[i] = __funnelshift_r(loaded[i], loaded[i + 1], 8 * skew);
    }
    return words;
}

// The aligned words go whole, and what they leave at each end goes in up to two pieces.
template <int COUNT>
INLINE void store_anywhere(uint8_t* to, const Samples<uint32_t, COUNT>& words) {
    if (!UNLIKELY(uintptr_t(to) % alignof(decltype(words)))) return store_words(to, words);
    const uint32_t head = -uint32_t(uintptr_t(to)) % 4, first = words.at[0];
    if (head & 1) *to = first;
    if (head & 2) *reinterpret_cast<uint16_t*>(to + head % 2) = first >> 8 * (head % 2);
    const auto aligned = reinterpret_cast<uint32_t*>(to + head);
#pragma unroll
    for (int i = 0; i < COUNT - 1; ++i)
        aligned[i] = __funnelshift_r(words.at[i], words.at[i + 1], 8 * head);
    const uint32_t last = words.at[COUNT - 1];
    if (head == 0) aligned[COUNT - 1] = last;
    else if (head < 3) *reinterpret_cast<uint16_t*>(aligned + COUNT - 1) = last >> 8 * head;
    if (head & 1) to[4 * COUNT - 1] = last >> 24;
}

// COUNT words of RGB bytes, from sample `start` of a row, whose pixels are packed but may be
// backwards. It reads only words that hold some of those pixels.
template <int COUNT>
INLINE Samples<uint32_t, COUNT> load_rgb_words(const uint8_t* row, uint32_t start,
                                               bool is_backwards, bool wanted) {
    // A sample is at most two bytes from where it would be, so two words hold each word's.
    const int channel = start % 3, last_channel = (channel + 4 * COUNT - 1) % 3;
    const auto window =
        load_words<COUNT + 1, 1>(row + start - (is_backwards ? 4 : 2),
                                 wanted ? 4 * COUNT + 4 - last_channel : -4, 2 - channel);
    const uint64_t selectors = is_backwards ? 0x3450'5612'7234 : 0x5432'5432'5432;
    Samples<uint32_t, COUNT> words;
#pragma unroll
    for (int i = 0; i < COUNT; ++i)
        words.at[i] =
            __byte_perm(window.at[i], window.at[i + 1], selectors >> (channel + i) % 3 * 16);
    return words;
}

// Calls visit(load), where load(address, wanted) gives a run of COUNT samples, or zeros. A branch
// around it would wait for the run before the next load began. `addresses` has the low bits of all
// that it will be given, which say how wide the loads can be.
template <class T, int COUNT, class Visit>
INLINE void with_run_loader(uintptr_t addresses, const Visit& visit) {
    constexpr int BYTES = COUNT * sizeof(T);
    if (UNLIKELY(addresses % BYTES))
        visit([](const T* address, bool wanted = true) {
            return load_words<BYTES / 4, sizeof(T)>(address, wanted ? BYTES : -BYTES);
        });
    else
        visit([](const T* address, bool wanted = true) {
            return wanted ? load_words<BYTES / 4, BYTES>(address) : Words<T, COUNT>();
        });
}
