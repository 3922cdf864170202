/* Regions and slices. */
#include "cases.h"

#include <dirent.h>
#include <pthread.h>
#include <sys/mman.h>

#define GIB (1024 * MIB)
#define DONE(call) OK(outcome(call, &req))
#define IS_STALE(call) CHECK_EQ(outcome(call, &req), SHMEMX_ERR_STALE)

enum backing { ALLOCATED, PRIVATE, IN_HEAP, BACKINGS };
enum { POISON = 0xee };

struct buffer {
    enum backing backing;
    unsigned char *base;
    size_t size;
    shmemx_region_h region;
    int callbacks;
};

static _Thread_local shmemx_req_h req;

static void poison(void *base, void *argument)
{
    struct buffer *buffer = argument;
    CHECK(base == buffer->base);
    buffer->callbacks++;
    memset(base, POISON, buffer->size);
}

/* Zeroed. Collective for IN_HEAP. */
static void expose(struct buffer *buffer, enum backing backing, size_t size)
{
    *buffer = (struct buffer){.backing = backing, .size = size};
    if (backing == ALLOCATED) {
        OK(shmemx_region_alloc(size, 8, (void **)&buffer->base, &buffer->region));
        return;
    }
    buffer->base = backing == PRIVATE ? calloc(1, size) : shmem_calloc(1, size);
    OK(shmemx_region_register(buffer->base, size, poison, buffer, &buffer->region));
}

static void discard(const struct buffer *buffer)
{
    CHECK_EQ(buffer->callbacks, buffer->backing != ALLOCATED);
    if (buffer->backing == PRIVATE)
        free(buffer->base);
    else if (buffer->backing == IN_HEAP)
        shmem_free(buffer->base);
}

/* Collective: the slice of that PE's region. */
static shmemx_slice_t slice_from(int pe, shmemx_region_h own)
{
    static shmemx_slice_t offered;
    shmemx_slice_t slice;
    OK(shmemx_region_slice(own, &offered));
    shmem_barrier_all();
    shmem_getmem(&slice, &offered, sizeof slice, pe);
    shmem_barrier_all();
    CHECK_EQ(shmemx_slice_pe(&slice), pe);
    return slice;
}

static void transfers(void)
{
    static const size_t sizes[] = {1, 8, 9, 5000, MIB + 3};
    for (enum backing backing = 0; backing < BACKINGS; backing++) {
        struct buffer own;
        shmemx_slice_t part;
        expose(&own, backing, 2 * MIB);
        const shmemx_slice_t whole = slice_from(next, own.region);
        CHECK_EQ(shmemx_slice_size(&whole), 2 * MIB);
        OK(shmemx_slice_sub(&whole, 50, MIB + 100, &part));
        OK(shmemx_slice_sub(&part, 50, MIB + 50, &part));
        CHECK(shmemx_slice_size(&part) == MIB + 50 && shmemx_slice_pe(&part) == next);

        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            unsigned char *local = filled(sizes[i], me);
            DONE(shmemx_slice_put_nb(CTX, &part, 11, local, sizes[i], &req));
            shmem_sync_all();
            CHECK(is_all(own.base, 111, 0) && has_pattern(own.base + 111, sizes[i], previous) &&
                  is_all(own.base + 111 + sizes[i], 100, 0));
            memset(local, 0, sizes[i]);
            OK(shmemx_slice_get_nb(CTX, local, &whole, 111, sizes[i], NULL));
            shmem_barrier_all();
            CHECK(has_pattern(local, sizes[i], me));
            free(local);
        }
        OK(shmemx_region_release(own.region));
        discard(&own);
    }
}

