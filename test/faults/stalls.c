/* Jobs that hang, and sound ones that look as if they might. */
#include "faults.h"

#include <shmemx.h>
#include <signal.h>

/* Twice as long as finding a deadlock takes. */
enum { LONG_PAUSE = 3500 };

static long flag;
static long locks[2];

static void lost_update(void)
{
    printf("PE %d got here\n", shmem_my_pe());
    flag = -2;
    if (is_culprit())
        shmem_long_wait_until(&flag, SHMEM_CMP_GE, 5); /* at: wait */
}

static void crossed_locks(void)
{
    const int me = shmem_my_pe();
    if (me < 2)
        shmem_set_lock(&locks[me]);
    shmem_barrier_all();
    if (me < 2)
        shmem_set_lock(&locks[1 - me]); /* at: lock */
    shmem_finalize();                   /* at: finalize */
}

static void *wait_for_flag(void *unused)
{
    shmem_long_wait_until(&flag, SHMEM_CMP_NE, 0); /* at: thread */
    return unused;
}

static void joined_thread(void)
{
    join_thread(start_thread(wait_for_flag, NULL));
}

static void *set_flags_late(void *unused)
{
    pause_for(LONG_PAUSE);
    for (int pe = 0; pe < shmem_n_pes(); pe++)
        shmem_long_atomic_set(&flag, 1, pe);
    return unused;
}

static void slow_pe(void)
{
    if (is_culprit())
        (void)set_flags_late(NULL);
    (void)wait_for_flag(NULL);
}

/* The thread has made no call while every PE waits. */
static void slow_thread(void)
{
    const pthread_t thread = is_culprit() ? start_thread(set_flags_late, NULL) : pthread_self();
    (void)wait_for_flag(NULL);
    if (is_culprit())
        join_thread(thread);
}

/* At any moment all but one wait, and that one only briefly works. */
static void slow_ring(void)
{
    for (long lap = 0; lap < LONG_PAUSE / 20 / shmem_n_pes(); lap++) {
        shmem_long_wait_until(&flag, SHMEM_CMP_GE, lap + (shmem_my_pe() > 0));
        pause_for(20);
        shmem_long_atomic_inc(&flag, next_pe());
    }
}

/* The culprit is busy until the suite says "done". */
static void straggler(void)
{
    announce_ready();
    if (!is_culprit())
        return;
    shmem_long_atomic_inc(&flag, CULPRIT);
    await_file("done");
}

static void stopped_pe(void)
{
    if (is_culprit())
        CHECK(raise(SIGSTOP) == 0);
}

/* Legal, though each line is close to something that the checks report. */
static void near_misses(void)
{
    static long psyncs[2][SHMEM_SYNC_SIZE];
    static long source[4];
    static long dest[64];
    const int npes = shmem_n_pes();
    shmemx_req_h request;
    shmem_ctx_t ctx;

    if (is_culprit()) {
        shmem_quiet();
        shmem_team_sync(SHMEM_TEAM_WORLD);
        shmem_sync_all();
    } else {
        shmem_barrier_all();
        shmem_team_sync(SHMEM_TEAM_WORLD);
    }
    shmem_long_collect(SHMEM_TEAM_WORLD, dest, source, (size_t)shmem_my_pe() % 4);
    for (int round = 0; round < 20; round++) {
        pause_for(round % npes == shmem_my_pe() ? 5 : 0);
        shmem_barrier(0, 0, npes, psyncs[0]);
    }
    shmem_barrier_all();
    for (int round = 0; round < 20; round++)
        shmem_fcollect64(dest, source, 1, 0, 0, npes, psyncs[round % 2]);

    char *block = shmem_malloc(10);
    shmem_putmem(block + 9, "x", 1, next_pe());
    shmem_putmem(block + 10, "", 0, next_pe());
    block = shmem_realloc(block, 50);
    shmem_putmem(block, dest, 50, next_pe());
    shmem_free(block);

    CHECK_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx), 0);
    shmem_long_put_nbi(dest, source, 4, next_pe());
    shmem_pe_quiet(&(int){next_pe()}, 1);
    source[0]++;
    shmem_ctx_long_put_nbi(ctx, dest, source, 4, next_pe());
    shmem_ctx_destroy(ctx);
    source[0]++;
    shmemx_putmem_nb(SHMEM_CTX_DEFAULT, dest, source, sizeof source, next_pe(), &request);
    CHECK_EQ(shmemx_req_wait(&request), 0);
    source[0]++;
    shmem_long_put_nbi(dest, source, 4, next_pe());
    shmem_barrier_all();
    source[0]++;
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(lost_update), SCENARIO(crossed_locks), SCENARIO(joined_thread),
        SCENARIO(slow_pe),     SCENARIO(slow_thread),   SCENARIO(slow_ring),
        SCENARIO(straggler),   SCENARIO(stopped_pe),    SCENARIO(near_misses)};
    (void)argc;
    init_for_threads();
    const int status = play_scenario(scenarios, COUNT_OF(scenarios), argv);
    shmem_barrier_all(); /* at: last_barrier */
    shmem_finalize();
    return status;
}
