/* What the network transport must get right, through the public API. Each argument names a test;
 * "all" runs those that need nothing from outside. */
#include "check.h"

#include <pthread.h>
#include <sys/resource.h>
#include <time.h>

enum { WORDS = 4096, BULK_WORDS = 40000, THREADS = 4 };

static int me, npes, next;
static long rounds = 3000;
static long table[WORDS];
static long flag;
static uint64_t signal_word;

static void pause_ms(long milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

/* Waits without calling the library. */
static void await_flag(long value)
{
    while (__atomic_load_n(&flag, __ATOMIC_ACQUIRE) < value)
        pause_ms(1);
}

static long sum_of(const long *words, size_t count)
{
    long sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += words[i];
    return sum;
}

static void reset(void)
{
    shmem_barrier_all();
    memset(table, 0, sizeof table);
    flag = 0;
    signal_word = 0;
    shmem_barrier_all();
}

/* Every PE, neighbours and the owner too, updates the same words. */
static void hammer(void)
{
    static int narrow;
    long last = -1;

    for (long i = 0; i < rounds; i++) {
        shmem_long_atomic_add(&table[0], 1, 0);
        shmem_int_atomic_inc(&narrow, 0);
        if (i % 16)
            continue;
        /* It must see at least this PE's own additions. */
        const long seen = shmem_long_atomic_fetch_add(&table[0], 0, 0);
        CHECK(seen > i && seen > last);
        last = seen;
    }
    shmem_barrier_all();
    CHECK_EQ(shmem_long_atomic_fetch(&table[0], 0), rounds * npes);
    CHECK_EQ(shmem_int_atomic_fetch(&narrow, 0), rounds * npes);
}

/* Each fence stands between a small and a bulk put to the same word, in either order. */
static void fences(void)
{
    long *dest = shmem_calloc(BULK_WORDS, sizeof(long));
    long *source = malloc(BULK_WORDS * sizeof(long));

    CHECK(dest && source);
    for (long round = 1; round <= 1 + rounds / 200; round++) {
        for (size_t i = 0; i < BULK_WORDS; i++)
            source[i] = round;
        for (size_t i = 0; i < 100; i++)
            shmem_long_p(&dest[i], -1, next);
        shmem_fence();
        shmem_long_put_nbi(dest, source, BULK_WORDS, next);
        shmem_fence();
        shmem_long_p(&dest[BULK_WORDS - 1], -round, next);
        shmem_fence();
        shmem_long_atomic_set(&flag, round, next);
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
        CHECK_EQ(sum_of(dest, BULK_WORDS), (BULK_WORDS - 2) * round);
        shmem_barrier_all();
    }
    free(source);
    shmem_free(dest);
}

/* Sizes on both sides of every limit at which data changes its way. */
static void sizes(void)
{
    enum { LARGEST = 5 << 20 };
    unsigned char *dest = shmem_align(4096, LARGEST + 1); /* reads from there are split */
    unsigned char *source = malloc(LARGEST);
    unsigned char *back = malloc(LARGEST);
    static const size_t lengths[] = {1,    7,    8,     9,     1792,  1793,  3841,   7936,
                                     7937, 8929, 16128, 16384, 16385, 65537, 300001, LARGEST};

    CHECK(dest && source && back);
    for (size_t n = 0; n < COUNT_OF(lengths); n++) {
        const size_t bytes = lengths[n];
        for (size_t i = 0; i < bytes; i++)
            source[i] = (unsigned char)(i % 251 + n);
        shmem_putmem_signal_nbi(dest + 1, source, bytes, &signal_word, 1, SHMEM_SIGNAL_ADD, next);
        shmem_signal_wait_until(&signal_word, SHMEM_CMP_EQ, n + 1);
        CHECK_THAT(memcmp(dest + 1, source, bytes) == 0, "a signal passed %zu bytes", bytes);
        shmem_barrier_all();
        shmem_getmem(back, dest + 1, bytes, next);
        CHECK_THAT(memcmp(back, source, bytes) == 0, "a get of %zu bytes is wrong", bytes);
        shmem_barrier_all();
    }
    free(source);
    free(back);
    shmem_free(dest);
}

/* More elements than a message holds, and blocks larger than one. */
static void strides(void)
{
    enum { COUNT = 9000, BLOCK = 3000 };
    long *dest = shmem_calloc(3 * COUNT, sizeof(long));
    static long source[2 * COUNT], back[2 * COUNT];

    CHECK(dest);
    for (long i = 0; i < 2 * COUNT; i++)
        source[i] = i + 1;
    shmem_long_iput(dest, source, 3, 2, COUNT, next);
    shmem_barrier_all();
    for (long i = 0; i < 3 * COUNT; i++)
        CHECK_EQ(dest[i], i % 3 ? 0 : i / 3 * 2 + 1);
    shmem_long_iget(back, dest, 2, 3, COUNT, next);
    for (long i = 0; i < COUNT; i++)
        CHECK_EQ(back[2 * i], source[2 * i]);
    shmem_barrier_all();
    shmem_long_ibput(dest, source, 2 * BLOCK, BLOCK + 1, BLOCK, 4, next);
    shmem_barrier_all();
    shmem_long_ibget(back, dest, BLOCK, 2 * BLOCK, BLOCK, 4, next);
    for (long i = 0; i < 4 * BLOCK; i++)
        CHECK_EQ(back[i], i + i / BLOCK + 1);
    shmem_free(dest);
}

/* The origin makes no call after its puts, and the target none at all. */
static void unattended(void)
{
    if (me == 0) {
        for (long i = 0; i < 50; i++)
            shmem_long_p(&table[i], 1, npes - 1);
        CHECK_EQ(shmem_long_atomic_fetch_add(&table[50], 1, npes - 1), 0);
        for (long i = 51; i < 100; i++)
            shmem_long_p(&table[i], 1, npes - 1);
        shmem_fence();
        shmem_long_p(&flag, 1, npes - 1);
        await_flag(1);
    } else if (me == npes - 1) {
        await_flag(1);
        CHECK_EQ(sum_of(table, WORDS), 100);
        shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, NULL, 0);
        shmem_long_p(&flag, 1, 0);
        while (__atomic_load_n(&table[100], __ATOMIC_ACQUIRE) == 0)
            pause_ms(1);
        shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
    }
    if (me == 0)
        shmem_long_p(&table[100], 1, npes - 1);
}

