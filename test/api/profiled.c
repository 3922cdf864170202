/* A program with known calls, for profiler.c to count. Its collectives, locks and allocations would
 * add to the counts if the library called its own public routines. */
#include "scenario.h"

static long word, sum, lock;

int main(void)
{
    shmem_init();
    long *block = shmem_malloc(sizeof *block);
    for (long i = 1; i <= 3; i++) {
        shmem_long_p(&word, i, next_pe());
        shmem_barrier_all();
    }
    shmem_pcontrol(0);
    shmem_p(block, 5, next_pe());
    shmem_pcontrol(1);
    shmem_p(&sum, 0, next_pe());
    shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
    shmem_barrier_all();
    CHECK_EQ(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &word, 1), 0);
    CHECK(sum == 3 * shmem_n_pes() && *block == 5);
    shmem_free(shmalloc(1));
    shmem_free(block);
    shmem_finalize();
    return 0;
}
