/* Only PE 0 needs the highest score. */
#include <assert.h>
#include <shmemx.h>

static int score, best = -1;

int main(void)
{
    shmem_init();
    int me = shmem_my_pe();

    score = 10 * (me + 1);
    int error = shmemx_int_max_reduce_root(SHMEM_TEAM_WORLD, &best,
                                           &score, 1, 0);
    assert(error == 0);
    assert(best == (me == 0 ? 10 * shmem_n_pes() : -1));

    shmem_finalize();
    return 0;
}
