#include <assert.h>
#include <shmemx.h>

int main(void)
{
    shmem_init();
    assert(shmem_team_n_pes(shmemx_team_world()) == shmem_n_pes());
    shmem_ctx_quiet(shmemx_ctx_default());
    shmem_finalize();
    return 0;
}
