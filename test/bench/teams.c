/* The team twins of standard.c's active-set collectives, and a team's memory. */
#include "collectives.h"

void bench_allocate(void)
{
    allocate_buffers();
}

static void call_sync(void)
{
    mistakes += shmem_team_sync(SHMEM_TEAM_WORLD) != 0;
}

static void call_sum(long *to, const long *from, int longs, long turn)
{
    (void)turn;
    mistakes += shmem_long_sum_reduce(SHMEM_TEAM_WORLD, to, from, (size_t)longs) != 0;
}

/* Unlike an active set, a team also fills the root's dest. */
static void call_broadcast(long *to, const long *from, size_t longs)
{
    mistakes += shmem_long_broadcast(SHMEM_TEAM_WORLD, to, from, longs, 0) != 0;
}

static void call_alltoall(long *to, const long *from, size_t longs, long turn)
{
    (void)turn;
    mistakes += shmem_long_alltoall(SHMEM_TEAM_WORLD, to, from, longs) != 0;
}

/* KiB that a used team adds to the host's memory, for each member. */
static double measure_team_memory(void)
{
    enum { TEAMS = 200 };
    shmem_team_t teams[TEAMS];
    const double before = bench_memory_kib("Pss:");
    shmem_barrier_all();
    for (int i = 0; i < TEAMS; i++) {
        if (shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, bench_pes, NULL, 0, &teams[i]) != 0)
            bench_fail("shmem_team_split_strided", "failed");
        source[i] = pattern(bench_me, i);
        if (shmem_long_sum_reduce(teams[i], &dest[i], &source[i], 1) != 0 ||
            dest[i] != sum_of_patterns(i))
            bench_fail("team-memory", "wrong result");
    }
    shmem_barrier_all();
    const double after = bench_memory_kib("Pss:");
    shmem_barrier_all();
    for (int i = 0; i < TEAMS; i++)
        shmem_team_destroy(teams[i]);
    return (after - before) / TEAMS;
}

const struct bench_kernel bench_kernels[] = {
    COLLECTIVE_KERNELS("team-"),
    {.name = "team-memory", .measure = measure_team_memory},
    {.name = NULL},
};
