/* overwritten_source ROUNDS COUNT...: a PE that has left a collective overwrites every source at
 * once, and no result may change. */
#include "check.h"

#include <shmemx.h>

enum kind {
    SUM,
    SUM_TO_ALL,
    SUM_NB,
    SUM_ROOT,
    SUM_SCATTER,
    INSCAN,
    EXSCAN,
    FCOLLECT,
    GATHER,
    /* These two only on one host. */
    BROADCAST,
    ALLTOALL,
    KINDS
};

static long work_sync[SHMEM_REDUCE_SYNC_SIZE];

/* Every source is all ones. Returns what each element of dest should be, or -1 if it has none. */
static long run(enum kind kind, long *dest, long *source, long *work, size_t count)
{
    const shmem_team_t world = SHMEM_TEAM_WORLD;
    const int me = shmem_my_pe();
    const int pes = shmem_n_pes();
    shmemx_req_h request;

    switch (kind) {
    case SUM:
        shmem_long_sum_reduce(world, dest, source, count);
        return pes;
    case SUM_TO_ALL:
        shmem_long_sum_to_all(dest, source, (int)count, 0, 0, pes, work, work_sync);
        return pes;
    case SUM_NB:
        CHECK_EQ(shmemx_long_sum_reduce_nb(world, dest, source, count, &request), 0);
        CHECK_EQ(shmemx_req_wait(&request), 0);
        return pes;
    case SUM_ROOT:
        CHECK_EQ(shmemx_long_sum_reduce_root(world, dest, source, count, 0), 0);
        return me == 0 ? pes : -1;
    case SUM_SCATTER:
        CHECK_EQ(shmemx_long_sum_reduce_scatter(world, dest, source, count), 0);
        return pes;
    case INSCAN:
        shmem_long_sum_inscan(world, dest, source, count);
        return me + 1;
    case EXSCAN:
        shmem_long_sum_exscan(world, dest, source, count);
        return me;
    case FCOLLECT:
        shmem_long_fcollect(world, dest, source, count);
        return 1;
    case GATHER:
        CHECK_EQ(shmemx_long_gather(world, dest, source, count, 0), 0);
        return me == 0 ? 1 : -1;
    case BROADCAST:
        shmem_long_broadcast(world, dest, source, count, 0);
        return 1;
    default:
        shmem_long_alltoall(world, dest, source, count);
        return 1;
    }
}

static void try_count(int rounds, size_t count, enum kind kinds)
{
    const int pes = shmem_n_pes();
    const size_t all = count * (size_t)pes;
    long *source = shmem_malloc(all * sizeof *source);
    long *dest = shmem_malloc(all * sizeof *dest);
    long *work = shmem_calloc(all + SHMEM_REDUCE_MIN_WRKDATA_SIZE, sizeof *work);
    CHECK(source && dest && work);

    for (int round = 0; round < rounds * (int)kinds; round++) {
        const enum kind kind = (enum kind)(round % (int)kinds);
        const size_t results = kind == FCOLLECT || kind == GATHER || kind == ALLTOALL ? all : count;
        for (size_t i = 0; i < all; i++)
            source[i] = 1, dest[i] = -2;
        shmem_barrier_all();
        const long wanted = run(kind, dest, source, work, count);
        for (int pe = 0; pe < pes; pe++)
            for (size_t block = 0; block < all; block += count) {
                shmem_long_p(&source[block], 1000, pe);
                shmem_long_p(&source[block + count - 1], 1000, pe);
            }
        shmem_barrier_all();
        for (size_t i = 0; i < results && wanted >= 0; i++)
            CHECK_THAT(dest[i] == wanted, "kind %d of %zu: element %zu is %ld, not %ld", kind,
                       count, i, dest[i], wanted);
    }
    shmem_free(work);
    shmem_free(dest);
    shmem_free(source);
}

int main(int argc, char **argv)
{
    shmem_init();
    CHECK(argc > 2);
    const char *forced = getenv("SHMEM_ALGORITHMS");
    const int one_host = shmem_team_n_pes(SHMEM_TEAM_SHARED) == shmem_n_pes() &&
                         !(forced && strstr(forced, "host_"));
    for (int i = 2; i < argc; i++)
        try_count((int)strtol(argv[1], NULL, 10), strtoul(argv[i], NULL, 10),
                  one_host ? KINDS : BROADCAST);
    shmem_finalize();
    return 0;
}
