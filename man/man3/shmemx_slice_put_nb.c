/* PE 0 allocates a table alone, and every PE fills in one entry. */
#include <assert.h>
#include <shmemx.h>

static shmemx_slice_t offered, slice;

static void must(int error)
{
    if (error != 0)
        shmem_global_exit(1);
}

int main(void)
{
    shmemx_region_h region = SHMEMX_REGION_INVALID;
    shmemx_req_h req;
    void *table = NULL;
    shmem_init();
    int me = shmem_my_pe();
    int npes = shmem_n_pes();

    if (me == 0) {
        must(shmemx_region_alloc((size_t)npes * sizeof me, 64, &table,
                                 &region));
        must(shmemx_region_slice(region, &offered));
    }
    shmem_broadcastmem(SHMEM_TEAM_WORLD, &slice, &offered, sizeof slice,
                       0);

    size_t offset = (size_t)me * sizeof me;
    must(shmemx_slice_put_nb(SHMEM_CTX_DEFAULT, &slice, offset, &me,
                             sizeof me, &req));
    must(shmemx_req_wait(&req));
    shmem_sync_all();

    if (table) {
        for (int pe = 0; pe < npes; pe++)
            assert(((int *)table)[pe] == pe);
        must(shmemx_region_release(region));
    }
    shmem_finalize();
    return 0;
}
