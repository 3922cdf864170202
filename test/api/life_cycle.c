/* Starting and ending the library. */
#include "scenario.h"

#include <pthread.h>

static long word;

static bool is_initialized(void)
{
    int initialized = -1;

    shmem_query_initialized(&initialized);
    CHECK(initialized != -1);
    return initialized;
}

/* Uses static data, the heap, a team and a context, and leaves the last three to finalize. */
static void use_the_library(long round)
{
    long *block = shmem_calloc(2, sizeof *block);
    shmem_team_t team;
    shmem_ctx_t ctx;

    CHECK(block);
    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, shmem_n_pes(), NULL, 0, &team), 0);
    CHECK_EQ(shmem_team_create_ctx(team, 0, &ctx), 0);
    shmem_ctx_long_atomic_add(ctx, &block[0], round, next_pe());
    shmem_ctx_long_p(ctx, &word, round, next_pe());
    shmem_ctx_quiet(ctx);
    shmem_barrier_all();
    CHECK_EQ(word, round);
    CHECK_EQ(shmem_long_sum_reduce(team, &block[1], &block[0], 1), 0);
    CHECK_EQ(block[1], round * shmem_n_pes());
}

static void hello(void)
{
    shmem_init();
    use_the_library(1);
    printf("hello from %d of %d\n", shmem_my_pe(), shmem_n_pes());
    shmem_finalize();
}

static void nest(void)
{
    int provided;

    CHECK(!is_initialized());
    shmem_init();
    long *block = shmem_calloc(1, sizeof *block);
    CHECK_EQ(shmem_init_thread(SHMEM_THREAD_SINGLE, &provided), 0);
    shmem_init();
    for (long depth = 3; depth > 1; depth--) {
        if (shmem_my_pe() == 0)
            usleep(2000);
        shmem_long_p(block, depth, next_pe());
        shmem_finalize(); /* a barrier, which frees nothing */
        CHECK(is_initialized());
        CHECK_EQ(*block, depth);
        use_the_library(depth);
    }
    shmem_long_p(&word, 99, next_pe());
    shmem_finalize();
    CHECK(!is_initialized());
    CHECK_EQ(word, 99);
}

static void restart(void)
{
    const int levels[] = {SHMEM_THREAD_SINGLE, SHMEM_THREAD_FUNNELED, SHMEM_THREAD_SERIALIZED,
                          SHMEM_THREAD_MULTIPLE};
    int first_number = -1;

    for (int round = 0; round < (int)COUNT_OF(levels); round++) {
        int provided, queried;

        CHECK(round == 0 || levels[round] > levels[round - 1]);
        CHECK_EQ(shmem_init_thread(levels[round], &provided), 0);
        shmem_query_thread(&queried);
        CHECK(is_initialized() && provided >= levels[round] && queried == provided);
        if (round == 0)
            first_number = shmem_my_pe();
        CHECK_EQ(shmem_my_pe(), first_number);
        CHECK_EQ(shmem_long_g(&word, next_pe()), -round); /* globals outlive the library */
        use_the_library(round + 1);
        shmem_finalize();
        CHECK(!is_initialized());
        word = -round - 1;
    }
}

static void *count_until_told(void *stop)
{
    static volatile long counter;
    long expected = 0;

    while (!__atomic_load_n((int *)stop, __ATOMIC_ACQUIRE))
        CHECK_EQ(++counter, ++expected);
    return NULL;
}

/* A thread that is already writing a global loses no write when the library starts. */
static void start_late(void)
{
    pthread_t thread;
    int stop = 0;

    CHECK_EQ(pthread_create(&thread, NULL, count_until_told, &stop), 0);
    shmem_init();
    use_the_library(1);
    shmem_finalize();
    __atomic_store_n(&stop, 1, __ATOMIC_RELEASE);
    CHECK_EQ(pthread_join(thread, NULL), 0);
}

/* PE 0 goes on using the others after they have returned from main. */
static void outstay_the_others(void)
{
    use_the_library(1);
    if (shmem_my_pe() != 0)
        return;
    usleep(100000);
    for (int pe = 0; pe < shmem_n_pes(); pe++)
        CHECK_EQ(shmem_long_atomic_fetch_inc(&word, pe), 1);
    puts("the others were still there");
}

static void start_pes_twice(void)
{
    start_pes(0);
    start_pes(0);
    CHECK(is_initialized());
    outstay_the_others();
}

static void never_finalize(void)
{
    shmem_init();
    outstay_the_others();
}

/* The last PE ends the job while the others compute or wait, all with unflushed output. */
static void global_exit(void)
{
    char name[32];

    shmem_init();
    snprintf(name, sizeof name, "farewell.%d", shmem_my_pe());
    FILE *file = fopen(name, "w");
    CHECK(file && fputs("unflushed file\n", file) >= 0);
    printf("unflushed output of PE %d\n", shmem_my_pe());
    shmem_barrier_all();
    if (shmem_my_pe() == shmem_n_pes() - 1)
        shmem_global_exit((int)scenario_number);
    if (shmem_my_pe() % 2)
        shmem_barrier_all();
    for (;;)
        (void)*(volatile long *)&word;
}

static void die(void)
{
    shmem_init();
    shmem_barrier_all();
    if (shmem_my_pe() == shmem_n_pes() - 1)
        exit((int)scenario_number);
    shmem_barrier_all();
    CHECK_THAT(false, "a barrier ended without the last PE");
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(hello),           SCENARIO(nest),
        SCENARIO(restart),         SCENARIO(start_late),
        SCENARIO(start_pes_twice), SCENARIO(never_finalize),
        SCENARIO(global_exit),     SCENARIO(die),
    };

    (void)argc;
    return play_scenario(scenarios, COUNT_OF(scenarios), argv);
}
