/* Waits beside threads that compute may shorten this thread's time slices, but must put back
 * everything that the program could see. */
#include "check.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { ROUNDS = 300, ATTRIBUTE_BYTES = 48 };

static atomic_bool done;

static void *compute(void *unused)
{
    while (!done)
        continue;
    return unused;
}

int main(void)
{
    static long mine, sum;
    uint64_t before[ATTRIBUTE_BYTES / 8] = {0};
    uint64_t after[ATTRIBUTE_BYTES / 8] = {0};
    pthread_t thread;

    shmem_init();
    const long npes = shmem_n_pes();
    CHECK_EQ(setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 1), 0);
    CHECK_EQ(syscall(SYS_sched_getattr, 0, before, sizeof before, 0), 0);
    CHECK_EQ(pthread_create(&thread, NULL, compute, NULL), 0);
    for (mine = 0; mine < ROUNDS; mine++) {
        shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &mine, 1);
        CHECK_EQ(sum, mine * npes);
    }
    done = true;
    CHECK_EQ(pthread_join(thread, NULL), 0);
    CHECK_EQ(syscall(SYS_sched_getattr, 0, after, sizeof after, 0), 0);
    CHECK(memcmp(before, after, sizeof before) == 0);
    shmem_finalize();
    return 0;
}
