/* nonblocking SEED ROUNDS: several collectives outstanding on two teams, awaited in an order that
 * differs from PE to PE; then that starting never waits, and that they advance with no call. */
#include "model.h"

#include <time.h>

enum { ROOM = 1 << 15, OUTSTANDING = 6 };

static uint32_t *buffers;

static struct trial start_random(const struct party *party, uint64_t *state, size_t slot,
                                 shmemx_req_h *req)
{
    struct trial trial;
    do
        trial = random_trial(party, state, ROOM);
    while (req && !has_nonblocking_form(trial.kind));
    trial.dest = buffers + 2 * slot * ROOM;
    trial.source = trial.dest + ROOM;
    prepare(party, &trial);
    CHECK_EQ(call_on_team(party, &trial, req), 0);
    return trial;
}

static void overlap(const struct party parties[2], uint64_t *state)
{
    struct trial trials[OUTSTANDING];
    shmemx_req_h reqs[OUTSTANDING];
    shmemx_req_h sync;
    for (size_t i = 0; i < OUTSTANDING; i++)
        trials[i] = start_random(&parties[i % 2], state, i, &reqs[i]);
    CHECK_EQ(shmemx_team_sync_nb(parties[1].team, &sync), 0);
    if (check_random(state) % 2) {
        const struct trial blocking = start_random(&parties[0], state, OUTSTANDING, NULL);
        verify(&parties[0], &blocking);
    }
    for (size_t step = 0; step < OUTSTANDING; step++) {
        const size_t i = (step * (OUTSTANDING - 1) + (size_t)shmem_my_pe()) % OUTSTANDING;
        if (step % 2)
            while (shmemx_req_test(&reqs[i]) == SHMEMX_PENDING)
                continue;
        CHECK_EQ(shmemx_req_wait(&reqs[i]), 0);
        verify(&parties[i % 2], &trials[i]);
    }
    CHECK_EQ(shmemx_req_wait(&sync), 0);
}

/* PEs start theirs one after another, which could not be if a start waited. */
static void starts_never_wait(const struct party *world, uint64_t *state)
{
    static int turn;
    static int delivered;
    const int next = (world->rank + 1) % world->size;
    shmemx_req_h reqs[OUTSTANDING + 1];
    struct trial trials[OUTSTANDING];
    if (world->rank)
        shmem_int_wait_until(&turn, SHMEM_CMP_EQ, 1);
    for (size_t i = 0; i < OUTSTANDING; i++)
        trials[i] = start_random(world, state, i, &reqs[i]);
    shmem_int_p(&delivered, 1, next);
    CHECK_EQ(shmemx_barrier_all_nb(&reqs[OUTSTANDING]), 0);
    if (next)
        CHECK_EQ(shmemx_req_test(&reqs[OUTSTANDING]), SHMEMX_PENDING);
    shmem_int_atomic_set(&turn, 1, next);
    CHECK_EQ(shmemx_req_wait_all(reqs, COUNT_OF(reqs)), 0);
    CHECK_EQ(delivered, 1);
    for (size_t i = 0; i < OUTSTANDING; i++)
        verify(world, &trials[i]);
}

/* All but PE 0 make no call until PE 0, which needs them, has finished. */
static void advances_unattended(const struct party *world, uint64_t *state)
{
    static int finished;
    shmemx_req_h reqs[OUTSTANDING];
    struct trial trials[OUTSTANDING];
    for (size_t i = 0; i < OUTSTANDING; i++)
        trials[i] = start_random(world, state, i, &reqs[i]);
    while (world->rank && !__atomic_load_n(&finished, __ATOMIC_ACQUIRE))
        nanosleep(&(struct timespec){0, 1000000}, NULL);
    CHECK_EQ(shmemx_req_wait_all(reqs, COUNT_OF(reqs)), 0);
    for (int pe = 1; !world->rank && pe < world->size; pe++)
        shmem_int_atomic_set(&finished, 1, pe);
    for (size_t i = 0; i < OUTSTANDING; i++)
        verify(world, &trials[i]);
}

/* A sync or a short sum that starts on an idle team, and each thing that may come next. */
static void on_an_idle_team(const struct party *world, uint64_t *state)
{
    enum { WAIT, TEST, DETACH, BLOCKING, ANOTHER, SEQUELS };
    static long entered, sum;
    const long size = world->size;
    for (long round = 1; round <= 4 * SEQUELS; round++) {
        const long sums = round / SEQUELS % 2;
        shmemx_req_h first, second;
        shmem_barrier_all();
        __atomic_store_n(&entered, round, __ATOMIC_RELAXED);
        sum = round + world->rank;
        CHECK_EQ(sums ? shmemx_long_sum_reduce_nb(world->team, &sum, &sum, 1, &first)
                      : shmemx_team_sync_nb(world->team, &first),
                 0);
        /* Members differ in how they go on, but not in their collectives. */
        const long sequel = round % SEQUELS;
        if (sequel == BLOCKING || sequel == ANOTHER) {
            const struct trial next =
                start_random(world, state, 0, sequel == ANOTHER ? &second : NULL);
            if (sequel == ANOTHER)
                CHECK_EQ(shmemx_req_wait(&second), 0);
            verify(world, &next);
        } else if ((sequel + world->rank) % BLOCKING == TEST) {
            while (shmemx_req_test(&first) == SHMEMX_PENDING)
                continue;
        } else if ((sequel + world->rank) % BLOCKING == DETACH) {
            CHECK_EQ(shmemx_req_detach(&first), 0);
            continue;
        }
        CHECK_EQ(shmemx_req_wait(&first), 0);
        CHECK(!sums || sum == size * round + size * (size - 1) / 2);
        CHECK(shmem_long_atomic_fetch(&entered, (world->rank + 1) % world->size) >= round);
    }
    shmem_barrier_all();
}

int main(int argc, char **argv)
{
    shmem_init();
    CHECK(argc == 3);
    uint64_t state = strtoull(argv[1], NULL, 0);
    buffers = shmem_malloc(sizeof *buffers * 2 * (OUTSTANDING + 1) * ROOM);
    CHECK(buffers);
    shmem_team_t reversed;
    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, shmem_n_pes() - 1, -1, shmem_n_pes(), NULL,
                                      0, &reversed),
             0);
    const struct party parties[2] = {party_of(SHMEM_TEAM_WORLD), party_of(reversed)};
    for (long round = strtol(argv[2], NULL, 0); round > 0; round--)
        overlap(parties, &state);
    on_an_idle_team(&parties[0], &state);
    starts_never_wait(&parties[0], &state);
    advances_unattended(&parties[0], &state);

    /* Destroying a team completes what is outstanding on it. */
    shmemx_req_h req;
    const struct trial last = start_random(&parties[1], &state, 0, &req);
    shmem_team_destroy(reversed);
    CHECK_EQ(shmemx_req_test(&req), 0);
    verify(&parties[1], &last);
    shmem_free(buffers);
    shmem_finalize();
    return 0;
}
