/* The extensions against the standard routines that they resemble. PE 0 drives the transfers. */
#include "bench.h"

#include <shmemx.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MIB = 1 << 20, LONGS = MIB / sizeof(long), WINDOW = 1024, LINE_LONGS = 16 };

enum memory {
    HEAP,
    HOST_SPACE,
    USER_SPACE,
    HUGE_USER_SPACE,
    ALLOCATED_REGION,
    REGISTERED_REGION,
    MEMORIES
};

/* 1 MiB each. */
static long *memories[MEMORIES];
static long *source, *dest;
static shmemx_slice_t slices[MEMORIES]; /* PE 1's */
static long mistakes;

static void insist(int result, const char *what)
{
    if (result != 0)
        bench_fail(what, shmemx_strerror(result));
}

static long *own_buffer(void)
{
    long *buffer = aligned_alloc(4096, MIB);
    if (!buffer)
        bench_fail("aligned_alloc", "failed");
    return buffer;
}

/* The kernel pins a neighbour's buffer page by page for each copy, so the page size matters. */
static long *own_buffer_in_a_huge_page(void)
{
    long *buffer = aligned_alloc(2 * MIB, 2 * MIB);
    if (!buffer)
        bench_fail("aligned_alloc", "failed");
    (void)madvise(buffer, 2 * MIB, MADV_HUGEPAGE); /* without them, the row says so */
    return buffer;
}

static long *space_block(int kind, void *base)
{
    shmemx_space_h space = SHMEMX_SPACE_INVALID;
    const shmemx_space_config_t config = {.kind = kind, .size = MIB, .base = base};
    insist(shmemx_space_create(SHMEM_TEAM_WORLD, &config, &space), "shmemx_space_create");
    return shmemx_space_malloc(space, MIB);
}

static void share_slice(enum memory memory, shmemx_region_h region)
{
    insist(shmemx_region_slice(region, &slices[memory]), "shmemx_region_slice");
    shmem_barrier_all();
    if (bench_me == 0)
        shmem_getmem(&slices[memory], &slices[memory], sizeof slices[memory], 1);
    shmem_barrier_all();
}

void bench_allocate(void)
{
    shmemx_region_h region = SHMEMX_REGION_INVALID;
    source = bench_heap(MIB);
    dest = bench_heap(MIB);
    memories[HEAP] = bench_heap(MIB);
    memories[HOST_SPACE] = space_block(SHMEMX_SPACE_HOST, NULL);
    memories[USER_SPACE] = space_block(SHMEMX_SPACE_USER, own_buffer());
    memories[HUGE_USER_SPACE] = space_block(SHMEMX_SPACE_USER, own_buffer_in_a_huge_page());
    insist(shmemx_region_alloc(MIB, 4096, (void **)&memories[ALLOCATED_REGION], &region),
           "shmemx_region_alloc");
    share_slice(ALLOCATED_REGION, region);
    memories[REGISTERED_REGION] = own_buffer();
    insist(shmemx_region_register(memories[REGISTERED_REGION], MIB, NULL, NULL, &region),
           "shmemx_region_register");
    share_slice(REGISTERED_REGION, region);
}

static void prepare(void)
{
    for (long i = 0; i < LONGS; i++) {
        source[i] = i + 1;
        dest[i] = 0;
        for (int memory = 0; memory < MEMORIES; memory++)
            memories[memory][i] = -i;
    }
    mistakes = 0;
}

static bool no_mistakes(long count)
{
    (void)count;
    return mistakes == 0;
}

static void await(int started, shmemx_req_h *req)
{
    mistakes += started != 0 || shmemx_req_wait(req) != 0;
}

static void run_put_and_quiet(long count)
{
    for (long i = 1; i <= count && bench_me == 0; i++) {
        shmem_putmem_nbi(dest, &i, sizeof i, 1);
        shmem_quiet();
    }
}

static void run_put_and_wait(long count)
{
    shmemx_req_h req = SHMEMX_REQ_INVALID;
    for (long i = 1; i <= count && bench_me == 0; i++)
        await(shmemx_putmem_nb(SHMEM_CTX_DEFAULT, dest, &i, sizeof i, 1, &req), &req);
}

static void run_fetch_add(long count)
{
    for (long i = 0; i < count && bench_me == 0; i++)
        mistakes += shmem_long_atomic_fetch_add(dest, 1, 1) != i;
}

