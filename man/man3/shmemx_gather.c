/* PE 0 deals out numbers, and collects their squares. */
#include <assert.h>
#include <shmemx.h>

static int mine;

int main(void)
{
    shmem_init();
    int npes = shmem_n_pes();
    int *all = shmem_calloc((size_t)npes, sizeof *all);
    assert(all);
    for (int pe = 0; shmem_my_pe() == 0 && pe < npes; pe++)
        all[pe] = pe + 2;

    int error = shmemx_int_scatter(SHMEM_TEAM_WORLD, &mine, all, 1, 0);
    assert(error == 0);
    mine *= mine;
    shmem_sync_all(); /* PE 0 has finished reading all[] */
    error = shmemx_int_gather(SHMEM_TEAM_WORLD, all, &mine, 1, 0);
    assert(error == 0);

    for (int pe = 0; shmem_my_pe() == 0 && pe < npes; pe++)
        assert(all[pe] == (pe + 2) * (pe + 2));
    shmem_free(all);
    shmem_finalize();
    return 0;
}
