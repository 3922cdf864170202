/* Take one message from each PE, in the order that they come. */
#include <assert.h>
#include <shmem.h>
#include <stdlib.h>

int main(void)
{
    shmem_init();
    int me = shmem_my_pe();
    int npes = shmem_n_pes();
    size_t n = (size_t)npes;
    int *inbox = shmem_calloc(n, sizeof *inbox);
    int *taken = calloc(n, sizeof *taken);
    assert(inbox && taken);

    for (int pe = 0; pe < npes; pe++)
        shmem_atomic_set(&inbox[me], me + 1, pe);

    int sum = 0;
    for (;;) {
        size_t i =
            shmem_wait_until_any(inbox, n, taken, SHMEM_CMP_NE, 0);
        if (i == SIZE_MAX)
            break;
        taken[i] = 1;
        sum += inbox[i];
    }
    assert(sum == npes * (npes + 1) / 2);

    free(taken);
    shmem_free(inbox);
    shmem_finalize();
    return 0;
}