/* Everybody floods everybody, with requests that need replies among the rest. */
static void flood_on(shmem_ctx_t ctx, long count)
{
    static long constant[WORDS] = {7, [WORDS - 1] = 7};
    long fetched[WORDS] = {0};
    uint64_t state = (uint64_t)me;

    for (long i = 0; i < count; i++) {
        const int pe = (int)((me + i) % npes);
        shmem_ctx_long_atomic_add(ctx, &table[check_random(&state) % WORDS], 1, pe);
        shmem_ctx_long_get_nbi(ctx, &fetched[i % WORDS], &constant[i % 2 * (WORDS - 1)], 1, pe);
        if (i % WORDS == WORDS - 1 || i == count - 1) {
            shmem_ctx_quiet(ctx);
            CHECK_EQ(sum_of(fetched, WORDS), 7 * (i % WORDS + 1));
            memset(fetched, 0, sizeof fetched);
        }
    }
}

static void flood(void)
{
    flood_on(SHMEM_CTX_DEFAULT, rounds * npes);
    shmem_barrier_all();
    CHECK_EQ(sum_of(table, WORDS), rounds * npes);
}

static void *flood_in_thread(void *index)
{
    shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
    if ((intptr_t)index % 2)
        CHECK_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx), 0);
    flood_on(ctx, rounds * npes);
    if (ctx != SHMEM_CTX_DEFAULT)
        shmem_ctx_destroy(ctx);
    return NULL;
}

static void in_threads(void *(*run)(void *))
{
    pthread_t started[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&started[i], NULL, run, (void *)i), 0);
    for (size_t i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_join(started[i], NULL), 0);
    shmem_barrier_all();
}

static void threads(void)
{
    in_threads(flood_in_thread);
    CHECK_EQ(sum_of(table, WORDS), THREADS * rounds * npes);
}

/* The stream has several kinds of small operation, and fences; its end is left unattended. */
static void *stream_privately(void *index)
{
    static long posts[THREADS][3], ends[THREADS];
    static int counts[THREADS];
    long *const post = posts[(intptr_t)index], *const end = &ends[(intptr_t)index];
    shmem_ctx_t ctx;

    CHECK_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx), 0);
    for (long i = 1; i <= rounds; i++) {
        shmem_ctx_long_atomic_add(ctx, &table[i % WORDS], 1, next);
        if (i % 100)
            continue;
        shmem_ctx_long_put(ctx, post, (long[]){i, i, i}, 3, next);
        shmem_ctx_int_atomic_inc(ctx, &counts[(intptr_t)index], next);
        shmem_ctx_fence(ctx);
        shmem_ctx_long_atomic_set(ctx, end, i, next);
    }
    while (__atomic_load_n(end, __ATOMIC_ACQUIRE) < rounds / 100 * 100)
        pause_ms(1);
    CHECK_EQ(post[2], rounds / 100 * 100);
    CHECK_EQ(counts[(intptr_t)index], rounds / 100);
    shmem_ctx_destroy(ctx);
    return NULL;
}

static void private_streams(void)
{
    in_threads(stream_privately);
    CHECK_EQ(sum_of(table, WORDS), THREADS * rounds);
}

static long packets_sent(void)
{
    long count = 0;
    FILE *file = fopen("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts", "r");
    CHECK(file && fscanf(file, "%ld", &count) == 1);
    fclose(file);
    return count;
}

