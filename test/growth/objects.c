/* objects KIND...: ten times the objects of each kind must take about ten times the CPU time to
 * make, use and destroy. A list that is searched for each would take a hundred times. */
#include "check.h"

#include <shmemx.h>
#include <time.h>

enum { MOST = 200000, MARGIN = 40 };
/* Below this, the clock and the caches decide. */
#define NEGLIGIBLE_SECONDS 0.02

static long word, sum;
static const long one = 1;
static int next_pe;
static shmem_team_t teams[MOST];
static shmem_ctx_t contexts[MOST];
static shmemx_req_h requests[MOST];
static long *pointers[MOST];

static void split(shmem_team_t *team)
{
    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, shmem_n_pes(), NULL, 0, team), 0);
}

static void many_teams(int count)
{
    for (int i = 0; i < count; i++) {
        split(&teams[i]);
        for (int k = 0; k < 8; k++)
            CHECK_EQ(shmem_team_create_ctx(teams[i], 0, &contexts[0]), 0);
    }
    for (int i = 0; i < count; i++)
        shmem_team_destroy(teams[i]);
}

static void many_queues(int count)
{
    for (int i = 0; i < count; i++) {
        split(&teams[i]);
        CHECK_EQ(shmemx_long_sum_reduce_nb(teams[i], &sum, &one, 1, &requests[i]), 0);
        CHECK_EQ(shmemx_req_wait(&requests[i]), 0);
    }
    for (int i = 0; i < count; i++)
        shmem_team_destroy(teams[i]);
}

static void many_contexts(int count)
{
    for (int i = 0; i < count; i++)
        CHECK_EQ(shmem_ctx_create(0, &contexts[i]), 0);
    for (int i = 0; i < count; i++)
        shmem_ctx_long_put_nbi(contexts[i], &word, &one, 1, next_pe);
    for (int i = 0; i < count; i++)
        shmem_ctx_destroy(contexts[i]);
}

static void many_psyncs(int count)
{
    /* They overlap, which a set of one member can bear, so as to take little memory. */
    enum { APART = 8 };
    long *syncs = shmem_calloc((size_t)count * APART + SHMEM_BARRIER_SYNC_SIZE, sizeof *syncs);
    CHECK(syncs);
    for (int i = 0; i < 4 * count; i++)
        shmem_barrier(shmem_my_pe(), 0, 1, &syncs[(size_t)(i % count) * APART]);
    shmem_free(syncs);
}

static void many_requests(int count)
{
    for (int i = 0; i < count; i++)
        CHECK_EQ(
            shmemx_putmem_nb(SHMEM_CTX_DEFAULT, &word, &one, sizeof one, next_pe, &requests[i]), 0);
    CHECK_EQ(shmemx_req_wait_all(requests, (size_t)count), 0);
}

static void many_collectives(int count)
{
    for (int i = 0; i < count; i++)
        CHECK_EQ(shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, &sum, &one, 1, &requests[i]), 0);
    CHECK_EQ(shmemx_req_wait_all(requests, (size_t)count), 0);
    CHECK_EQ(sum, shmem_n_pes());
}

static void many_regions(int count)
{
    static shmemx_region_h regions[MOST];
    for (int i = 0; i < count; i++)
        CHECK_EQ(shmemx_region_alloc(8 + (size_t)i % 200, 8, (void **)&pointers[i], &regions[i]),
                 0);
    for (int i = count - 1; i >= 0; i--)
        CHECK(shmem_long_test(pointers[i] + i % 200 / 8, SHMEM_CMP_EQ, 0));
    for (int i = 0; i < count; i++)
        CHECK_EQ(shmemx_region_release(regions[i]), 0);
}

static void many_spaces(int count)
{
    static shmemx_space_h spaces[MOST];
    const shmemx_space_config_t config = {.kind = SHMEMX_SPACE_HOST, .size = 4096};
    for (int i = 0; i < count; i++) {
        CHECK_EQ(shmemx_space_create(SHMEM_TEAM_WORLD, &config, &spaces[i]), 0);
        CHECK((pointers[i] = shmemx_space_malloc(spaces[i], sizeof(long))));
    }
    for (int i = 0; i < 100 * count; i++)
        shmem_long_p(pointers[i % count], i % count, next_pe);
    shmem_barrier_all();
    for (int i = 0; i < count; i++) {
        CHECK_EQ(*pointers[i], i);
        CHECK_EQ(shmemx_space_destroy(spaces[i]), 0);
    }
}

static void many_blocks_and_locks(int count)
{
    for (int i = 0; i < count; i++)
        CHECK((pointers[i] = shmem_calloc(1 + (size_t)i % 30, sizeof(long))));
    for (int i = shmem_my_pe(); i < count; i += shmem_n_pes())
        shmem_set_lock(pointers[i]);
    for (int i = shmem_my_pe(); i < count; i += shmem_n_pes())
        shmem_clear_lock(pointers[i]);
    for (int i = 0; i < 2 * count; i += 2)
        shmem_free(pointers[i % count + (i >= count)]);
}

void shmem_set_lock_(int *lock);
void shmem_clear_lock_(int *lock);

static void many_fortran_locks(int count)
{
    static int locks[MOST];
    for (int i = shmem_my_pe(); i < count; i += shmem_n_pes())
        shmem_set_lock_(&locks[i]);
    for (int i = shmem_my_pe(); i < count; i += shmem_n_pes())
        shmem_clear_lock_(&locks[i]);
}

static const struct kind {
    const char *name;
    void (*run)(int count);
    int few;
} kinds[] = {{"teams", many_teams, 600},
             {"queues", many_queues, 600},
             {"contexts", many_contexts, 3000},
             {"psyncs", many_psyncs, MOST / 10},
             {"requests", many_requests, 5000},
             {"collectives", many_collectives, 500},
             {"regions", many_regions, 3000},
             {"spaces", many_spaces, 100},
             {"blocks", many_blocks_and_locks, 1000},
             {"fortran-locks", many_fortran_locks, 3000}};

/* Of all PEs together. */
static double cpu_seconds(const struct kind *kind, int count)
{
    static double own, total;
    shmem_barrier_all();
    const clock_t began = clock();
    kind->run(count);
    own = (double)(clock() - began) / CLOCKS_PER_SEC;
    shmem_double_sum_reduce(SHMEM_TEAM_WORLD, &total, &own, 1);
    return total;
}

static void measure(const struct kind *kind)
{
    const double few = cpu_seconds(kind, kind->few);
    const double many = cpu_seconds(kind, 10 * kind->few);
    CHECK_THAT(many < NEGLIGIBLE_SECONDS || many < MARGIN * few,
               "ten times the %s took %.0f times as long", kind->name, many / few);
}

int main(int argc, char **argv)
{
    shmem_init();
    next_pe = (shmem_my_pe() + 1) % shmem_n_pes();
    for (int i = 1; i < argc; i++) {
        const struct kind *kind = kinds;
        while (strcmp(kind->name, argv[i]) != 0)
            CHECK_THAT(++kind < kinds + COUNT_OF(kinds), "%s is no kind", argv[i]);
        measure(kind);
    }
    shmem_finalize();
    return 0;
}