static void run_fetch_add_and_wait(long count)
{
    shmemx_req_h req = SHMEMX_REQ_INVALID;
    for (long i = 0, old = 0; i < count && bench_me == 0; i++) {
        await(shmemx_long_atomic_fetch_add_nb(SHMEM_CTX_DEFAULT, &old, dest, 1, 1, &req), &req);
        mistakes += old != i;
    }
}

static void run_adds_and_quiet(long count)
{
    for (long i = 1; i <= count && bench_me == 0; i++) {
        shmem_long_atomic_add(dest, 1, 1);
        if (i % WINDOW == 0)
            shmem_quiet();
    }
}

static void run_adds_and_wait_all(long count)
{
    static shmemx_req_h reqs[WINDOW];
    for (long i = 1; i <= count && bench_me == 0; i++) {
        mistakes +=
            shmemx_long_atomic_add_nb(SHMEM_CTX_DEFAULT, dest, 1, 1, &reqs[i % WINDOW]) != 0;
        if (i % WINDOW == 0)
            mistakes += shmemx_req_wait_all(reqs, WINDOW) != 0;
    }
}

static bool word_has_count(long count)
{
    return mistakes == 0 && (bench_me != 1 || *dest == count);
}

/* The first element changes each time, so only the last transfer passes the check. */
static void put_mib(enum memory memory, long count)
{
    shmemx_req_h req = SHMEMX_REQ_INVALID;
    for (long i = 1; i <= count && bench_me == 0; i++) {
        source[0] = i;
        if (memory >= ALLOCATED_REGION) {
            await(shmemx_slice_put_nb(SHMEM_CTX_DEFAULT, &slices[memory], 0, source, MIB, &req),
                  &req);
        } else {
            shmem_putmem(memories[memory], source, MIB, 1);
            shmem_quiet();
        }
    }
}

static void get_mib(enum memory memory, long count)
{
    shmemx_req_h req = SHMEMX_REQ_INVALID;
    for (long i = 1; i <= count && bench_me == 0; i++) {
        dest[LONGS - 1] = 0;
        if (memory >= ALLOCATED_REGION)
            await(shmemx_slice_get_nb(SHMEM_CTX_DEFAULT, dest, &slices[memory], 0, MIB, &req),
                  &req);
        else
            shmem_getmem(dest, memories[memory], MIB, 1);
        mistakes += dest[LONGS - 1] != 1 - LONGS;
    }
}

static bool was_put(enum memory memory, long count)
{
    for (long i = 0; i < LONGS && bench_me == 1; i++)
        mistakes += memories[memory][i] != (i ? i + 1 : count);
    return mistakes == 0;
}

static bool was_got(long count)
{
    for (long i = 0; i < LONGS && bench_me == 0; i++)
        mistakes += dest[i] != -i;
    return no_mistakes(count);
}

/* clang-format off */
#define DEFINE_TRANSFERS(memory) \
    static void put_##memory(long count) { put_mib(memory, count); } \
    static void get_##memory(long count) { get_mib(memory, count); } \
    static bool was_put_##memory(long count) { return was_put(memory, count); }