static void put_and_get(size_t words, long value)
{
    long data[512];
    for (size_t i = 0; i < words; i++)
        data[i] = value;
    shmem_long_put(table, data, words, 1);
    shmem_quiet();
    memset(data, 0, sizeof data);
    shmem_long_get(data, table, words, 1);
    CHECK_EQ(sum_of(data, words), value * (long)words);
}

static void on_second_host(const char *command, long pid)
{
    char line[256];
    snprintf(line, sizeof line, "\"$HOSTS_RSH\" h2 'p=%ld; %s'", pid, command);
    CHECK_EQ(system(line), 0);
}

/* These two are for two PEs on Soft-RoCE. */
static void one_sided(void)
{
    flag = getpid();
    shmem_barrier_all();
    if (me != 0)
        return;
    const long pid = shmem_long_g(&flag, 1);
    put_and_get(512, 1);
    on_second_host("kill -STOP $p; until grep -q stopped /proc/$p/status; do :; done", pid);
    pause_ms(1500); /* so that a heartbeat is left unanswered */
    put_and_get(1, 2);
    put_and_get(512, 3);
    const long before = packets_sent();
    for (long i = 0; i < 100; i++)
        put_and_get(1, i);
    printf("lone: %ld packets for 200\n", packets_sent() - before);
    on_second_host("grep -q stopped /proc/$p/status && kill -CONT $p", pid);
}

static void few_packets(void)
{
    uint64_t state = 1;

    for (int puts = 0; me == 0 && puts < 2; puts++) {
        const long before = packets_sent();
        for (long i = 0; i < rounds; i++)
            (puts ? shmem_long_p : shmem_long_atomic_add)(&table[check_random(&state) % WORDS], 1,
                                                          1);
        shmem_quiet();
        printf("stream: %ld operations a packet\n", rounds / (packets_sent() - before));
    }
}

/* A histogram's loop, with no wait in it. */
static void scatter(void)
{
    for (long i = 0; i < rounds * npes; i++)
        shmem_long_atomic_add(&table[i % WORDS], 1, (int)((me + i) % npes));
    shmem_barrier_all();
    CHECK_EQ(sum_of(table, WORDS), rounds * npes);
}

/* A script's command disturbs the job while every PE sends to the last. */
static void disturbed(void)
{
    char command[1024];
    const int target = npes - 1;
    const char *disturbance = getenv("DISTURBANCE");

    flag = getpid();
    shmem_barrier_all();
    const long pid = shmem_long_g(&flag, target);
    shmem_barrier_all();
    if (me == 0) {
        CHECK(disturbance);
        snprintf(command, sizeof command, "sh %s %ld", disturbance, pid);
        CHECK_EQ(system(command), 0);
    }
    for (long i = 0; i < rounds; i++)
        shmem_long_atomic_add(&table[i % WORDS], 1, target);
    shmem_barrier_all();
    if (me == target)
        CHECK_EQ(sum_of(table, WORDS), rounds * npes);
}

/* The library's peak memory, in KiB, for the script to judge. */
static void memory(void)
{
    struct rusage usage;
    CHECK_EQ(getrusage(RUSAGE_SELF, &usage), 0);
    printf("resident %ld\n", usage.ru_maxrss);
}

/* Leaves this PE no descriptor for its first connection to the next. */
static void starved(void)
{
    while (me == 0 && dup(STDERR_FILENO) >= 0)
        continue;
    for (int pe = 0; me == 0 && pe < npes; pe++)
        CHECK_EQ(shmem_long_g(&flag, pe), 0);
}

static const struct {
    const char *name;
    void (*run)(void);
    int in_all;
} tests[] = {
    {"hammer", hammer, 1},       {"fences", fences, 1},           {"sizes", sizes, 1},
    {"strides", strides, 1},     {"unattended", unattended, 1},   {"flood", flood, 1},
    {"threads", threads, 0},     {"disturbed", disturbed, 0},     {"memory", memory, 0},
    {"starved", starved, 0},     {"scatter", scatter, 0},         {"private", private_streams, 0},
    {"one-sided", one_sided, 0}, {"few-packets", few_packets, 0},
};

int main(int argc, char **argv)
{
    int provided;

    CHECK_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided), 0);
    me = shmem_my_pe();
    npes = shmem_n_pes();
    next = (me + 1) % npes;
    for (int i = 1; i < argc; i++) {
        int known = sscanf(argv[i], "rounds=%ld", &rounds);
        for (size_t t = 0; t < COUNT_OF(tests); t++) {
            if (strcmp(argv[i], tests[t].in_all && argv[i][0] == 'a' ? "all" : tests[t].name) != 0)
                continue;
            reset();
            tests[t].run();
            known = 1;
        }
        CHECK_THAT(known, "no test is called %s", argv[i]);
    }
    shmem_finalize();
    return 0;
}
