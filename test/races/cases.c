/* cases NAME [fixed]: a race between PEs 0 and 1, or the same program mended. */
#include "check.h"

#include <pthread.h>
#include <shmemx.h>
#include <stdbool.h>
#include <sys/resource.h>

static int me;
static bool is_fixed;
long table[64];
long flag;
static volatile long sink;

static void sync_for_barrier(void)
{
    if (me == 0)
        shmem_long_p(&table[2], 1, 1); /* the put */
    (is_fixed ? shmem_barrier_all : shmem_sync_all)();
    if (me == 1)
        sink = table[2]; /* the load */
}

static void block(void)
{
    long *block = shmem_calloc(64, sizeof *block); /* the allocation */
    for (int i = 0; i < 100; i++) {
        shmem_long_put(block + 8, table, 2, is_fixed ? me : 1);
        shmem_quiet();
    }
    shmem_free(block);
}

static void strides(void)
{
    const long values[32] = {0};
    if (me < 2)
        shmem_long_iput(table + (is_fixed ? me : 2 * me), values, 2, 1, 16, 1);
}

static void early_use(void)
{
    long *values = calloc(8, sizeof *values);
    CHECK(values);
    shmem_long_get_nbi(values, table, 8, !me);
    if (is_fixed)
        shmem_quiet();
    sink = values[5];
    shmem_quiet();
    free(values);
}

static void early_reuse(void)
{
    long values[8] = {0};
    if (me == 0)
        shmem_long_put_nbi(table, values, 8, 1);
    if (is_fixed)
        shmem_pe_quiet(&(int){1}, 1);
    memset(values, 1, sizeof values);
    shmem_quiet();
}

static void through_pointer(void)
{
    long *theirs = shmem_ptr(table, 1);
    if (me == 0)
        theirs[3] = 1;
    if (is_fixed)
        shmem_barrier_all();
    if (me == 1)
        table[3] = 2;
}

static void send_with_flag(void)
{
    shmem_long_put(table, (long[]){1, 2, 3}, 3, 1);
    if (is_fixed)
        shmem_fence();
    shmem_long_p(&flag, 1, 1);
}

static void volatile_flag(void)
{
    if (me == 0)
        send_with_flag();
    while (me == 1 && !*(volatile long *)&flag)
        continue;
    if (me == 1)
        sink = table[1];
}

/* The flag's own race is the only one. */
static void plain_flag(void)
{
    is_fixed = true;
    if (me == 0)
        send_with_flag();
    while (me == 1 && !flag)
        usleep(1000);
    if (me == 1)
        sink = table[1];
}

static void flag_through_pointer(void)
{
    long *theirs = shmem_ptr(table, 1);
    if (me == 0) {
        theirs[8] = 1;
        theirs[0] = 1;
    }
    if (me == 1 && is_fixed)
        shmem_long_wait_until(table, SHMEM_CMP_EQ, 1);
    if (me == 1)
        sink = table[8];
}

static void polled_flag(void)
{
    if (me == 0)
        send_with_flag();
    while (me == 1 && !shmem_long_g(&flag, 1))
        continue;
    if (me == 1)
        sink = table[1];
}

static long flags[3];
static const int middle_left_out[] = {0, 1, 0};

/* PE 1 is to test that the flags are 0, and fail on the last. Only if PE 0 set that one does the
 * failure order the data. The tool cannot see the loop, since this is not built with it. */
static bool is_tester(void)
{
    long *flag_of_data = &flags[is_fixed ? 2 : 1];
    if (me == 0) {
        shmem_long_put(table, (long[]){1, 2, 3}, 3, 1);
        shmem_fence();
        shmem_long_atomic_set(flag_of_data, 1, 1);
    }
    while (me == 1 && !*(volatile long *)flag_of_data)
        continue;
    flags[2] = 1;
    return me == 1;
}

static void failed_test(void)
{
    if (is_tester() && !shmem_long_test(&flags[2], SHMEM_CMP_EQ, 0))
        shmem_long_get(&table[8], table, 3, 1);
}

static void failed_test_all(void)
{
    if (is_tester() && !shmem_long_test_all(flags, 3, middle_left_out, SHMEM_CMP_EQ, 0))
        shmem_long_get(&table[8], table, 3, 1);
}

static void failed_test_any(void)
{
    if (is_tester() && shmem_long_test_any(&flags[1], 2, &middle_left_out[1], SHMEM_CMP_EQ, 0) > 1)
        shmem_long_get(&table[8], table, 3, 1);
}

static void failed_test_some(void)
{
    size_t found[3];
    if (is_tester() && shmem_long_test_some(flags, 3, found, middle_left_out, SHMEM_CMP_EQ, 0) == 1)
        shmem_long_get(&table[8], table, 3, 1);
}

