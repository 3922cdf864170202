// A load that races with a put, behind threads that C++'s own means keep in order.
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <shmem.h>
#include <thread>

long words[4];

int main(int argc, char **)
{
    int level = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level);
    std::mutex lock;
    std::condition_variable changed;
    std::atomic<bool> has_second{false};
    bool has_first = false;
    std::thread fetcher([&] {
        shmem_long_get(&words[0], &words[3], 1, 0);
        {
            const std::lock_guard<std::mutex> held(lock);
            has_first = true;
        }
        changed.notify_one();
        shmem_long_get(&words[1], &words[3], 1, 0);
        has_second = true;
    });
    std::unique_lock<std::mutex> held(lock);
    changed.wait(held, [&] { return has_first; });
    long sum = words[0];
    while (!has_second)
        std::this_thread::yield();
    sum += words[1];
    fetcher.join();
    shmem_long_p(&words[2], 0, 1 - shmem_my_pe());
    if (argc > 1)
        shmem_barrier_all();
    sum += words[2];
    shmem_finalize();
    return static_cast<int>(sum);
}
