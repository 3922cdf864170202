/* The standard's routines, on a space of at least 3 MiB that the CPU can touch. */
#ifndef TEST_SHMEMX_STANDARD_ROUTINES_H
#define TEST_SHMEMX_STANDARD_ROUTINES_H

#include "cases.h"

struct ring {
    shmem_team_t team;
    int rank, size;
    int next, previous; /* in the world */
};

static inline struct ring ring_of(shmem_team_t team)
{
    const int rank = shmem_team_my_pe(team);
    const int size = shmem_team_n_pes(team);
    return (struct ring){team, rank, size,
                         shmem_team_translate_pe(team, (rank + 1) % size, SHMEM_TEAM_WORLD),
                         shmem_team_translate_pe(team, (rank + size - 1) % size, SHMEM_TEAM_WORLD)};
}

static inline void meet(const struct ring *ring)
{
    shmem_quiet();
    OK(shmem_team_sync(ring->team));
}

static inline void use_transfers(const struct ring *ring, shmemx_space_h space)
{
    enum { BULK = MIB + 5, LONGS = 10000 };
    unsigned char *bulk = shmemx_space_malloc(space, BULK);
    uint64_t *signal = shmemx_space_calloc(space, 1, sizeof *signal);
    long *longs = shmemx_space_calloc(space, 2 * LONGS, sizeof *longs);
    unsigned char *local = filled(BULK, me);
    CHECK(bulk && signal && longs && shmem_addr_accessible(bulk, ring->next));

    shmem_putmem_signal(bulk, local, BULK, signal, 1, SHMEM_SIGNAL_ADD, ring->next);
    shmem_signal_wait_until(signal, SHMEM_CMP_EQ, 1);
    CHECK(has_pattern(bulk, BULK, ring->previous));
    meet(ring);
    memset(local, 0, BULK);
    shmem_getmem(local, bulk, BULK, ring->next);
    CHECK(has_pattern(local, BULK, me));

    long *packed = (void *)local;
    for (long i = 0; i < LONGS; i++)
        packed[i] = i + me;
    shmem_long_iput(longs, packed, 2, 1, LONGS, ring->next);
    shmem_fence();
    shmem_long_p(&longs[1], -1, ring->next);
    shmem_long_wait_until(&longs[1], SHMEM_CMP_EQ, -1);
    for (long i = 1; i < LONGS; i++)
        CHECK(longs[2 * i] == i + ring->previous && longs[2 * i + 1] == 0);
    meet(ring);
    shmem_long_iget(packed, longs + 2, 3, 4, LONGS / 4, ring->next);
    for (long i = 0; i < LONGS / 4; i++)
        CHECK_EQ(packed[3 * i], 2 * i + 1 + me);
    CHECK_EQ(shmem_long_g(&longs[6], ring->next), 3 + me);

    shmemx_space_free(space, bulk);
    shmemx_space_free(space, signal);
    shmemx_space_free(space, longs);
    free(local);
}

static inline void use_atomics_and_locks(const struct ring *ring, shmemx_space_h space)
{
    enum { COUNTER, LOCK, GUARDED, WORDS, ROUNDS = 10 };
    long *words = shmemx_space_calloc(space, WORDS, sizeof *words);
    const int first = shmem_team_translate_pe(ring->team, 0, SHMEM_TEAM_WORLD);
    shmemx_req_h req = SHMEMX_REQ_INVALID;

    for (int i = 0; i < ROUNDS; i++) {
        CHECK(shmem_long_atomic_fetch_add(&words[COUNTER], 1, first) >= 2 * i);
        OK(outcome(shmemx_long_atomic_inc_nb(CTX, &words[COUNTER], first, &req), &req));
        shmem_set_lock(&words[LOCK]);
        shmem_long_p(&words[GUARDED], shmem_long_g(&words[GUARDED], first) + 1, first);
        shmem_clear_lock(&words[LOCK]);
    }
    meet(ring);
    CHECK_EQ(shmem_long_atomic_fetch(&words[COUNTER], first), 2 * ROUNDS * ring->size);
    CHECK_EQ(shmem_long_g(&words[GUARDED], first), ROUNDS * ring->size);
    shmemx_space_free(space, words);
}

static inline void use_collectives(const struct ring *ring, shmemx_space_h space, long count)
{
    const size_t n = (size_t)count;
    long *source = shmemx_space_calloc(space, n * (size_t)ring->size, sizeof *source);
    long *dest = shmemx_space_calloc(space, n * (size_t)ring->size, sizeof *dest);
    shmemx_req_h req = SHMEMX_REQ_INVALID;
    for (long i = 0; i < count * ring->size; i++)
        source[i] = i * 100 + ring->rank;

    meet(ring);
    OK(shmem_long_sum_reduce(ring->team, dest, source, n));
    for (long i = 0; i < count; i++)
        CHECK_EQ(dest[i], i * 100 * ring->size + ring->size * (ring->size - 1) / 2);
    meet(ring);
    OK(shmem_long_alltoall(ring->team, dest, source, n));
    for (long i = 0; i < count * ring->size; i++)
        CHECK_EQ(dest[i], (ring->rank * count + i % count) * 100 + i / count);
    meet(ring);
    OK(shmem_long_collect(ring->team, dest, source, n));
    for (long i = 0; i < count * ring->size; i++)
        CHECK_EQ(dest[i], i % count * 100 + i / count);
    meet(ring);
    OK(outcome(shmemx_long_broadcast_nb(ring->team, dest, source, n, ring->size - 1, &req), &req));
    for (long i = 0; i < count; i++)
        CHECK_EQ(dest[i], i * 100 + ring->size - 1);
    shmemx_space_free(space, source);
    shmemx_space_free(space, dest);
}

static inline void use_standard_routines(shmem_team_t team, shmemx_space_h space)
{
    const struct ring ring = ring_of(team);
    use_transfers(&ring, space);
    use_atomics_and_locks(&ring, space);
    use_collectives(&ring, space, 2);
    use_collectives(&ring, space, 20000);
}

#endif
