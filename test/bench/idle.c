/* What a PE costs while it does nothing, once it has talked to another. */
#include "bench.h"

#include <errno.h>
#include <time.h>

static long *counter;

void bench_allocate(void)
{
    counter = bench_heap(sizeof *counter);
}

static void talk(void)
{
    enum { ADDS = 10000 };
    *counter = 0;
    shmem_barrier_all();
    for (int i = 0; i < ADDS; i++)
        shmem_long_atomic_add(counter, 1, (bench_me + 1) % bench_pes);
    shmem_barrier_all();
    if (*counter != ADDS)
        bench_fail("idle", "wrong result");
}

static double measure_resident_mib(void)
{
    talk();
    return bench_memory_kib("Rss:") / 1024;
}

static double cpu_seconds(void)
{
    struct timespec used;
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) != 0)
        bench_fail("clock_gettime", "failed");
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

/* All of the PE's threads count. */
static double measure_idle_percent(void)
{
    talk();
    const double start = bench_seconds();
    const double cpu_before = cpu_seconds();
    struct timespec left = {.tv_nsec = 500 * 1000 * 1000};
    while (nanosleep(&left, &left) != 0)
        if (errno != EINTR)
            bench_fail("nanosleep", "failed");
    return 100 * (cpu_seconds() - cpu_before) / (bench_seconds() - start);
}

const struct bench_kernel bench_kernels[] = {
    {.name = "resident", .measure = measure_resident_mib},
    {.name = "idle-cpu", .measure = measure_idle_percent},
    {.name = NULL},
};