static void atomics_and_waits(void)
{
    enum { ADDS = 50 };
    for (enum backing backing = 0; backing < BACKINGS; backing++) {
        struct buffer own;
        uint64_t old = 0;
        expose(&own, backing, 64);
        uint64_t *words = (void *)own.base;
        const shmemx_slice_t first = slice_from(0, own.region);
        const shmemx_slice_t slice = slice_from(next, own.region);

        for (int i = 0; i < ADDS; i++)
            DONE(shmemx_slice_atomic_fetch_add_nb(CTX, &old, &first, 0, 2, &req));
        if (me == 0)
            shmem_uint64_wait_until(&words[0], SHMEM_CMP_EQ, (uint64_t)npes * 2 * ADDS);
        DONE(shmemx_slice_atomic_swap_nb(CTX, &old, &slice, 8, UINT64_MAX, &req));
        CHECK(old == 0);
        DONE(shmemx_slice_atomic_compare_swap_nb(CTX, &old, &slice, 8, 1, 2, &req));
        CHECK(old == UINT64_MAX);
        DONE(shmemx_slice_atomic_compare_swap_nb(CTX, &old, &slice, 8, UINT64_MAX, 3, &req));
        CHECK(old == UINT64_MAX);
        shmem_uint64_wait_until(&words[1], SHMEM_CMP_EQ, 3);
        shmem_barrier_all();
        OK(shmemx_region_release(own.region));
        discard(&own);
    }
}

static void aligned_and_zeroed(void)
{
    static const size_t sizes[] = {1, 100, 4096, MIB + 1, 70 * MIB};
    for (size_t alignment = 1; alignment <= GIB; alignment *= 32)
        for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
            const size_t size = sizes[i / 2];
            const size_t tail = size < 2 * MIB ? size : 4096;
            unsigned char *base = NULL;
            shmemx_region_h region = SHMEMX_REGION_INVALID;
            OK(shmemx_region_alloc(size, alignment, (void **)&base, &region));
            CHECK((uintptr_t)base % alignment == 0 && is_all(base + size - tail, tail, 0));
            memset(base + size - tail, POISON, tail);
            OK(shmemx_region_release(region));
        }
}

static void stale_even_when_reused(void)
{
    for (enum backing backing = 0; backing < BACKINGS; backing++) {
        struct buffer old;
        struct buffer reused;
        shmemx_slice_t unset;
        uint64_t word = 5;
        unsigned char *bulk = filled(MIB, me);
        expose(&old, backing, MIB);
        const shmemx_slice_t slice = slice_from(next, old.region);

        OK(shmemx_region_retain(old.region));
        OK(shmemx_region_release(old.region));
        shmem_barrier_all();
        CHECK_EQ(old.callbacks, 0);
        DONE(shmemx_slice_put_nb(CTX, &slice, 0, bulk, MIB, &req));
        shmem_barrier_all();
        OK(shmemx_region_release(old.region));
        if (backing == ALLOCATED)
            OK(shmemx_region_alloc(MIB, 8, (void **)&reused.base, &reused.region));
        else
            OK(shmemx_region_register(reused.base = old.base, MIB, NULL, NULL, &reused.region));
        CHECK(reused.base == old.base);
        shmem_barrier_all();

        IS_STALE(shmemx_slice_put_nb(CTX, &slice, 0, &word, sizeof word, &req));
        IS_STALE(shmemx_slice_put_nb(CTX, &slice, 0, bulk, MIB, &req));
        IS_STALE(shmemx_slice_get_nb(CTX, &word, &slice, 0, sizeof word, &req));
        IS_STALE(shmemx_slice_get_nb(CTX, bulk, &slice, 0, MIB, &req));
        IS_STALE(shmemx_slice_atomic_swap_nb(CTX, &word, &slice, 0, 9, &req));
        CHECK_EQ(shmemx_region_retain(old.region), SHMEMX_ERR_STALE);
        CHECK_EQ(shmemx_region_release(old.region), SHMEMX_ERR_STALE);
        CHECK_EQ(shmemx_region_slice(old.region, &unset), SHMEMX_ERR_STALE);
        shmem_barrier_all();
        CHECK(word == 5 && has_pattern(bulk, MIB, me) && req == SHMEMX_REQ_INVALID);
        CHECK(is_all(reused.base, MIB, backing == ALLOCATED ? 0 : POISON));
        OK(shmemx_region_release(reused.region));
        discard(&old);
        free(bulk);
    }
}

