/* Requests, and the puts, gets and atomics that take them. */
#include "api/type_tables.h"
#include "cases.h"

#include <pthread.h>

enum { SLOTS = 64, THREADS = 3 };

static shmemx_req_h req;

static void descriptions_and_clock(void)
{
    for (int a = SHMEMX_ERR_UNSUPPORTED - 1; a <= SHMEMX_PENDING; a++)
        for (int b = a + 1; b <= SHMEMX_PENDING; b++)
            CHECK(strcmp(shmemx_strerror(a), shmemx_strerror(b)) != 0);
    const double start = shmemx_wtime();
    usleep(20000);
    const double elapsed = shmemx_wtime() - start;
    CHECK(elapsed >= 0.02 && elapsed < 120);
}

/* The signal goes on another context with no quiet, so only the request orders it. */
static void completed_put_is_visible(void)
{
    static const size_t sizes[] = {1, 8, 1000, 70000, MIB + 3};
    static uint64_t arrived;
    unsigned char *dest = shmem_malloc(2 * MIB);
    unsigned char *buffer = filled(2 * MIB, me);
    shmem_ctx_t other = SHMEM_CTX_INVALID;
    OK(shmem_ctx_create(0, &other));

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        memset(dest, 0, sizes[i] + 1);
        fill(buffer, sizes[i], me);
        shmem_barrier_all();
        OK(shmemx_putmem_nb(CTX, dest, buffer, sizes[i], next, &req));
        OK(shmemx_req_wait(&req));
        CHECK(req == SHMEMX_REQ_INVALID);
        memset(buffer, 0, sizes[i]);
        shmem_ctx_signal_set(other, &arrived, i + 1, next);
        shmem_signal_wait_until(&arrived, SHMEM_CMP_EQ, i + 1);
        CHECK(has_pattern(dest, sizes[i], previous) && dest[sizes[i]] == 0);

        int result = shmemx_getmem_nb(CTX, buffer, dest, sizes[i], next, &req);
        CHECK(result == 0 && req != SHMEMX_REQ_INVALID);
        while ((result = shmemx_req_test(&req)) == SHMEMX_PENDING)
            CHECK(req != SHMEMX_REQ_INVALID);
        CHECK(result == 0 && req == SHMEMX_REQ_INVALID && has_pattern(buffer, sizes[i], me));
        shmem_barrier_all();
    }
    shmem_ctx_destroy(other);
    shmem_free(dest);
    free(buffer);
}

static void start_gets(long *got, shmemx_req_h *reqs)
{
    static long values[SLOTS];
    shmem_barrier_all();
    for (int i = 0; i < SLOTS; i++)
        values[i] = 1000L * me + i;
    shmem_barrier_all();
    for (int i = 0; i < SLOTS; i++) {
        got[i] = -1;
        OK(shmemx_getmem_nb(CTX, &got[i], &values[i], sizeof(long), i % npes, &reqs[i]));
    }
}

static void awaited_in_any_order(void)
{
    shmemx_req_h reqs[SLOTS];
    long got[SLOTS];
    size_t index = 0;

    start_gets(got, reqs);
    for (int i = SLOTS - 1; i >= 0; i--) {
        OK(shmemx_req_wait(&reqs[i]));
        CHECK_EQ(got[i], 1000L * (i % npes) + i);
    }
    start_gets(got, reqs);
    for (int done = 0; done < SLOTS; done++) {
        OK(shmemx_req_wait_any(reqs, SLOTS, &index));
        CHECK(index < SLOTS && reqs[index] == SHMEMX_REQ_INVALID);
        CHECK_EQ(got[index], 1000 * (index % (size_t)npes) + index);
        got[index] = -1;
    }
    OK(shmemx_req_wait_any(reqs, SLOTS, &index));
    CHECK(index == SIZE_MAX);

    start_gets(got, reqs);
    OK(shmemx_req_wait(&reqs[SLOTS / 2]));
    OK(shmemx_req_wait_all(reqs, SLOTS));
    for (int i = 0; i < SLOTS; i++)
        CHECK(reqs[i] == SHMEMX_REQ_INVALID && got[i] == 1000L * (i % npes) + i);
    OK(shmemx_req_wait_all(NULL, 0));
}

