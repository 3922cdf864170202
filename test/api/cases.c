/* Runs the cases that are linked in: all, or those of the files or names on the command line. */
#include "cases.h"

#define ARENA_BYTES ((size_t)16 << 20)
#define ALIGNMENT 16

enum place { HEAP, STATIC, MIXED };

struct test_case {
    const char *file, *name;
    void (*body)(void);
    bool everywhere;
};

int me, npes, left, right, last;
shmem_team_t reversed_team;
shmem_ctx_t reversed_ctx;

static struct test_case cases[256];
static size_t case_count;

static _Alignas(ALIGNMENT) char static_arena[ARENA_BYTES];
static char *arenas[2];
static size_t used[2], takes;
static enum place place;

void add_case(const char *file, const char *name, void (*body)(void), bool everywhere)
{
    CHECK(case_count < COUNT_OF(cases));
    cases[case_count++] = (struct test_case){strrchr(file, '/') + 1, name, body, everywhere};
}

void *take(size_t bytes)
{
    size_t arena = place == MIXED ? takes++ % 2 : place;
    char *start = arenas[arena] + used[arena];

    used[arena] += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    CHECK(used[arena] <= ARENA_BYTES);
    return start;
}

long *take_psync(size_t count)
{
    long *psync = TAKE(long, count);

    for (size_t i = 0; i < count; i++)
        psync[i] = SHMEM_SYNC_VALUE;
    shmem_barrier_all();
    return psync;
}

void fill_bytes(void *bytes, size_t count, uint64_t seed)
{
    for (size_t at = 0; at < count; at += sizeof seed) {
        uint64_t word = check_random(&seed);

        memcpy((char *)bytes + at, &word, count - at < sizeof word ? count - at : sizeof word);
    }
}

bool has_bytes(const void *bytes, size_t count, uint64_t seed)
{
    char *wanted = malloc(count + 1);

    CHECK(wanted);
    fill_bytes(wanted, count, seed);
    bool same = memcmp(bytes, wanted, count) == 0;
    free(wanted);
    return same;
}

bool is_zero(const void *bytes, size_t count)
{
    const char *first = bytes;

    return count == 0 || (*first == 0 && memcmp(first, first + 1, count - 1) == 0);
}

void dawdle(void)
{
    usleep(2000);
}

static void run_case(const struct test_case *test)
{
    static const char *const place_names[] = {"heap", "static data", "both"};

    for (place = HEAP; place <= (test->everywhere ? MIXED : HEAP); place++) {
        if (me == 0) {
            printf("%s: %s (%s)\n", test->file, test->name, place_names[place]);
            fflush(stdout);
        }
        test->body();
        shmem_barrier_all();
        for (int arena = HEAP; arena <= STATIC; arena++) {
            memset(arenas[arena], 0, used[arena]);
            used[arena] = 0;
        }
        shmem_barrier_all();
    }
}

static bool is_chosen(const struct test_case *test, char **words)
{
    for (char **word = words; *word; word++)
        if (strcmp(*word, test->file) == 0 || strcmp(*word, test->name) == 0)
            return true;
    return !*words;
}

int main(int argc, char **argv)
{
    int provided, ran = 0;

    (void)argc;
    CHECK_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided), 0);
    CHECK_EQ(provided, SHMEM_THREAD_MULTIPLE);
    me = shmem_my_pe();
    npes = shmem_n_pes();
    last = npes - 1;
    left = (me + last) % npes;
    right = (me + 1) % npes;
    arenas[STATIC] = static_arena;
    arenas[HEAP] = shmem_calloc(1, ARENA_BYTES);
    CHECK(arenas[HEAP]);
    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, last, -1, npes, NULL, 0, &reversed_team),
             0);
    CHECK_EQ(shmem_team_create_ctx(reversed_team, 0, &reversed_ctx), 0);

    for (size_t i = 0; i < case_count; i++) {
        if (is_chosen(&cases[i], argv + 1)) {
            run_case(&cases[i]);
            ran++;
        }
    }
    CHECK_THAT(ran > 0, "no case has that name");

    shmem_ctx_destroy(reversed_ctx);
    shmem_team_destroy(reversed_team);
    shmem_free(arenas[HEAP]);
    shmem_finalize();
    printf("PE %d of %d passed\n", me, npes);
    return 0;
}