static void past_4_gib(void)
{
    const size_t size = 4 * GIB + 2 * MIB;
    const size_t far = 4 * GIB + 4096;
    unsigned char *local = filled(MIB, me);
    for (enum backing backing = ALLOCATED; backing <= PRIVATE; backing++) {
        unsigned char *base = NULL;
        shmemx_region_h region = SHMEMX_REGION_INVALID;
        shmemx_slice_t part;
        uint64_t old = 1;
        /* A small host may refuse the allocation. */
        const bool mapped =
            backing == PRIVATE ||
            shmemx_region_alloc(size, 8, (void **)&base, &region) == SHMEMX_ERR_NO_MEMORY;
        if (mapped) {
            base = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
            OK(shmemx_region_register(base, size, NULL, NULL, &region));
        }
        const shmemx_slice_t whole = slice_from(next, region);
        CHECK(shmemx_slice_size(&whole) == size);
        OK(shmemx_slice_sub(&whole, far, MIB + 8, &part));
        DONE(shmemx_slice_put_nb(CTX, &part, 0, local, MIB, &req));
        DONE(shmemx_slice_atomic_fetch_add_nb(CTX, &old, &whole, far + MIB, 7, &req));
        memset(local, 0, MIB);
        DONE(shmemx_slice_get_nb(CTX, local, &whole, far, MIB, &req));
        shmem_barrier_all();
        CHECK(has_pattern(local, MIB, me) && has_pattern(base + far, MIB, previous));
        CHECK(old == 0 && *(uint64_t *)(base + far + MIB) == 7 && is_all(base, 2 * MIB, 0));
        OK(shmemx_region_release(region));
        if (mapped)
            OK(munmap(base, size));
    }
    free(local);
}

/* Streams transfers at a slice until it is stale. A get must never see the poison. */
static void hammer(const shmemx_slice_t *slice, size_t size, long *started)
{
    enum { WINDOW = 4 };
    unsigned char *sent = calloc(1, size);
    unsigned char *got = calloc(WINDOW, size);
    uint64_t old = 0;
    for (int round = 0, error = 0; !error; round++) {
        shmemx_req_h reqs[2 * WINDOW + 1] = {SHMEMX_REQ_INVALID};
        for (size_t i = 0; i < WINDOW && !error; i++) {
            error = shmemx_slice_put_nb(CTX, slice, 8, sent, size, &reqs[i]);
            if (!error)
                error = shmemx_slice_get_nb(CTX, got + i * size, slice, 8, size, &reqs[WINDOW + i]);
        }
        if (!error)
            error = shmemx_slice_atomic_swap_nb(CTX, &old, slice, 0, 0, &reqs[2 * WINDOW]);
        if (round == 1)
            shmem_long_atomic_inc(started, 0);
        const int later = shmemx_req_wait_all(reqs, COUNT_OF(reqs));
        error = error ? error : later;
        CHECK(error == 0 || (error == SHMEMX_ERR_STALE && round > 0));
        CHECK(old == 0 && is_all(got, WINDOW * size, 0));
    }
    free(sent);
    free(got);
}

static void release_races_with_transfers(void)
{
    static const size_t sizes[] = {8, 3000, 300000};
    static long started;
    for (size_t round = 0; round < BACKINGS * COUNT_OF(sizes); round++) {
        const size_t size = sizes[round / BACKINGS];
        struct buffer own;
        expose(&own, round % BACKINGS, size + 8);
        const shmemx_slice_t slice = slice_from(0, own.region);
        if (me == 0)
            shmem_long_wait_until(&started, SHMEM_CMP_EQ, (long)(round + 1) * (npes - 1));
        else
            hammer(&slice, size, &started);
        OK(shmemx_region_release(own.region));
        shmem_barrier_all();
        CHECK(own.backing == ALLOCATED || is_all(own.base, own.size, POISON));
        discard(&own);
    }
}

static void own_put_ends_before_release(void)
{
    unsigned char *dest = shmem_calloc(1, MIB);
    struct buffer own;
    expose(&own, PRIVATE, MIB);
    fill(own.base, MIB, me);
    OK(shmemx_putmem_nb(CTX, dest, own.base, MIB, next, NULL));
    OK(shmemx_region_release(own.region));
    shmem_barrier_all();
    CHECK(has_pattern(dest, MIB, previous));
    discard(&own);
    shmem_free(dest);
}

