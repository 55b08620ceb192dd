// The thread pool. OpenMP would do, but GCC's hangs in a forked child, such as a data loader's.
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "cpu.h"

namespace {

// Waking a thread takes longer than many a stage, so workers poll for a moment before they sleep.
constexpr auto POLL_TIME = std::chrono::microseconds(500);

std::atomic<int> threads{1};

struct Bed {
    std::mutex mutex;
    std::condition_variable alarm;
    std::atomic<bool> occupied{false};

    void sleep() {
        std::unique_lock<std::mutex> lock(mutex);
        occupied = true;
        alarm.wait(lock, [&] { return !occupied; });
    }

    void wake() {
        if (!occupied) return;
        std::lock_guard<std::mutex> lock(mutex);
        occupied = false;
        alarm.notify_one();
    }
};

struct Pool {
    std::mutex owner;
    std::deque<Bed> beds;  // one for each worker

    void (*task)(const void*, int64_t);
    const void* context;
    int64_t count;
    std::atomic<int> wanted{0};  // workers; the others sleep, since polling slows a shared core
    alignas(64) std::atomic<int64_t> unclaimed{0};
    alignas(64) std::atomic<int64_t> unfinished{0};

    // A claim that succeeds keeps its job unfinished, so the job's fields are safe to read.
    void drain() {
        while (unclaimed.load() > 0) {
            const int64_t left = unclaimed.fetch_sub(1);
            if (left <= 0) return;
            task(context, count - left);
            unfinished.fetch_sub(1);
        }
    }

    void serve(int number, Bed* bed) {
        const auto has_work = [&] { return unclaimed.load() > 0 && number < wanted.load(); };
        for (;;) {
            const auto deadline = std::chrono::steady_clock::now() + POLL_TIME;
            wait_until([&] { return has_work() || std::chrono::steady_clock::now() > deadline; });
            if (has_work()) drain();
            else bed->sleep();
        }
    }

    void hire(int workers) {
        try {
            for (int number = beds.size(); number < workers; ++number)
                std::thread(&Pool::serve, this, number, &beds.emplace_back()).detach();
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
    const int workers = int(lesser<int64_t>(threads, count)) - 1;
    p.hire(workers);
    p.wanted = workers;
    p.task = task;
    p.context = context;
    p.count = count;
    p.unfinished = count;
    p.unclaimed = count;
    for (int i = 0; i < lesser<int>(workers, p.beds.size()); ++i) p.beds[i].wake();
    p.drain();
    wait_until([&] { return !p.unfinished.load(); });
}
