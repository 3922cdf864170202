/* Rotate values round a ring; each step needs the PEs to meet twice. */
#include <assert.h>
#include <shmem.h>

static int slot;

int main(void)
{
    shmem_init();
    int me = shmem_my_pe();
    int npes = shmem_n_pes();

    slot = me;
    for (int step = 1; step <= npes; step++) {
        int value = slot;
        shmem_sync_all(); /* all have read their slots */
        shmem_p(&slot, value, (me + 1) % npes);
        shmem_barrier_all(); /* all puts have arrived */
        assert(slot == (me + npes - step) % npes);
    }

    shmem_finalize();
    return 0;
}
