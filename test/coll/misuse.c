/* misuse CASE: a call that must end the job; or "errors", for the calls that return one. */
#include "check.h"

#include <shmemx.h>

static long psync[SHMEM_SYNC_SIZE];
static long dest[64];
static long source[64];
static const long constant[64] = {1, 2, 3};

static void returns_errors(void)
{
    const int npes = shmem_n_pes();
    long *block = shmem_calloc(64, sizeof *block);
    long on_stack[64] = {0};
    shmemx_req_h req = SHMEMX_REQ_INVALID;
    shmem_team_t gone;
    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &gone), 0);
    shmem_team_destroy(gone);
    source[0] = 7;

    shmem_team_t world = SHMEM_TEAM_WORLD;
    CHECK_EQ(shmemx_team_sync_nb(SHMEM_TEAM_INVALID, &req), SHMEMX_ERR_INVALID);
    CHECK_EQ(shmemx_long_gather(gone, dest, source, 1, 0), SHMEMX_ERR_INVALID);
    CHECK_EQ(shmemx_barrier_all_nb(NULL), SHMEMX_ERR_INVALID);
    CHECK_EQ(shmemx_long_scatter(world, dest, source, 1, npes), SHMEMX_ERR_INVALID);
    CHECK_EQ(shmemx_long_broadcast_nb(world, dest, source, 1, -1, &req), SHMEMX_ERR_INVALID);
    CHECK_EQ(shmemx_long_sum_reduce_root(world, on_stack, source, 1, 0), SHMEMX_ERR_INVALID);
    CHECK_EQ(shmemx_long_sum_reduce_nb(world, dest, NULL, 1, &req), SHMEMX_ERR_INVALID);
    CHECK_EQ(shmemx_long_gather(world, (long *)constant, source, 1, 0), SHMEMX_ERR_INVALID);
    CHECK_EQ(shmemx_long_sum_reduce_nb(world, dest + 1, dest, 2, &req), SHMEMX_ERR_INVALID);
    CHECK_EQ(shmemx_long_fcollect_nb(world, dest, source, SIZE_MAX / 8, &req), SHMEMX_ERR_RANGE);
    CHECK_EQ(shmemx_long_max_reduce_scatter(world, block, block, (size_t)1 << 50),
             SHMEMX_ERR_RANGE);
    CHECK(req == SHMEMX_REQ_INVALID && dest[0] == 0 && on_stack[0] == 0);

    /* One PE's invalid configuration fails the split everywhere. */
    const shmem_team_config_t config = {shmem_my_pe() == npes - 1 ? -1 : 1};
    CHECK(shmem_team_split_strided(world, 0, 1, npes, &config, SHMEM_TEAM_NUM_CONTEXTS, &gone));
    CHECK(gone == SHMEM_TEAM_INVALID);

    /* The job goes on, and a const global is a symmetric source. */
    CHECK_EQ(shmem_long_sum_reduce(world, dest, constant, 64), 0);
    CHECK_EQ(dest[2], 3 * npes);
    shmem_free(block);
}

#define IS(name) (strcmp(argv[1], name) == 0)

int main(int argc, char **argv)
{
    long on_stack[64] = {0};
    shmemx_req_h req;
    CHECK_EQ(shmemx_barrier_all_nb(&req), SHMEMX_ERR_INVALID);
    shmem_init();
    CHECK(argc == 2);
    const int npes = shmem_n_pes();
    if (IS("errors"))
        returns_errors();
    if (IS("invalid-team"))
        shmem_team_sync(SHMEM_TEAM_INVALID);
    if (IS("wild-team"))
        shmem_long_broadcast((shmem_team_t)dest, dest, source, 1, 0);
    if (IS("destroy-world"))
        shmem_team_destroy(SHMEM_TEAM_WORLD);
    if (IS("root"))
        shmem_broadcast64(dest, source, 1, npes, 0, 0, npes, psync);
    if (IS("dest"))
        shmem_long_sum_reduce(SHMEM_TEAM_WORLD, on_stack, source, 1);
    if (IS("collect-dest"))
        shmem_long_collect(SHMEM_TEAM_WORLD, on_stack, source, (size_t)shmem_my_pe());
    if (IS("psync"))
        shmem_barrier(0, 0, npes, on_stack);
    if (IS("overflow"))
        shmem_long_alltoall(SHMEM_TEAM_WORLD, dest, source, SIZE_MAX / 4);
    if (IS("overlap"))
        shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest + 1, dest, 2);
    if (IS("stride"))
        shmem_long_alltoalls(SHMEM_TEAM_WORLD, dest, source, 1, 0, 1);
    if (IS("set"))
        shmem_barrier(0, 1, npes, psync);
    if (IS("outsider"))
        shmem_barrier(0, 0, npes - 1, psync);
    if (IS("nreduce"))
        shmem_long_sum_to_all(dest, source, -1, 0, 0, npes, on_stack, psync);
    if (IS("polled-deserter")) {
        shmemx_req_h req;
        if (shmem_my_pe() == npes - 1)
            return 0;
        CHECK_EQ(shmemx_barrier_all_nb(&req), 0);
        while (shmemx_req_test(&req) == SHMEMX_PENDING)
            continue;
    }
    if (IS("deserter")) {
        if (shmem_my_pe() == npes - 1)
            return 0;
        shmem_long_sum_to_all(dest, source, 1, 0, 0, npes, on_stack, psync);
    }
    shmem_finalize();
    return 0;
}
