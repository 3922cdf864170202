/* Each PE passes its number to the next one round a ring. */
#include <assert.h>
#include <shmem.h>
#include <stdio.h>

static int inbox = -1; /* static, so symmetric */

int main(void)
{
    shmem_init();
    int me = shmem_my_pe();
    int npes = shmem_n_pes();

    shmem_int_p(&inbox, me, (me + 1) % npes);
    shmem_barrier_all();
    assert(inbox == (me + npes - 1) % npes);
    printf("PE %d heard from PE %d\n", me, inbox);

    shmem_finalize();
    return 0;
}
