// The thread pool. OpenMP would do, but GCC's hangs in a forked child, such as a data loader's.
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "cpu.h"

namespace {

// Waking a thread takes longer than many a stage, so workers poll for a moment before they sleep.
constexpr auto POLL_TIME = std::chrono::microseconds(500);

std::atomic<int> threads{1};

struct Pool {
    std::mutex owner, sleep;
    std::condition_variable wake;
    int workers = 0;

    void (*task)(const void*, int64_t);
    const void* context;
    int64_t count;
    alignas(64) std::atomic<int64_t> unclaimed{0};
    alignas(64) std::atomic<int64_t> unfinished{0};
    std::atomic<int> sleepers{0};

    // A claim that succeeds keeps its job unfinished, so the job's fields are safe to read.
    void drain() {
        while (unclaimed.load() > 0) {
            const int64_t left = unclaimed.fetch_sub(1);
            if (left <= 0) return;
            task(context, count - left);
            unfinished.fetch_sub(1);
        }
    }

    // The count may have been lowered since this worker was hired.
    void serve(int number) {
        for (;;) {
            if (number < threads) {
                drain();
                const auto deadline = std::chrono::steady_clock::now() + POLL_TIME;
                wait_until([&] {
                    return unclaimed.load() > 0 || std::chrono::steady_clock::now() > deadline;
                });
                if (unclaimed.load() > 0) continue;
            }
            std::unique_lock<std::mutex> lock(sleep);
            ++sleepers;
            wake.wait(lock);
            --sleepers;
        }
    }

    void hire(int wanted) {
        try {
            for (; workers < wanted; ++workers)
                std::thread(&Pool::serve, this, workers + 1).detach();
        } catch (const std::system_error&) {
            // The threads that did start do the work.
        }
    }
};

// Never freed: workers outlive static destructors. A forked child has none, so it starts afresh.
Pool* pool = (pthread_atfork(nullptr, nullptr, [] { pool = new Pool; }), new Pool);

}  // namespace

STAGE set_thread_count(int count) { threads = count; }

int thread_count() { return threads; }

void run_tasks(int64_t count, void (*task)(const void*, int64_t), const void* context) {
    Pool& p = *pool;
    std::unique_lock<std::mutex> owner(p.owner, std::defer_lock);
    // A busy pool means that the caller has threads of its own.
    if (count <= 1 || threads == 1 || !owner.try_lock()) {
        for (int64_t i = 0; i < count; ++i) task(context, i);
        return;
    }
    p.hire(int(lesser<int64_t>(threads, count)) - 1);
    p.task = task;
    p.context = context;
    p.count = count;
    p.unfinished = count;
    p.unclaimed = count;
    if (p.sleepers.load()) p.wake.notify_all();
    p.drain();
    wait_until([&] { return !p.unfinished.load(); });
}