static void completed_by_quiet(void)
{
    enum { ADDS = 5000 };
    static long counter, word;
    long fetched = -1;
    const long sent = 77 + me;
    for (int i = 0; i < ADDS; i++) {
        OK(shmemx_long_atomic_add_nb(CTX, &counter, 1, next, i % 2 ? &req : NULL));
        OK(shmemx_req_detach(&req));
        CHECK(req == SHMEMX_REQ_INVALID);
    }
    OK(shmemx_putmem_nb(CTX, &word, &sent, sizeof word, next, NULL));
    shmem_quiet();
    CHECK_EQ(shmem_long_atomic_fetch(&counter, next), ADDS);
    OK(shmemx_getmem_nb(CTX, &fetched, &word, sizeof word, next, NULL));
    shmem_quiet();
    CHECK_EQ(fetched, sent);
}

/* clang-format off */
#define DONE(call) OK(outcome(call, &req))
#define FETCHES(call, wanted) (DONE(call), CHECK(old == (wanted)))
/* The guard catches an operation of the wrong width. */
#define ON_FRESH_WORD(type, ...) \
    { \
        static type words[2] = {0, 99}; \
        type *const word = words; \
        type old = 0; \
        __VA_ARGS__ \
        shmem_barrier_all(); \
        CHECK(words[1] == 99); \
    }
#define THEN_EVERY_PE(call, wanted) \
    shmem_barrier_all(); \
    DONE(call); \
    shmem_sync_all(); \
    CHECK(*word == (wanted));

