/* A program for 1.4, with routines and types of its own whose names were later taken. */
#ifndef SHMEMX_API_VERSION
#define SHMEMX_API_VERSION 104
#endif
#include <assert.h>
#include <shmem.h>

typedef int shmem_team_t;
enum { SHMEM_TEAM_WORLD = 5 };

int shmem_int_alltoall(shmem_team_t team)
{
    return team + 1;
}
int shmem_long_sum_inscan(void)
{
    return 2;
}
int shmemx_alltoallv(void)
{
    return 3;
}
static int shmem_broadcast(void)
{
    return 4;
}

int main(void)
{
    static long psync[SHMEM_BARRIER_SYNC_SIZE];

    shmem_init();
    assert(shmem_int_alltoall(SHMEM_TEAM_WORLD) == 6);
    assert(shmem_long_sum_inscan() + shmemx_alltoallv() + shmem_broadcast() == 9);
    shmem_sync(0, 0, shmem_n_pes(), psync);
    shmem_finalize();
    return 0;
}
