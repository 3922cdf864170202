/* PE 0 waits for a result from every PE, with no barrier. */
#include <assert.h>
#include <shmem.h>

static uint64_t arrived;

int main(void)
{
    shmem_init();
    int me = shmem_my_pe();
    int npes = shmem_n_pes();
    int *results = shmem_calloc((size_t)npes, sizeof *results);
    assert(results);

    int mine = me * me;
    shmem_put_signal(&results[me], &mine, 1, &arrived, 1,
                     SHMEM_SIGNAL_ADD, 0);
    if (me == 0) {
        shmem_signal_wait_until(&arrived, SHMEM_CMP_EQ, (uint64_t)npes);
        for (int pe = 0; pe < npes; pe++)
            assert(results[pe] == pe * pe);
    }

    shmem_free(results);
    shmem_finalize();
    return 0;
}
