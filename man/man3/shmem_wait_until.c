/* Pass a baton, so that the PEs take turns in order. */
#include <assert.h>
#include <shmem.h>

static int baton, turns;

int main(void)
{
    shmem_init();
    int me = shmem_my_pe();

    if (me > 0)
        shmem_wait_until(&baton, SHMEM_CMP_NE, 0);
    int turn = shmem_atomic_fetch_inc(&turns, 0);
    assert(turn == me);
    if (me + 1 < shmem_n_pes())
        shmem_atomic_set(&baton, 1, me + 1);

    shmem_finalize();
    return 0;
}