#define TRANSFERS(title, memory) \
    {.name = title "-put-1m", prepare, put_##memory, was_put_##memory}, \
    {.name = title "-get-1m", prepare, get_##memory, was_got}

DEFINE_TRANSFERS(HEAP)
DEFINE_TRANSFERS(HOST_SPACE)
DEFINE_TRANSFERS(USER_SPACE)
DEFINE_TRANSFERS(HUGE_USER_SPACE)
DEFINE_TRANSFERS(ALLOCATED_REGION)
DEFINE_TRANSFERS(REGISTERED_REGION)
/* clang-format on */

/* The owner of a buffer helps while it waits, and most if the other end is symmetric. */
static void put_from_private_memory(long count)
{
    long *symmetric = source;
    source = memories[REGISTERED_REGION];
    for (long i = 0; i < LONGS && bench_me == 0; i++)
        source[i] = i + 1;
    put_mib(USER_SPACE, count);
    source = symmetric;
}

static void put_to_a_busy_owner(long count)
{
    put_mib(USER_SPACE, count);
    if (bench_me == 0)
        shmem_long_atomic_set(dest, count, 1);
    while (bench_me == 1 && __atomic_load_n(dest, __ATOMIC_ACQUIRE) != count)
        continue;
}

/* Looks seldom at how far the next PE has come, so that looking costs nothing. */
static inline void barriers(long count, bool blocking)
{
    shmemx_req_h req = SHMEMX_REQ_INVALID;
    for (long i = 1; i <= count; i++) {
        *(volatile long *)dest = i;
        if (blocking)
            shmem_barrier_all();
        else
            await(shmemx_barrier_all_nb(&req), &req);
        if (i % 1024 == 0 || i == count)
            mistakes += shmem_long_g(dest, (bench_me + 1) % bench_pes) < i;
    }
}

/* Short sums alternate between two places, so that they can follow each other with no barrier. */
static inline void sums(long count, size_t longs, bool blocking)
{
    shmemx_req_h req = SHMEMX_REQ_INVALID;
    for (long i = 1; i <= count; i++) {
        const long at = longs == 1 ? i % 2 * LINE_LONGS : 0;
        source[at] = i;
        if (blocking)
            mistakes += shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest + at, source + at, longs) != 0;
        else
            await(shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, dest + at, source + at, longs, &req),
                  &req);
        mistakes += dest[at] != i * bench_pes;
    }
    for (size_t i = 1; i < longs; i++)
        mistakes += dest[i] != source[i] * bench_pes;
}

/* clang-format off */
static void run_barrier(long count) { barriers(count, true); }
static void run_barrier_nb(long count) { barriers(count, false); }
static void run_sum_one(long count) { sums(count, 1, true); }
static void run_sum_one_nb(long count) { sums(count, 1, false); }
static void run_sum_mib(long count) { sums(count, LONGS, true); }
static void run_sum_mib_nb(long count) { sums(count, LONGS, false); }
/* clang-format on */

static void register_and_release(long count)
{
    shmemx_region_h region = SHMEMX_REGION_INVALID;
    long *buffer = own_buffer();
    for (long i = 0; i < count; i++) {
        insist(shmemx_region_register(buffer, 1024, NULL, NULL, &region), "shmemx_region_register");
        insist(shmemx_region_release(region), "shmemx_region_release");
    }
    free(buffer);
}

static double measure_region_growth(void)
{
    register_and_release(1000);
    const double before = bench_memory_kib("Rss:");
    register_and_release(1000000);
    const double growth = bench_memory_kib("Rss:") - before;
    return growth > 0 ? growth : 0;
}

const struct bench_kernel bench_kernels[] = {
    {.name = "put-quiet", prepare, run_put_and_quiet, word_has_count},
    {.name = "put-request", prepare, run_put_and_wait, word_has_count},
    {.name = "fetch-add-blocking", prepare, run_fetch_add, word_has_count},
    {.name = "fetch-add-request", prepare, run_fetch_add_and_wait, word_has_count},
    {.name = "adds-quiet", prepare, run_adds_and_quiet, word_has_count, WINDOW},
    {.name = "adds-requests", prepare, run_adds_and_wait_all, word_has_count, WINDOW},
    TRANSFERS("heap", HEAP),
    TRANSFERS("host-space", HOST_SPACE),
    TRANSFERS("user-space", USER_SPACE),
    {.name = "private-user-space-put-1m", prepare, put_from_private_memory, was_put_USER_SPACE},
    {.name = "busy-user-space-put-1m", prepare, put_to_a_busy_owner, was_put_USER_SPACE},
    TRANSFERS("huge-user-space", HUGE_USER_SPACE),
    TRANSFERS("allocated-region", ALLOCATED_REGION),
    TRANSFERS("registered-region", REGISTERED_REGION),
    {.name = "blocking-barrier", prepare, run_barrier, no_mistakes},
    {.name = "nb-barrier", prepare, run_barrier_nb, no_mistakes},
    {.name = "blocking-sum-one", prepare, run_sum_one, no_mistakes},
    {.name = "nb-sum-one", prepare, run_sum_one_nb, no_mistakes},
    {.name = "blocking-sum-1m", prepare, run_sum_mib, no_mistakes},
    {.name = "nb-sum-1m", prepare, run_sum_mib_nb, no_mistakes},
    {.name = "region-growth", .measure = measure_region_growth},
    {.name = NULL},
};
