// What the CPU's thin loops share: threads, and code compiled for several instruction sets.
#pragma once

#include <sched.h>

#include "common.h"

// A stage has its kernel's name and takes its kernel's parameters. Python calls it through ctypes,
// which releases the GIL.
#define STAGE extern "C" __attribute__((visibility("default"))) void

// Compiles a function, with all that it inlines, for AVX-512, AVX2 and plain x86-64. The loader
// picks one.
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(DCTCODEC_ONE_TARGET)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

int thread_count();
void run_tasks(int64_t count, void (*task)(const void* context, int64_t index),
               const void* context);

// Calls task(0) ... task(count - 1) on the pool's threads and this one. Tasks start in order, so
// one may wait for an earlier one.
template <class Task>
void parallel_for(int64_t count, const Task& task) {
    run_tasks(count, [](const void* t, int64_t i) { (*static_cast<const Task*>(t))(i); }, &task);
}

// Calls task(begin, end) over [0, count) in steps of `grain`.
template <class Task>
void parallel_ranges(int64_t count, int64_t grain, const Task& task) {
    parallel_for(ceil_div(count, grain),
                 [&](int64_t i) { task(i * grain, lesser((i + 1) * grain, count)); });
}

// Calls task(0) ... task(count - 1), where each task has parallel loops of its own. Many tasks get
// a thread each, and their loops then run on it; few get all the threads in turn.
template <class Task>
void for_each_job(int count, const Task& task) {
    if (count >= thread_count()) return parallel_for(count, task);
    for (int i = 0; i < count; ++i) task(i);
}

// Waits for another thread. Pausing leaves a shared core to its other hardware thread, which
// yielding does not; yielding now and then lets in a thread that has no core.
template <class Ready>
void wait_until(const Ready& ready) {
    for (unsigned spins = 1; !ready(); ++spins) {
        if (spins % 32 == 0) sched_yield();
#ifdef __x86_64__
        for (int i = 0; i < 8; ++i) __builtin_ia32_pause();
#endif
    }
}
