/* The symmetric heap. */
#include "../cases.h"

#include <stddef.h>

#define MIB ((size_t)1 << 20)

/* A block is usable by other PEs as soon as the call that made it returns. */
static void check_block(char *block, size_t size)
{
    CHECK(block && (uintptr_t)block % _Alignof(max_align_t) == 0);
    shmem_char_p(block, (char)(me + 1), right);
    if (size > 1)
        shmem_char_p(block + size - 1, (char)(me + 1), right);
    shmem_barrier_all();
    CHECK(block[0] == left + 1 && block[size - 1] == left + 1);
}

CASE_ONCE(every_allocator_gives_symmetric_memory)
{
    const long both_hints = SHMEM_MALLOC_ATOMICS_REMOTE | SHMEM_MALLOC_SIGNAL_REMOTE;
    const size_t sizes[] = {1, 24, 4097, 3 * MIB + 1};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t size = sizes[i];
        char *blocks[8], **next = blocks;

        check_block(*next++ = shmem_malloc(size), size);
        check_block(*next++ = shmem_calloc(size, 1), size);
        check_block(*next++ = shmem_realloc(NULL, size), size);
        check_block(*next++ = shmem_malloc_with_hints(size, 0), size);
        check_block(*next++ = shmem_malloc_with_hints(size, both_hints), size);
        check_block(*next++ = shmalloc(size), size);
        check_block(*next++ = shmemalign(64, size), size);
        check_block(*next++ = shrealloc(shmalloc(1), size), size);
        for (size_t j = 0; j < COUNT_OF(blocks); j++)
            (j % 2 ? shfree : shmem_free)(blocks[j]);
        shfree(NULL);
    }
}

CASE_ONCE(alignment_reaches_2_mib)
{
    char *spacer = shmem_malloc(1);

    for (size_t alignment = sizeof(void *); alignment <= 2 * MIB; alignment *= 2) {
        char *block = shmem_align(alignment, 100);

        check_block(block, 100);
        CHECK_EQ((uintptr_t)block % alignment, 0);
        shmem_free(block);
    }
    shmem_free(spacer);
}

CASE_ONCE(calloc_clears_used_memory)
{
    for (size_t size = 10; size < 16 * MIB; size *= 10) {
        char *block = shmem_malloc(size);

        CHECK(block);
        memset(block, 0xff, size);
        shmem_free(block);
        block = shmem_calloc(size / 2, 2);
        CHECK_EQ(shmem_char_g(block + size - 1, right), 0);
        CHECK(is_zero(block, size));
        shmem_free(block);
    }
}

/* One PE alone makes these calls, so a barrier in any of them would hang. */
CASE_ONCE(empty_requests_do_nothing)
{
    if (me != 0)
        return;
    CHECK(!shmem_malloc(0) && !shmem_malloc_with_hints(0, 0) && !shmem_align(64, 0));
    CHECK(!shmem_calloc(0, 8) && !shmem_calloc(8, 0) && !shmem_realloc(NULL, 0));
    shmem_free(NULL);
}

CASE_ONCE(allocation_and_release_are_barriers)
{
    long *words = TAKE(long, 2);

    if (me == 0)
        dawdle();
    shmem_long_p(&words[0], 1, right);
    long *block = shmem_malloc(sizeof *block);
    CHECK_EQ(words[0], 1);

    if (me == 0)
        dawdle();
    shmem_long_p(block, -1, right);
    shmem_long_p(&words[1], 2, right);
    shmem_free(block);
    CHECK_EQ(words[1], 2);

    block = shmem_calloc(1, sizeof *block);
    CHECK_EQ(*block, 0);
    shmem_free(block);
}

CASE_ONCE(impossible_sizes_give_null)
{
    const size_t sizes[] = {SIZE_MAX,         SIZE_MAX - 15,   SIZE_MAX - 4096,
                            SIZE_MAX / 2 + 1, (size_t)1 << 50, (size_t)1 << 44};
    char *kept = shmem_malloc(1000);

    fill_bytes(kept, 1000, 1);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        CHECK(!shmem_malloc(sizes[i]));
        CHECK(!shmem_malloc_with_hints(sizes[i], SHMEM_MALLOC_ATOMICS_REMOTE));
        CHECK(!shmem_align(2 * MIB, sizes[i]));
        CHECK(!shmem_calloc(1, sizes[i]));
        CHECK(!shmem_realloc(kept, sizes[i]));
    }
    /* The products wrap around to 0 and to 8. */
    CHECK(!shmem_calloc((size_t)1 << 32, (size_t)1 << 32));
    CHECK(!shmem_calloc(SIZE_MAX / 8 + 2, 8));

    char *other = shmem_calloc(1000, 1);
    check_block(other, 1000);
    CHECK(has_bytes(kept, 1000, 1));
    shmem_free(other);
    shmem_free(kept);
}

CASE_ONCE(realloc_keeps_contents_as_the_heap_grows)
{
    char *block = shmem_malloc(100), *obstacles[6], sent[100];
    size_t size = 100;

    for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
        obstacles[i] = shmem_malloc(size);
        /* This put is still on its way when the block moves. */
        fill_bytes(sent, sizeof sent, i);
        shmem_putmem(block, sent, sizeof sent, right);
        size *= 10;
        block = shmem_realloc(block, size);
        CHECK(block && has_bytes(block, sizeof sent, i));
        shmem_barrier_all();
        check_block(block, size);
        shmem_barrier_all();
    }
    fill_bytes(block, 50, 7);
    block = shmem_realloc(block, 50);
    CHECK(block && has_bytes(block, 50, 7));
    CHECK(!shmem_realloc(block, 0));
    for (size_t i = 0; i < COUNT_OF(obstacles); i++)
        shmem_free(obstacles[i]);
}

/* Blocks are filled by another PE, so they must lie at the same offsets and never overlap. */
CASE_ONCE(random_allocations_stay_symmetric)
{
    enum { SLOTS = 24, LARGEST = 1 << 17 };
    static char pattern[LARGEST];
    struct {
        char *start;
        size_t size;
        uint64_t seed;
    } blocks[SLOTS] = {0};
    uint64_t random = 1;

    for (uint64_t step = 0; step < 200; step++) {
        size_t slot = check_random(&random) % SLOTS, how = check_random(&random) % 3;
        size_t limit = (size_t)LARGEST >> check_random(&random) % 16;
        size_t size = 1 + check_random(&random) % limit;
        char *start = blocks[slot].start;

        CHECK(!start || has_bytes(start, blocks[slot].size, blocks[slot].seed));
        if (how != 0)
            shmem_free(start);
        start = how == 0   ? shmem_realloc(start, size)
                : how == 1 ? shmem_malloc(size)
                           : shmem_align(4096, size);
        CHECK(start);
        fill_bytes(pattern, size, step);
        shmem_putmem(start, pattern, size, right);
        shmem_barrier_all();
        blocks[slot].start = start;
        blocks[slot].size = size;
        blocks[slot].seed = step;
    }
    for (size_t slot = 0; slot < SLOTS; slot++)
        shmem_free(blocks[slot].start);
}