/* The next round's put may come before this round's load. */
static void no_reply(void)
{
    for (long round = 1; round <= 3; round++) {
        if (me == 0) {
            shmem_long_p(&table[0], round, 1);
            shmem_fence();
            shmem_long_atomic_set(&flag, round, 1);
            if (is_fixed)
                shmem_long_wait_until(&flag, SHMEM_CMP_GE, round);
            usleep(50000);
        } else if (me == 1) {
            shmem_long_wait_until(&flag, SHMEM_CMP_GE, round);
            sink = table[0];
            shmem_long_atomic_set(&flag, round, 0);
        }
    }
}

static void mixed_atomics(void)
{
    if (me == 0 || is_fixed)
        shmem_long_atomic_add(&flag, 1, 1);
    else
        shmem_double_atomic_set((double *)&flag, 1, 1);
}

static void broadcast_is_no_barrier(void)
{
    if (me == 1)
        table[9] = 1;
    shmem_long_broadcast(SHMEM_TEAM_WORLD, &flag, &table[0], 1, is_fixed);
    if (me == 0)
        shmem_long_get(&table[16], &table[8], 2, 1);
}

static void request(void)
{
    long values[4];
    shmemx_req_h handle;
    CHECK_EQ(shmemx_getmem_nb(SHMEM_CTX_DEFAULT, values, table, sizeof values, !me, &handle), 0);
    if (is_fixed)
        CHECK_EQ(shmemx_req_wait(&handle), 0);
    memcpy(&table[32], values, sizeof values);
    CHECK_EQ(shmemx_req_wait(&handle), 0);
}

static void *fetch(void *unused)
{
    shmem_long_get(&table[16], table, 2, !me);
    return unused;
}

static void threads(void)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, fetch, NULL), 0);
    if (is_fixed)
        CHECK_EQ(pthread_join(thread, NULL), 0);
    sink = table[17];
    if (!is_fixed)
        CHECK_EQ(pthread_join(thread, NULL), 0);
}

static void openmp(void)
{
#ifdef _OPENMP
#pragma omp parallel num_threads(3)
    {
#pragma omp master
        {
            long copy = 0;
#pragma omp task shared(copy) if (0)
            copy = shmem_long_g(table, !me);
            table[20] = copy;
            fetch(NULL);
        }
        if (is_fixed) {
#pragma omp barrier
        }
#pragma omp critical(elsewhere)
        sink = 0;
    }
#pragma omp parallel num_threads(2)
    {
#pragma omp single nowait
        fetch(NULL);
        if (is_fixed) {
#pragma omp barrier
        }
        volatile long seen = table[17];
        (void)seen;
    }
#endif
}

/* Memory does not grow in a loop that has barriers. */
static void steady(void)
{
    enum { ROUNDS = 20000 };
    struct rusage early = {0};
    struct rusage late;

    for (long round = 0; round < ROUNDS; round++) {
        shmem_long_put(&table[round % 8 * 4], &table[32], 4, !me);
        shmem_long_atomic_fetch_inc(&flag, 0);
        shmem_barrier_all();
        if (round == ROUNDS / 2)
            CHECK_EQ(getrusage(RUSAGE_SELF, &early), 0);
    }
    CHECK_EQ(getrusage(RUSAGE_SELF, &late), 0);
    CHECK(late.ru_maxrss - early.ru_maxrss < 1024);
}

static void flood(void)
{
    enum { BYTES = 8 << 20 };
    char *block = shmem_malloc(2 * (size_t)BYTES);
    shmem_putmem(block, block + BYTES, BYTES, !me);
    shmem_free(block);
}

int main(int argc, char **argv)
{
#define CASE(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(sync_for_barrier),
                 CASE(block),
                 CASE(strides),
                 CASE(early_use),
                 CASE(early_reuse),
                 CASE(through_pointer),
                 CASE(volatile_flag),
                 CASE(polled_flag),
                 CASE(plain_flag),
                 CASE(flag_through_pointer),
                 CASE(failed_test),
                 CASE(failed_test_all),
                 CASE(failed_test_any),
                 CASE(failed_test_some),
                 CASE(no_reply),
                 CASE(mixed_atomics),
                 CASE(broadcast_is_no_barrier),
                 CASE(request),
                 CASE(threads),
                 CASE(openmp),
                 CASE(steady),
                 CASE(flood)};
    size_t chosen = 0;
    int level;

    CHECK(argc >= 2);
    is_fixed = argc > 2;
    while (strcmp(cases[chosen].name, argv[1]) != 0)
        CHECK(++chosen < COUNT_OF(cases));
    CHECK_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level), 0);
    me = shmem_my_pe();
    cases[chosen].run();
    shmem_finalize();
    printf("PE %d ran on\n", me);
}
