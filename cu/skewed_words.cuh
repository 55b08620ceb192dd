// Loads words from any address. That keeps four times as many bytes in flight as loading bytes
// does.
#pragma once

#include "samples.h"

// Says that it is global memory, which the compiler cannot always see.
template <class T>
INLINE T load_global(const T* address) {
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(address));
#endif
    return *address;
}

// COUNT words at a multiple of ALIGNMENT, of which only the first `wanted` bytes need exist.
template <int COUNT, int ALIGNMENT>
INLINE Samples<uint32_t, COUNT> load_words(const void* address, int wanted = 4 * COUNT) {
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
            loaded[i] = 4 * i < wanted + skew ? load_global(aligned + i) : 0;
#pragma unroll
        for (int i = 0; i < COUNT; ++i)
            words.at[i] = __funnelshift_r(loaded[i], loaded[i + 1], 8 * skew);
    }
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
