/* Take a ticket from PE 0 while telling every PE that we are here. */
#include <assert.h>
#include <shmemx.h>

static long tickets, present;

int main(void)
{
    shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
    shmemx_req_h reqs[2];
    long ticket = -1;
    shmem_init();
    int npes = shmem_n_pes();

    if (shmemx_long_atomic_fetch_inc_nb(ctx, &ticket, &tickets, 0,
                                        &reqs[0]) != 0 ||
        shmemx_long_atomic_inc_all_nb(ctx, &present, &reqs[1]) != 0 ||
        shmemx_req_wait_all(reqs, 2) != 0)
        shmem_global_exit(1);
    assert(ticket >= 0 && ticket < npes);

    shmem_sync_all();
    assert(present == npes);
    shmem_finalize();
    return 0;
}
