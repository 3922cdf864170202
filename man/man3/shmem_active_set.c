/* Add up the numbers of the even PEs. */
#include <assert.h>
#include <shmem.h>

static long psync[SHMEM_REDUCE_SYNC_SIZE];
static int pwrk[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
static int me, sum;

int main(void)
{
    for (int i = 0; i < SHMEM_REDUCE_SYNC_SIZE; i++)
        psync[i] = SHMEM_SYNC_VALUE;
    shmem_init();
    me = shmem_my_pe();
    int evens = (shmem_n_pes() + 1) / 2;

    if (me % 2 == 0) {
        shmem_int_sum_to_all(&sum, &me, 1, 0, 1, evens, pwrk, psync);
        assert(sum == evens * (evens - 1));
    }

    shmem_finalize();
    return 0;
}
