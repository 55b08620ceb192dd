// Copies from global to shared memory that a thread does not wait for, on GPUs that have them.
#pragma once

#include "common.h"

// Copies 16 aligned bytes, if they are wanted. A branch around the copy would take longer than it.
INLINE void start_copying_word(uint8_t* to, uintptr_t from, bool wanted = true) {
#if __CUDA_ARCH__ >= 800
    const uint32_t shared = __cvta_generic_to_shared(to);
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; }"
        :
        : "r"(shared), "l"(from), "r"(int(wanted))
        : "memory");
#else
    if (wanted) *reinterpret_cast<uint4*>(to) = __ldg(reinterpret_cast<const uint4*>(from));
#endif
}

// Waits for this thread's copies.
INLINE void finish_copying() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}
