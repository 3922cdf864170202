/* What fence orders, and what quiet and its relatives complete. */
#include "../cases.h"

enum { WORDS = 20000 };

enum writer { BLOCKING, NON_BLOCKING, SCALAR, STRIDED, ATOMIC, SIGNAL, WRITERS };

/* Sets words[0], and perhaps more, to `value` on the next PE. `source` must last until a quiet. */
static void write_words(enum writer writer, uint64_t *words, uint64_t *source, uint64_t value)
{
    int pe = reversed(right);

    for (size_t i = 0; i < WORDS; i++)
        source[i] = value;
    if (writer == BLOCKING)
        shmem_put(reversed_ctx, words, source, WORDS, pe);
    else if (writer == NON_BLOCKING)
        shmem_put_nbi(reversed_ctx, words, source, WORDS, pe);
    else if (writer == SCALAR)
        shmem_p(reversed_ctx, words, value, pe);
    else if (writer == STRIDED)
        shmem_iput(reversed_ctx, words, source, 2, 1, 100, pe);
    else if (writer == ATOMIC)
        shmem_atomic_set(reversed_ctx, words, value, pe);
    else
        shmem_signal_set(reversed_ctx, words, value, pe);
}

CASE(a_fence_orders_any_two_kinds_of_write)
{
    static uint64_t sources[2][WORDS];

    for (enum writer first = BLOCKING; first < WRITERS; first++) {
        for (enum writer second = BLOCKING; second < WRITERS; second++) {
            uint64_t *words = TAKE(uint64_t, WORDS), *flag = TAKE(uint64_t, 1);

            write_words(first, words, sources[0], 1);
            shmem_ctx_fence(reversed_ctx);
            write_words(second, words, sources[1], 2);
            shmem_ctx_fence(reversed_ctx);
            shmem_atomic_set(reversed_ctx, flag, 1, reversed(right));
            shmem_wait_until(flag, SHMEM_CMP_EQ, 1);
            CHECK_THAT(words[0] == 2, "writer %d passed writer %d", second, first);
            shmem_ctx_quiet(reversed_ctx);
        }
    }
}

CASE(a_fence_orders_a_fetching_atomic_after_writes)
{
    long *word = TAKE(long, 1), fetched;

    for (long round = 1; round <= 20; round++) {
        shmem_long_p(word, 10 * round, right);
        shmem_fence();
        shmem_long_atomic_fetch_inc_nbi(&fetched, word, right);
        shmem_fence();
        CHECK_EQ(shmem_long_atomic_fetch_inc(word, right), 10 * round + 1);
        shmem_quiet();
        CHECK_EQ(fetched, 10 * round);
    }
}

static void quiet_the_default_context(void)
{
    shmem_quiet();
}

static void quiet_one_pe(void)
{
    shmem_pe_quiet(&right, 1);
}

static void quiet_one_pe_of_a_team(void)
{
    shmem_ctx_pe_quiet(reversed_ctx, (int[]){reversed(me), reversed(right)}, 2);
}

static void quiet_a_context(void)
{
    shmem_ctx_quiet(reversed_ctx);
}

static long lock;
static long psync[SHMEM_BARRIER_SYNC_SIZE];

static void barrier_over_an_active_set(void)
{
    shmem_barrier(0, 0, npes, psync);
}

static void hold_a_lock(void)
{
    shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
}

static shmem_ctx_t doomed_ctx;

static void destroy_the_context(void)
{
    shmem_ctx_destroy(doomed_ctx);
}

/* After `complete`, puts, atomics and gets on `ctx` must all have happened. A sync follows, which
 * adds no completion of its own. */
static void check_completion(shmem_ctx_t ctx, void (*complete)(void))
{
    static long sent[WORDS], got[WORDS];
    long *inbox = TAKE(long, WORDS), *original = TAKE(long, WORDS), *words = TAKE(long, 3);
    long fetched = -1;
    int pe = ctx == reversed_ctx ? reversed(right) : right;

    fill_bytes(sent, sizeof sent, 1);
    fill_bytes(original, sizeof got, 2);
    memset(got, 0, sizeof got);
    shmem_barrier_all();
    shmem_put_nbi(ctx, inbox, sent, WORDS, pe);
    shmem_get_nbi(ctx, got, original, WORDS, pe);
    shmem_p(ctx, &words[0], 1, pe);
    shmem_atomic_add(ctx, &words[1], 2, pe);
    shmem_atomic_swap_nbi(ctx, &fetched, &words[2], 3, pe);
    complete();
    CHECK(fetched == 0 && has_bytes(got, sizeof got, 2));
    memset(sent, 0, sizeof sent);
    shmem_sync_all();
    CHECK(words[0] == 1 && words[1] == 2 && words[2] == 3 && has_bytes(inbox, sizeof sent, 1));
}

CASE(quiet_completes_everything)
{
    check_completion(SHMEM_CTX_DEFAULT, quiet_the_default_context);
    check_completion(reversed_ctx, quiet_a_context);
}

CASE(pe_quiet_counts_in_the_team_of_its_context)
{
    check_completion(SHMEM_CTX_DEFAULT, quiet_one_pe);
    check_completion(reversed_ctx, quiet_one_pe_of_a_team);
    shmem_pe_quiet(NULL, 0);
}

CASE(barriers_and_clear_lock_quiet_the_default_context)
{
    for (size_t i = 0; i < COUNT_OF(psync); i++)
        psync[i] = SHMEM_SYNC_VALUE;
    check_completion(SHMEM_CTX_DEFAULT, shmem_barrier_all);
    check_completion(SHMEM_CTX_DEFAULT, barrier_over_an_active_set);
    check_completion(SHMEM_CTX_DEFAULT, hold_a_lock);
}

CASE(destroying_a_context_quiets_it)
{
    CHECK_EQ(shmem_ctx_create(0, &doomed_ctx), 0);
    check_completion(doomed_ctx, destroy_the_context);
}

CASE(what_quiet_completed_a_third_pe_sees)
{
    long *data = TAKE(long, 1), *flag = TAKE(long, 1);
    int holder = 1 % npes;

    for (long round = 1; round <= 20; round++) {
        if (me == 0) {
            shmem_long_p(data, round, holder);
            shmem_quiet();
            shmem_long_atomic_set(flag, round, last);
        }
        if (me == last) {
            shmem_long_wait_until(flag, SHMEM_CMP_EQ, round);
            CHECK_EQ(shmem_long_g(data, holder), round);
        }
        shmem_sync_all();
    }
}