static void bad_arguments(void)
{
    static const char constant[] = "read-only";
    struct buffer own;
    void *base = &own;
    shmemx_region_h region = SHMEMX_REGION_INVALID;
    shmemx_slice_t part = {{0}};
    uint64_t word = 1;
    const size_t page = (size_t)getpagesize();
    expose(&own, ALLOCATED, 64);
    const shmemx_slice_t slice = slice_from(next, own.region);
    shmemx_slice_t garbled = slice;
    garbled.opaque[3] += 8;
    char *holed = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *guarded =
        mmap(NULL, 200 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(munmap(holed + page, page));
    OK(mprotect(guarded + 100 * page, page, PROT_READ));

    const int invalid[] = {
        shmemx_region_register(holed, 3 * page, NULL, NULL, &region),
        shmemx_region_register(guarded + 99 * page, 3 * page, NULL, NULL, &region),
        shmemx_region_register(guarded, 200 * page, NULL, NULL, &region),
        shmemx_region_register((void *)constant, sizeof constant, NULL, NULL, &region),
        shmemx_region_register(NULL, 8, NULL, NULL, &region),
        shmemx_region_register(&word, 0, NULL, NULL, &region),
        shmemx_region_register(&word, 8, NULL, NULL, NULL),
        shmemx_region_alloc(8, 0, &base, &region),
        shmemx_region_alloc(8, 24, &base, &region),
        shmemx_region_alloc(0, 8, &base, &region),
        shmemx_region_alloc(8, 8, NULL, &region),
        shmemx_region_alloc(8, 8, &base, NULL),
        shmemx_region_retain(SHMEMX_REGION_INVALID),
        shmemx_region_release((shmemx_region_h)&word),
        shmemx_region_slice(own.region, NULL),
        shmemx_slice_sub(&part, 0, 0, &part),
        shmemx_slice_sub(&slice, 0, 0, NULL),
        shmemx_slice_pe(NULL),
        shmemx_slice_put_nb(CTX, &garbled, 0, &word, 8, &req),
        shmemx_slice_put_nb(CTX, &slice, 0, NULL, 8, &req),
        shmemx_slice_get_nb(SHMEM_CTX_INVALID, &word, &slice, 0, 8, &req),
        shmemx_slice_atomic_swap_nb(CTX, &word, &slice, 4, 1, &req),
        shmemx_slice_atomic_swap_nb(CTX, NULL, &slice, 0, 1, &req),
    };
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        CHECK_THAT(invalid[i] == SHMEMX_ERR_INVALID, "call %zu gave %d", i, invalid[i]);
    CHECK(is_all(&part, sizeof part, 0) && shmemx_slice_size(&part) == 0);

    OK(shmemx_slice_sub(&slice, 8, 16, &part));
    const int out_of_range[] = {
        shmemx_region_register(&word, SIZE_MAX, NULL, NULL, &region),
        shmemx_slice_sub(&slice, 65, 0, &garbled),
        shmemx_slice_sub(&slice, 8, SIZE_MAX - 3, &garbled),
        shmemx_slice_put_nb(CTX, &part, 9, &word, 8, &req),
        shmemx_slice_put_nb(CTX, &part, SIZE_MAX - 3, &word, 8, &req),
        shmemx_slice_get_nb(CTX, &word, &part, 4 * GIB, 8, &req),
        shmemx_slice_atomic_fetch_add_nb(CTX, &word, &part, 16, 1, &req),
    };
    for (size_t i = 0; i < COUNT_OF(out_of_range); i++)
        CHECK_THAT(out_of_range[i] == SHMEMX_ERR_RANGE, "call %zu gave %d", i, out_of_range[i]);
    CHECK_EQ(shmemx_region_alloc(SIZE_MAX, 8, &base, &region), SHMEMX_ERR_NO_MEMORY);
    CHECK_EQ(shmemx_region_alloc(GIB * 60000, 8, &base, &region), SHMEMX_ERR_NO_MEMORY);
    CHECK_EQ(shmemx_region_alloc(8, SIZE_MAX / 2 + 1, &base, &region), SHMEMX_ERR_NO_MEMORY);
    DONE(shmemx_slice_put_nb(CTX, &part, 16, NULL, 0, &req));

    shmem_barrier_all();
    CHECK(base == &own && region == SHMEMX_REGION_INVALID && word == 1 && is_all(own.base, 64, 0));
    OK(shmemx_region_release(own.region));
}

/* Each thread makes and releases regions while it uses another PE's. */
static void *churn(void *slice)
{
    for (int i = 0; i < 100; i++) {
        struct buffer own;
        shmemx_slice_t whole;
        uint64_t old = 1;
        expose(&own, i % 2 ? PRIVATE : ALLOCATED, 64 + (size_t)i);
        OK(shmemx_region_slice(own.region, &whole));
        DONE(shmemx_slice_atomic_swap_nb(CTX, &old, &whole, 0, 4, &req));
        CHECK(old == 0 && shmem_uint64_test((void *)own.base, SHMEM_CMP_EQ, 4));
        DONE(shmemx_slice_atomic_fetch_add_nb(CTX, &old, slice, 0, 1, &req));
        OK(shmemx_region_release(own.region));
        discard(&own);
    }
    return NULL;
}

static void threads(void)
{
    struct buffer own;
    pthread_t workers[3];
    expose(&own, PRIVATE, 8);
    shmemx_slice_t slice = slice_from(next, own.region);
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        OK(pthread_create(&workers[i], NULL, churn, &slice));
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        OK(pthread_join(workers[i], NULL));
    shmem_uint64_wait_until((void *)own.base, SHMEM_CMP_EQ, 100 * COUNT_OF(workers));
    OK(shmemx_region_release(own.region));
    discard(&own);
}

static long open_descriptors(void)
{
    long count = 0;
    DIR *directory = opendir("/proc/self/fd");
    CHECK(directory);
    while (readdir(directory))
        count++;
    OK(closedir(directory));
    return count;
}

static long resident_kib(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%*d %ld", &pages) == 1);
    OK(fclose(file));
    return pages * getpagesize() / 1024;
}

/* Now and then a peer uses the region, so that what it remembers of one counts too. */
static void cycle(long count)
{
    static long word;
    unsigned char *memory = calloc(1, 100000);
    for (long i = 0; i < count; i++) {
        void *base = NULL;
        shmemx_region_h region = SHMEMX_REGION_INVALID;
        if (i % 4 == 3)
            OK(shmemx_region_alloc(1000, 64, &base, &region));
        else
            OK(shmemx_region_register(memory, i % 5000 ? 1000 : 100000, NULL, NULL, &region));
        if (i % 5000 == 0) {
            const shmemx_slice_t slice = slice_from(next, region);
            DONE(shmemx_slice_put_nb(CTX, &slice, 50000, memory, 50000, &req));
            shmem_barrier_all();
        }
        OK(shmemx_region_release(region));
        if (i % 64 == 0)
            DONE(shmemx_long_atomic_inc_nb(CTX, &word, me, &req));
    }
    free(memory);
}

static void a_million_cycles(void)
{
    cycle(50000);
    const long descriptors = open_descriptors();
    const long resident = resident_kib();
    cycle(1000000);
    CHECK_EQ(open_descriptors(), descriptors);
    CHECK_THAT(resident_kib() - resident < 1024, "grew by %ld KiB", resident_kib() - resident);
}

static void say_released(void *base, void *argument)
{
    (void)argument;
    printf("released at finalize\n");
    free(base);
}

static void left_to_finalize(void)
{
    shmemx_region_h region = SHMEMX_REGION_INVALID;
    OK(shmemx_region_register(malloc(8), 8, say_released, NULL, &region));
    OK(shmemx_region_retain(region));
    const shmemx_slice_t slice = slice_from(next, region);
    shmem_finalize();
    shmem_init();
    uint64_t word = 0;
    IS_STALE(shmemx_slice_get_nb(CTX, &word, &slice, 0, sizeof word, &req));
    CHECK_EQ(shmemx_region_release(region), SHMEMX_ERR_STALE);
    /* Across hosts nothing can return this error. */
    const int result = shmemx_slice_get_nb(CTX, &word, &slice, 0, sizeof word, NULL);
    CHECK(result == 0 || result == SHMEMX_ERR_STALE);
    shmem_quiet();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(transfers),
        CASE(atomics_and_waits),
        CASE(stale_even_when_reused),
        CASE(release_races_with_transfers),
        CASE(own_put_ends_before_release),
        CASE(bad_arguments),
        CASE(threads),
        CASE(aligned_and_zeroed),
        CASE(past_4_gib),
        CASE_BY_NAME(a_million_cycles),
        CASE_BY_NAME(left_to_finalize),
    };
    return run_cases(cases, COUNT_OF(cases), argc, argv);
}
