/* Every routine takes a const global as its source, and gives the target's value. Builds with
 * another TAG differ only in a constant. */
#include "check.h"

#include <shmemx.h>

#ifndef TAG
#define TAG 0
#endif

enum { MOST_PES = 4, LARGE = 20000, LONGS = MOST_PES * LARGE };

static long anchor;
static const long tag = TAG;
static const long plain[LONGS] = {[0 ... LONGS - 1] = 7, [1] = 8};
/* Relocation gives each PE its own values. */
static long *const relocated[LONGS] = {[0 ... LONGS - 1] = &anchor};

static long dest[LONGS], own[LONGS], work[LONGS], sync_words[SHMEM_SYNC_SIZE];
static uint64_t signal_word;
static int me, npes;

/* Runs a routine on the const source and on a writable copy of it, and compares. */
#define SAME_AS_A_COPY(call)                                                     \
    do {                                                                         \
        static long first[LONGS];                                                \
        for (int round = 0; round < 2; round++) {                                \
            const long *source = round ? constant : own;                         \
            memset(dest, 0, sizeof dest);                                        \
            shmem_barrier_all();                                                 \
            call;                                                                \
            shmem_barrier_all();                                                 \
            if (round == 0)                                                      \
                memcpy(first, dest, sizeof dest);                                \
        }                                                                        \
        CHECK_THAT(memcmp(first, dest, sizeof dest) == 0, "%zu: " #call, count); \
    } while (0)

static void point_to_point(const long *constant, size_t count)
{
    const int next = (me + 1) % npes;

    SAME_AS_A_COPY(dest[0] = shmem_g(source + 1, next));
    SAME_AS_A_COPY(dest[0] = shmem_atomic_fetch(source + 1, next));
    SAME_AS_A_COPY(shmem_atomic_fetch_nbi(dest, source, next));
    SAME_AS_A_COPY(shmem_get(dest, source, count, next));
    SAME_AS_A_COPY(shmem_get_nbi(dest, source, count, next));
    SAME_AS_A_COPY(shmem_iget(dest, source, 1, 2, count, next));
    SAME_AS_A_COPY(shmem_put(dest, source, count, next));
    SAME_AS_A_COPY(shmem_iput(dest, source, 2, 1, count, next));
    SAME_AS_A_COPY(shmem_put_signal(dest, source, count, &signal_word, 1, SHMEM_SIGNAL_ADD, next));
}

static void collectives(const long *constant, size_t count)
{
    shmem_team_t world = SHMEM_TEAM_WORLD;

    SAME_AS_A_COPY(shmem_broadcast(world, dest, source, count, 1));
    SAME_AS_A_COPY(shmem_collect(world, dest, source, count));
    SAME_AS_A_COPY(shmem_fcollect(world, dest, source, count));
    SAME_AS_A_COPY(shmem_alltoall(world, dest, source, count));
    SAME_AS_A_COPY(shmem_alltoalls(world, dest, source, 1, 2, count / 2));
    SAME_AS_A_COPY(shmem_sum_reduce(world, dest, source, count));
    SAME_AS_A_COPY(shmem_sum_inscan(world, dest, source, count));
    SAME_AS_A_COPY(shmem_sum_exscan(world, dest, source, count));
    SAME_AS_A_COPY(shmem_broadcast64(dest, source, count, 0, 0, 0, npes, sync_words));
    SAME_AS_A_COPY(shmem_alltoall64(dest, source, count, 0, 0, npes, sync_words));
    SAME_AS_A_COPY(shmem_long_max_to_all(dest, source, (int)count, 0, 0, npes, work, sync_words));
}

int main(void)
{
    static const size_t counts[] = {2, 300, LARGE};
    const long *const sources[] = {plain, (const long *)(const void *)relocated};
    static long own_tag;

    shmem_init();
    me = shmem_my_pe();
    npes = shmem_n_pes();
    CHECK(npes <= MOST_PES);
    for (size_t kind = 0; kind < COUNT_OF(sources); kind++) {
        memcpy(own, sources[kind], sizeof own);
        for (size_t i = 0; i < COUNT_OF(counts); i++) {
            point_to_point(sources[kind], counts[i]);
            collectives(sources[kind], counts[i]);
        }
    }
    const long *pointer = shmem_ptr(relocated, (me + 1) % npes);
    CHECK(!pointer || *pointer == shmem_g(own, (me + 1) % npes));

    own_tag = *(const volatile long *)&tag;
    shmem_barrier_all();
    for (int pe = 0; pe < npes; pe++)
        CHECK_EQ(shmem_g(&tag, pe), shmem_g(&own_tag, pe));
    shmem_finalize();
    return 0;
}
