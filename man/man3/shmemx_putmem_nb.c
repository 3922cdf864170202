/* PE 0 publishes a new limit to all, and they make no call. */
#include <assert.h>
#include <shmemx.h>

static long limit;

int main(void)
{
    shmem_init();
    if (shmem_my_pe() == 0) {
        long value = 99;
        shmemx_req_h req;
        int error = shmemx_putmem_all_nb(SHMEM_CTX_DEFAULT, &limit,
                                         &value, sizeof value, &req);
        assert(error == 0);
        error = shmemx_req_wait(&req);
        assert(error == 0);
    }

    shmem_sync_all(); /* no quiet is needed */
    assert(limit == 99);
    shmem_finalize();
    return 0;
}
