#include "util/extents.h"
#include "util/compiler.h"
#include "util/hash.h"

#include <criterion/criterion.h>
#include <string.h>

static size_t allocate(struct pash_extents *extents, size_t size, size_t alignment)
{
    size_t offset = 0;
    cr_assert(pash_extents_alloc(extents, size, alignment, &offset));
    return offset;
}

Test(extents, reuses_a_gap_that_fits)
{
    struct pash_extents extents;
    pash_extents_init(&extents, 4096);
    cr_expect_eq(allocate(&extents, 1, 8), 0);
    cr_expect_eq(allocate(&extents, 65, 8), 64);
    cr_expect_eq(allocate(&extents, 64, 8), 192);
    cr_assert(pash_extents_free(&extents, 64));
    cr_expect_eq(allocate(&extents, 129, 8), 256);
    cr_expect_eq(allocate(&extents, 128, 8), 64);
    pash_extents_clear(&extents);
}

Test(extents, gives_the_whole_of_an_odd_capacity)
{
    struct pash_extents extents;
    size_t offset = 0;
    pash_extents_init(&extents, 1001);
    cr_expect_not(pash_extents_alloc(&extents, 1002, 8, &offset));
    cr_expect_eq(allocate(&extents, 1001, 4096), 0);
    cr_expect_not(pash_extents_alloc(&extents, 1, 8, &offset));
    pash_extents_clear(&extents);
}

Test(extents, refuses_what_would_overflow)
{
    struct pash_extents extents;
    size_t offset = 0;
    pash_extents_init(&extents, PASH_GIB);
    allocate(&extents, 8, 8);
    cr_expect_not(pash_extents_alloc(&extents, SIZE_MAX, 8, &offset));
    cr_expect_not(pash_extents_alloc(&extents, 8, (size_t)1 << 63, &offset));
    cr_expect_not(pash_extents_resize(&extents, 0, SIZE_MAX));
    cr_expect_eq(extents.live_bytes, 8);
    pash_extents_clear(&extents);
}

Test(extents, refuses_double_and_wild_frees)
{
    struct pash_extents extents;
    pash_extents_init(&extents, 4096);
    allocate(&extents, 200, 8);
    cr_expect_not(pash_extents_free(&extents, 64));
    cr_expect_not(pash_extents_free(&extents, 8));
    cr_expect(pash_extents_free(&extents, 0));
    cr_expect_not(pash_extents_free(&extents, 0));
    pash_extents_clear(&extents);
}

enum { GRAINS = 512, MOST_BLOCKS = 64 };

/* The model marks each grain as taken or not. */
struct model {
    bool taken[GRAINS];
    struct pash_block blocks[MOST_BLOCKS];
};

static size_t grains(size_t bytes)
{
    return pash_round_up(bytes, PASH_EXTENT_GRAIN) / PASH_EXTENT_GRAIN;
}

static bool is_free(const struct model *model, size_t offset, size_t size)
{
    return grains(offset + size) <= GRAINS &&
           !memchr(model->taken + grains(offset), 1, grains(size));
}

static void mark(struct model *model, struct pash_block block, bool taken)
{
    memset(model->taken + grains(block.offset), taken, grains(block.size));
}

static void try_allocate(struct pash_extents *extents, struct model *model,
                         struct pash_block *block, size_t size, size_t alignment)
{
    bool possible = false;
    for (size_t at = 0; at < extents->capacity; at += pash_max(alignment, PASH_EXTENT_GRAIN))
        possible |= is_free(model, at, size);
    size_t foreseen = 0;
    cr_assert_eq(pash_extents_peek(extents, size, alignment, &foreseen), possible);
    cr_assert_eq(pash_extents_alloc(extents, size, alignment, &block->offset), possible);
    if (!possible)
        return;
    cr_assert_eq(block->offset, foreseen);
    cr_assert(block->offset % alignment == 0 && is_free(model, block->offset, size));
    block->size = size;
    mark(model, *block, true);
}

Test(extents, matches_a_bitmap_under_seeded_calls)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct pash_extents extents;
        struct model model = {0};
        uint64_t state = seed;
        pash_extents_init(&extents, GRAINS * PASH_EXTENT_GRAIN);
        for (int step = 0; step < 2000; step++) {
            struct pash_block *block = &model.blocks[pash_random(&state) % MOST_BLOCKS];
            const size_t size = 1 + pash_random(&state) % 2000;
            struct pash_block found;
            if (!block->size) {
                try_allocate(&extents, &model, block, size, (size_t)8 << pash_random(&state) % 10);
                continue;
            }
            cr_assert(pash_extents_find(&extents, block->offset + size % block->size, &found));
            cr_assert(found.offset == block->offset && found.size == block->size);
            mark(&model, *block, false);
            if (pash_random(&state) % 2) {
                cr_assert(pash_extents_free(&extents, block->offset));
                block->size = 0;
                continue;
            }
            const bool fits = is_free(&model, block->offset, size);
            cr_assert_eq(pash_extents_resize(&extents, block->offset, size), fits);
            block->size = fits ? size : block->size;
            mark(&model, *block, true);
        }
        size_t live_bytes = 0;
        for (size_t i = 0; i < MOST_BLOCKS; i++)
            live_bytes += model.blocks[i].size;
        cr_assert_eq(extents.live_bytes, live_bytes);
        pash_extents_clear(&extents);
    }
}

Test(extents, finds_the_last_block_at_or_before_an_offset)
{
    struct pash_extents extents;
    struct pash_block found;
    pash_extents_init(&extents, 64 * PASH_GIB);
    cr_expect_not(pash_extents_find(&extents, 0, &found));
    const size_t first = allocate(&extents, 8, 8);
    const size_t middle = allocate(&extents, 10 * PASH_GIB, 8);
    const size_t last = allocate(&extents, 8, 8);
    cr_expect(pash_extents_find(&extents, last - 1, &found) && found.offset == middle);
    cr_expect(pash_extents_find(&extents, SIZE_MAX, &found) && found.offset == last);
    cr_assert(pash_extents_free(&extents, middle));
    cr_expect(pash_extents_find(&extents, last - 1, &found) && found.offset == first);
    cr_assert(pash_extents_free(&extents, first));
    cr_expect_not(pash_extents_find(&extents, last - 1, &found));
    pash_extents_clear(&extents);
}

Test(extents, holds_many_blocks)
{
    enum { BLOCKS = 200000 };
    struct pash_extents extents;
    size_t offset = 0;
    pash_extents_init(&extents, PASH_GIB);
    for (size_t i = 0; i < BLOCKS; i++)
        if (!pash_extents_alloc(&extents, 8, 128, &offset) || offset != i * 128)
            cr_assert_fail("block %zu is at %zu", i, offset);
    cr_expect_eq(extents.live_blocks, BLOCKS);
    pash_extents_clear(&extents);
}
