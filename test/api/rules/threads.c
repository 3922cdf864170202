/* SHMEM_THREAD_MULTIPLE. */
#include "../cases.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 100 };

static void (*thread_body)(int);
static long *words;
static shmem_team_t teams[THREADS];

static void *start_thread(void *number)
{
    thread_body((int)(intptr_t)number);
    return NULL;
}

static void in_threads(void (*body)(int))
{
    pthread_t threads[THREADS];

    thread_body = body;
    for (intptr_t i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, start_thread, (void *)i), 0);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
}

static void count_on_own_context(int thread)
{
    for (int round = 0; round < 5; round++) {
        shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;

        if (thread > 0)
            CHECK_EQ(shmem_ctx_create(thread % 2 ? SHMEM_CTX_PRIVATE : 0, &ctx), 0);
        for (int i = 0; i < ROUNDS; i++)
            shmem_atomic_add(ctx, words, 1, i % npes);
        CHECK(shmem_atomic_fetch(ctx, words, right) >= 0);
        if (thread > 0)
            shmem_ctx_destroy(ctx);
    }
}

CASE(threads_make_and_use_contexts_at_once)
{
    words = TAKE(long, 1);
    in_threads(count_on_own_context);
    shmem_barrier_all();
    CHECK_EQ(*words, 5 * THREADS * npes * ((ROUNDS - me + last) / npes));
}

static long fetched[THREADS][ROUNDS];

static void issue_and_leave(int thread)
{
    for (int i = 0; i < ROUNDS; i++) {
        long *word = &words[2 * (thread * ROUNDS + i)];

        shmem_long_p(word, i + 1, right);
        fetched[thread][i] = -1;
        shmem_long_atomic_swap_nbi(&fetched[thread][i], word + 1, i + 1, right);
    }
}

CASE(quiet_completes_what_other_threads_issued)
{
    words = TAKE(long, 2 * THREADS * ROUNDS);
    in_threads(issue_and_leave);
    shmem_quiet();
    CHECK(is_zero(fetched, sizeof fetched));
    shmem_sync_all();
    for (int i = 0; i < 2 * THREADS * ROUNDS; i++)
        CHECK_EQ(words[i], i / 2 % ROUNDS + 1);
}

/* A token visits every thread of every PE, so each waits while another must go on. */
static void pass_the_token(int thread)
{
    for (long lap = 1; lap <= 10; lap++) {
        bool starts = me == 0 && thread == 0;

        shmem_long_wait_until(&words[thread], SHMEM_CMP_EQ, lap - starts);
        shmem_long_atomic_set(&words[(thread + 1) % THREADS], lap,
                              thread == THREADS - 1 ? right : me);
    }
}

CASE(a_wait_blocks_only_its_thread)
{
    words = TAKE(long, THREADS);
    in_threads(pass_the_token);
    shmem_barrier_all();
    CHECK_EQ(words[0], 10);
}

static void reduce_on_own_team(int thread)
{
    enum { COUNT = 2000 };
    long *source = words + thread * 2 * COUNT, *dest = source + COUNT;

    for (int round = 0; round < 10; round++) {
        size_t count = round % 2 ? COUNT : 1;
        shmem_team_t child;

        for (size_t i = 0; i < count; i++)
            source[i] = thread + round;
        CHECK_EQ(shmem_team_split_strided(teams[thread], last, -1, npes, NULL, 0, &child), 0);
        CHECK_EQ(shmem_long_sum_reduce(round % 3 ? teams[thread] : child, dest, source, count), 0);
        CHECK_EQ(dest[count - 1], (thread + round) * npes);
        shmem_team_destroy(child);
        CHECK_EQ(shmem_team_sync(teams[thread]), 0);
    }
}

CASE(threads_run_collectives_on_different_teams)
{
    words = TAKE(long, THREADS * 2 * 2000);
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &teams[i]), 0);
    in_threads(reduce_on_own_team);
    for (int i = 0; i < THREADS; i++)
        shmem_team_destroy(teams[i]);
}

/* A lock belongs to a PE, so each thread has a lock of its own. Thread 0 allocates meanwhile. */
static void lock_or_allocate(int thread)
{
    long *lock = &words[2 * thread], *counter = lock + 1;

    for (int round = 0; round < 10; round++) {
        if (thread == 0) {
            void *block = shmem_malloc((size_t)1 << (18 + round));

            CHECK(block);
            shmem_free(block);
        }
        shmem_set_lock(lock);
        shmem_long_atomic_set(counter, shmem_long_atomic_fetch(counter, 0) + 1, 0);
        shmem_clear_lock(lock);
    }
}

CASE(threads_take_locks_while_the_heap_grows)
{
    words = TAKE(long, 2 * THREADS);
    in_threads(lock_or_allocate);
    shmem_barrier_all();
    for (int thread = 0; me == 0 && thread < THREADS; thread++)
        CHECK_EQ(words[2 * thread + 1], 10 * npes);
}

static void count_under_one_lock(int thread)
{
    (void)thread;
    for (int round = 0; round < 20; round++) {
        shmem_set_lock(&words[0]);
        shmem_long_p(&words[1], shmem_long_g(&words[1], 0) + 1, 0);
        shmem_clear_lock(&words[0]);
    }
}

CASE(threads_take_turns_at_one_lock)
{
    words = TAKE(long, 2);
    in_threads(count_under_one_lock);
    shmem_barrier_all();
    CHECK_EQ(shmem_long_g(&words[1], 0), 20 * THREADS * npes);
}
