/* With two PEs a core, all started on one: waits spread them in blocks, and change no binding. */
#define _GNU_SOURCE
#include "check.h"

#include <sched.h>

enum { MOST_ROUNDS = 2000 };

static int all_agree(int verdict)
{
    static int own, least;
    own = verdict;
    shmem_int_min_reduce(SHMEM_TEAM_WORLD, &least, &own, 1);
    return least;
}

static int nth_core(const cpu_set_t *cores, int n)
{
    int core = 0;
    while (!CPU_ISSET(core, cores) || n-- > 0)
        core++;
    return core;
}

static void check_binding(const cpu_set_t *expected)
{
    cpu_set_t found;
    CHECK_EQ(sched_getaffinity(0, sizeof found, &found), 0);
    CHECK(CPU_EQUAL(&found, expected));
}

int main(void)
{
    cpu_set_t cores, first;
    CHECK_EQ(sched_getaffinity(0, sizeof cores, &cores), 0);
    CPU_ZERO(&first);
    CPU_SET(nth_core(&cores, 0), &first);
    shmem_init();
    const int home = nth_core(&cores, shmem_my_pe() / 2);

    CHECK_EQ(sched_setaffinity(0, sizeof first, &first), 0);
    for (int round = 0; round < 20; round++) {
        if (round % shmem_n_pes() == shmem_my_pe())
            usleep(1000);
        shmem_barrier_all();
        check_binding(&first);
    }

    CHECK_EQ(sched_setaffinity(0, sizeof cores, &cores), 0);
    int was_home = 0;
    for (int round = 0; !all_agree(was_home); round++) {
        CHECK(round < MOST_ROUNDS);
        if (round % shmem_n_pes() == shmem_my_pe())
            usleep(1000);
        shmem_barrier_all();
        was_home |= sched_getcpu() == home;
        check_binding(&cores);
    }
    shmem_finalize();
    return 0;
}