#define EXTENDED(name, type) ON_FRESH_WORD(type, \
    DONE(shmemx_##name##_atomic_set_nb(CTX, word, 5, next, &req)); \
    FETCHES(shmemx_##name##_atomic_swap_nb(CTX, &old, word, 7, next, &req), 5); \
    FETCHES(shmemx_##name##_atomic_fetch_nb(CTX, &old, word, next, &req), 7); \
    THEN_EVERY_PE(shmemx_##name##_atomic_set_all_nb(CTX, word, 9, &req), 9))

#define STANDARD(name, type) ON_FRESH_WORD(type, \
    DONE(shmemx_##name##_atomic_inc_nb(CTX, word, next, &req)); \
    DONE(shmemx_##name##_atomic_add_nb(CTX, word, 10, next, &req)); \
    FETCHES(shmemx_##name##_atomic_fetch_inc_nb(CTX, &old, word, next, &req), 11); \
    FETCHES(shmemx_##name##_atomic_fetch_add_nb(CTX, &old, word, 8, next, &req), 12); \
    FETCHES(shmemx_##name##_atomic_compare_swap_nb(CTX, &old, word, 3, 4, next, &req), 20); \
    FETCHES(shmemx_##name##_atomic_compare_swap_nb(CTX, &old, word, 20, 6, next, &req), 20); \
    THEN_EVERY_PE(shmemx_##name##_atomic_inc_all_nb(CTX, word, &req), (type)(6 + npes)) \
    THEN_EVERY_PE(shmemx_##name##_atomic_add_all_nb(CTX, word, 2, &req), (type)(6 + 3 * npes)))

#define BITWISE(name, type) ON_FRESH_WORD(type, \
    DONE(shmemx_##name##_atomic_or_nb(CTX, word, 0x0f, next, &req)); \
    DONE(shmemx_##name##_atomic_xor_nb(CTX, word, 0x3c, next, &req)); \
    DONE(shmemx_##name##_atomic_and_nb(CTX, word, 0x76, next, &req)); \
    FETCHES(shmemx_##name##_atomic_fetch_or_nb(CTX, &old, word, 0x03, next, &req), 0x32); \
    FETCHES(shmemx_##name##_atomic_fetch_xor_nb(CTX, &old, word, 0x11, next, &req), 0x33); \
    FETCHES(shmemx_##name##_atomic_fetch_and_nb(CTX, &old, word, 0x06, next, &req), 0x22); \
    THEN_EVERY_PE(shmemx_##name##_atomic_or_all_nb(CTX, word, 0x13, &req), 0x13) \
    THEN_EVERY_PE(shmemx_##name##_atomic_and_all_nb(CTX, word, 0x0e, &req), 0x02) \
    THEN_EVERY_PE(shmemx_##name##_atomic_xor_all_nb(CTX, word, (type)(1 << me), &req), \
                  (type)(0x02 ^ ((1 << npes) - 1))))

static void every_atomic(void)
{
    PASH_AMO_EXTENDED_TYPES(EXTENDED)
    PASH_AMO_TYPES(STANDARD)
    PASH_AMO_BITWISE_TYPES(BITWISE)
    ON_FRESH_WORD(long,
        DONE(shmemx_atomic_add_nb(CTX, word, -4, next, &req));
        FETCHES(shmemx_atomic_fetch_nb(CTX, &old, word, next, &req), -4);)
}
/* clang-format on */

static void to_all_of_a_team(void)
{
    static int from[SLOTS];
    const int mine = me + 1;
    shmem_team_t evens = SHMEM_TEAM_INVALID;
    shmem_ctx_t ctx = SHMEM_CTX_INVALID;

    OK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, (npes + 1) / 2, NULL, 0, &evens));
    if (me % 2 == 0) {
        OK(shmem_team_create_ctx(evens, 0, &ctx));
        DONE(shmemx_putmem_all_nb(ctx, &from[me], &mine, sizeof mine, &req));
        CHECK_EQ(shmemx_putmem_nb(ctx, from, &mine, sizeof mine, (npes + 1) / 2, &req),
                 SHMEMX_ERR_INVALID);
    }
    shmem_sync_all();
    for (int pe = 0; pe < npes; pe++)
        CHECK_EQ(from[pe], me % 2 == 0 && pe % 2 == 0 ? pe + 1 : 0);
    shmem_team_destroy(evens);
}

static void bad_arguments(void)
{
    static long words[2];
    static const long constant = 3;
    long local = 5;
    size_t index = 7;
    shmem_ctx_t dead = SHMEM_CTX_INVALID;
    OK(shmem_ctx_create(0, &dead));
    shmem_ctx_destroy(dead);

    const int invalid[] = {
        shmemx_putmem_nb(CTX, words, &local, 8, npes, &req),
        shmemx_putmem_nb(CTX, words, &local, 8, -1, &req),
        shmemx_putmem_nb(CTX, &local, words, 8, next, &req),
        shmemx_putmem_nb(CTX, words, NULL, 8, next, &req),
        shmemx_putmem_nb(CTX, (void *)&constant, &local, 8, next, &req),
        shmemx_putmem_nb(dead, words, &local, 8, next, &req),
        shmemx_getmem_nb(SHMEM_CTX_INVALID, &local, words, 8, next, &req),
        shmemx_getmem_nb(CTX, NULL, words, 8, next, &req),
        shmemx_putmem_all_nb(dead, words, &local, 8, &req),
        shmemx_putmem_all_nb(CTX, &local, words, 8, &req),
        shmemx_long_atomic_add_nb(CTX, (long *)((char *)words + 4), 1, next, &req),
        shmemx_long_atomic_add_all_nb(CTX, &local, 1, &req),
        shmemx_long_atomic_fetch_add_nb(CTX, NULL, words, 1, next, &req),
        shmemx_req_wait(NULL),
        shmemx_req_test(NULL),
        shmemx_req_detach(NULL),
        shmemx_req_wait_all(NULL, 1),
        shmemx_req_wait_any(&req, 1, NULL),
    };
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        CHECK_THAT(invalid[i] == SHMEMX_ERR_INVALID, "call %zu gave %d", i, invalid[i]);
    CHECK_EQ(shmemx_putmem_nb(CTX, words, &local, SIZE_MAX, next, &req), SHMEMX_ERR_RANGE);
    CHECK_EQ(shmemx_getmem_nb(CTX, &local, words, MIB * MIB, next, &req), SHMEMX_ERR_RANGE);
    CHECK(req == SHMEMX_REQ_INVALID);
    DONE(shmemx_putmem_nb(CTX, NULL, NULL, 0, next, &req));

    /* A copy of a finished handle stays bad when its slot is used again. */
    shmemx_req_h pair[2];
    OK(shmemx_getmem_nb(CTX, &local, &constant, 8, next, &req));
    pair[1] = req;
    OK(shmemx_req_wait(&req));
    OK(shmemx_getmem_nb(CTX, &local, &constant, 8, next, &pair[0]));
    for (int round = 0; round < 2; round++, pair[1] = (shmemx_req_h)&local) {
        CHECK_EQ(shmemx_req_wait(&pair[1]), SHMEMX_ERR_INVALID);
        CHECK_EQ(shmemx_req_test(&pair[1]), SHMEMX_ERR_INVALID);
        CHECK_EQ(shmemx_req_detach(&pair[1]), SHMEMX_ERR_INVALID);
        CHECK_EQ(shmemx_req_wait_all(pair, 2), SHMEMX_ERR_INVALID);
        CHECK_EQ(shmemx_req_wait_any(pair, 2, &index), SHMEMX_ERR_INVALID);
    }
    CHECK(pair[0] != SHMEMX_REQ_INVALID && index == 7);
    OK(shmemx_req_wait(&pair[0]));
    shmem_barrier_all();
    CHECK(local == 3 && words[0] == 0 && words[1] == 0);
}

static long tickets;

/* Leaves its last request for the thread that joins it. */
static void *take_tickets(void *last)
{
    shmemx_req_h reqs[SLOTS];
    long got[SLOTS];
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < SLOTS; i++)
            OK(shmemx_long_atomic_fetch_inc_nb(CTX, &got[i], &tickets, next, &reqs[i]));
        OK(shmemx_req_wait_all(reqs, SLOTS));
        for (int i = 1; i < SLOTS; i++)
            CHECK(got[i] != got[0]);
    }
    OK(shmemx_long_atomic_inc_nb(CTX, &tickets, next, last));
    return NULL;
}

static void threads(void)
{
    pthread_t workers[THREADS];
    shmemx_req_h last[THREADS];
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&workers[i], NULL, take_tickets, &last[i]));
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(workers[i], NULL));
    OK(shmemx_req_wait_all(last, THREADS));
    CHECK_EQ(shmem_long_atomic_fetch(&tickets, next), THREADS * (10 * SLOTS + 1));
}

static void dropped(void)
{
    static long word;
    for (int i = 0; i < me; i++)
        OK(shmemx_long_atomic_inc_nb(CTX, &word, next, &req));
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(descriptions_and_clock), CASE(completed_put_is_visible),
        CASE(awaited_in_any_order),   CASE(completed_by_quiet),
        CASE(every_atomic),           CASE(to_all_of_a_team),
        CASE(bad_arguments),          CASE(threads),
        CASE_BY_NAME(dropped),
    };
    static long word;
    CHECK_EQ(shmemx_long_atomic_inc_nb(CTX, &word, 0, &req), SHMEMX_ERR_INVALID);
    run_cases(cases, COUNT_OF(cases), argc, argv);
    CHECK_EQ(shmemx_putmem_nb(CTX, &word, &word, 1, 0, NULL), SHMEMX_ERR_INVALID);
    return 0;
}
