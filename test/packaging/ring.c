/* The program that each build route builds: a ring on static data and the heap, and a sum. */
#include <shmem.h>
#include <stdio.h>

static long received, total;

int main(void)
{
    shmem_init();
    const int me = shmem_my_pe();
    const int npes = shmem_n_pes();
    long *on_heap = (long *)shmem_calloc(1, sizeof *on_heap);

    shmem_long_p(&received, me + 1, (me + 1) % npes);
    shmem_long_atomic_add(on_heap, me + 1, (me + 1) % npes);
    shmem_barrier_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &total, on_heap, 1);
    if (received != (me + npes - 1) % npes + 1 || total != (long)npes * (npes + 1) / 2)
        shmem_global_exit(1);
    if (me == 0)
        printf("a ring of %d\n", npes);
    shmem_finalize();
    return 0;
}
