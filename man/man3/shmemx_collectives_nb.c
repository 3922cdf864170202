/* Run a reduction and a broadcast at once. */
#include <assert.h>
#include <shmemx.h>

static long one = 1, count, seed, shared_seed;

int main(void)
{
    shmem_team_t world = SHMEM_TEAM_WORLD;
    shmemx_req_h reqs[2];
    shmem_init();
    seed = 1234 + shmem_my_pe();

    if (shmemx_long_sum_reduce_nb(world, &count, &one, 1, &reqs[0]) !=
            0 ||
        shmemx_long_broadcast_nb(world, &shared_seed, &seed, 1, 0,
                                 &reqs[1]) != 0)
        shmem_global_exit(1);
    /* Work that needs neither result goes here. */
    int error = shmemx_req_wait_all(reqs, 2);

    assert(error == 0 && count == shmem_n_pes() && shared_seed == 1234);
    shmem_finalize();
    return 0;
}
