/* threads ROUNDS: each thread splits a team of its own and runs collectives on it, and on an active
 * set with its own pSync, all at once. */
#include "model.h"

#include <pthread.h>

enum { THREADS = 3, ROOM = 1 << 13 };

static struct worker {
    shmem_team_t parent;
    uint64_t state;
    long psync[SHMEM_SYNC_SIZE];
    uint32_t dest[ROOM];
    uint32_t source[ROOM];
} workers[THREADS];
static long rounds;

static struct trial next_trial(struct worker *worker, const struct party *party)
{
    struct trial trial = random_trial(party, &worker->state, ROOM);
    trial.dest = worker->dest;
    trial.source = worker->source;
    return trial;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    const int npes = shmem_n_pes();
    const struct party set = {.rank = shmem_my_pe(), .size = npes, .psync = worker->psync};
    for (long round = 0; round < rounds; round++) {
        shmem_team_t team;
        CHECK_EQ(shmem_team_split_strided(worker->parent, npes - 1, -1, npes, NULL, 0, &team), 0);
        const struct party party = party_of(team);
        run_trial(&party, next_trial(worker, &party));
        run_trial(&set, next_trial(worker, &set));

        struct trial trial = next_trial(worker, &party);
        shmemx_req_h req = SHMEMX_REQ_INVALID;
        prepare(&party, &trial);
        CHECK_EQ(call_on_team(&party, &trial, &req), 0);
        CHECK_EQ(shmemx_req_wait(&req), 0);
        verify(&party, &trial);
        shmem_team_destroy(team);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int provided;
    CHECK_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided), 0);
    CHECK(argc == 2);
    rounds = strtol(argv[1], NULL, 0);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i].state = (uint64_t)i;
        CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, shmem_n_pes(), NULL, 0,
                                          &workers[i].parent),
                 0);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
        shmem_team_destroy(workers[i].parent);
    }
    shmem_finalize();
    return 0;
}
