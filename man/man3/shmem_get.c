/* Look up scattered entries of a table that is dealt round the PEs. */
#include <assert.h>
#include <shmem.h>

static int table[64];

int main(void)
{
    int found[20];
    shmem_init();
    int npes = shmem_n_pes();
    for (int i = 0; i < 64; i++)
        table[i] = 10 * (i * npes + shmem_my_pe());
    shmem_barrier_all();

    for (int i = 0; i < 20; i++)
        shmem_get_nbi(&found[i], &table[3 * i / npes], 1, 3 * i % npes);
    shmem_quiet();
    for (int i = 0; i < 20; i++)
        assert(found[i] == 30 * i);

    shmem_finalize();
    return 0;
}
