/* Blocks and gaps form one chain in order of offset, in which no two gaps touch. Gaps are also
 * listed by size class, eight classes to a power of two. The last gap is kept apart and used last,
 * so that a heap grows only when it must. */
#include "util/extents.h"

#include "util/compiler.h"
#include "util/error.h"

#include <stdlib.h>

struct pash_extent {
    size_t offset;
    size_t size; /* of a block, as asked for; 0 for a gap */
    struct pash_extent *before;
    struct pash_extent *after;    /* it starts where this one ends */
    struct pash_extent *next_gap; /* or the next that is held */
    struct pash_extent **link_to_gap;
};

typedef struct pash_extent extent;

/* How many gaps to try in a class where not all are large enough. */
enum { FEW = 4 };

static size_t in_grains(size_t bytes)
{
    return pash_round_up(bytes, PASH_EXTENT_GRAIN);
}

static size_t class_of(size_t bytes)
{
    const size_t grains = bytes / PASH_EXTENT_GRAIN;
    if (grains < 8)
        return grains;
    const size_t shift = (size_t)(60 - __builtin_clzll(grains));
    return 8 * shift + (grains >> shift);
}

/* The first class from `least` on that has a gap, or PASH_EXTENT_CLASSES. */
static size_t next_class(const struct pash_extents *extents, size_t least)
{
    for (; least < PASH_EXTENT_CLASSES; least = least / 64 * 64 + 64) {
        const uint64_t bits = extents->occupied[least / 64] >> least % 64;
        if (bits)
            return least + (size_t)__builtin_ctzll(bits);
    }
    return PASH_EXTENT_CLASSES;
}

/* A gap is unlisted before either of its ends moves, and listed again afterwards. */
static void list(struct pash_extents *extents, extent *gap)
{
    if (!gap->after)
        return;
    const size_t size_class = class_of(gap->after->offset - gap->offset);
    gap->link_to_gap = &extents->gaps[size_class];
    gap->next_gap = extents->gaps[size_class];
    if (gap->next_gap)
        gap->next_gap->link_to_gap = &gap->next_gap;
    extents->gaps[size_class] = gap;
    extents->occupied[size_class / 64] |= UINT64_C(1) << size_class % 64;
}

static void unlist(struct pash_extents *extents, const extent *gap)
{
    if (!gap->after)
        return;
    const size_t size_class = class_of(gap->after->offset - gap->offset);
    *gap->link_to_gap = gap->next_gap;
    if (gap->next_gap)
        gap->next_gap->link_to_gap = gap->link_to_gap;
    if (!extents->gaps[size_class])
        extents->occupied[size_class / 64] &= ~(UINT64_C(1) << size_class % 64);
}

static extent *insert_before(struct pash_extents *extents, extent *after, size_t offset)
{
    extent *added = extents->spare ? extents->spare : pash_calloc(1, sizeof *added);
    extents->spare = added->after;
    *added = (extent){.offset = offset, .before = after->before, .after = after};
    if (after->before)
        after->before->after = added;
    after->before = added;
    return added;
}

/* Not for the last gap. */
static void drop(struct pash_extents *extents, extent *gone)
{
    gone->after->before = gone->before;
    if (gone->before)
        gone->before->after = gone->after;
    gone->after = extents->spare;
    extents->spare = gone;
}

/* Moves the start of an unlisted gap, and lists it if anything is left. */
static void start_gap_at(struct pash_extents *extents, extent *gap, size_t offset)
{
    gap->offset = offset;
    if (gap->after && gap->after->offset == offset)
        drop(extents, gap);
    else
        list(extents, gap);
}

static bool fits(const struct pash_extents *extents, const extent *gap, size_t size,
                 size_t alignment, size_t *offset)
{
    const size_t end = gap->after ? gap->after->offset : extents->capacity;
    *offset = pash_round_up(gap->offset, alignment);
    return *offset < end && size <= end - *offset;
}

/* Looks at up to `tries` gaps in each class, from the least that might do. */
static extent *search(const struct pash_extents *extents, size_t size, size_t alignment,
                      size_t tries, size_t *offset)
{
    for (size_t size_class = next_class(extents, class_of(in_grains(size)));
         size_class < PASH_EXTENT_CLASSES; size_class = next_class(extents, size_class + 1)) {
        extent *gap = extents->gaps[size_class];
        for (size_t left = tries; gap && left > 0; gap = gap->next_gap, left--)
            if (fits(extents, gap, size, alignment, offset))
                return gap;
    }
    return NULL;
}

/* Sets *gap to NULL for the last one. */
static bool choose(const struct pash_extents *extents, size_t size, size_t alignment, extent **gap,
                   size_t *offset)
{
    static const extent everything;
    if (size > extents->capacity || alignment > SIZE_MAX / 4)
        return false;
    *gap = search(extents, size, alignment, FEW, offset);
    if (*gap || fits(extents, extents->last ? extents->last : &everything, size, alignment, offset))
        return true;
    *gap = search(extents, size, alignment, SIZE_MAX, offset);
    return *gap != NULL;
}

static extent *block_at(const struct pash_extents *extents, size_t offset)
{
    extent *block = pash_radix_floor(&extents->blocks, offset / PASH_EXTENT_GRAIN);
    return block && block->offset == offset ? block : NULL;
}

void pash_extents_init(struct pash_extents *extents, size_t capacity)
{
    *extents = (struct pash_extents){.capacity = capacity};
}

void pash_extents_clear(struct pash_extents *extents)
{
    for (extent *at = extents->last, *next = NULL; at; at = next) {
        next = at->before;
        free(at);
    }
    for (extent *at = extents->spare, *next = NULL; at; at = next) {
        next = at->after;
        free(at);
    }
    pash_radix_clear(&extents->blocks);
    pash_extents_init(extents, extents->capacity);
}

bool pash_extents_peek(const struct pash_extents *extents, size_t size, size_t alignment,
                       size_t *offset)
{
    return choose(extents, size, alignment, &(extent *){NULL}, offset);
}

bool pash_extents_alloc(struct pash_extents *extents, size_t size, size_t alignment, size_t *offset)
{
    extent *gap = NULL;
    if (!choose(extents, size, alignment, &gap, offset))
        return false;
    if (!extents->last)
        extents->last = pash_calloc(1, sizeof *extents->last);
    gap = gap ? gap : extents->last;

    unlist(extents, gap);
    extent *block = insert_before(extents, gap, *offset);
    block->size = size;
    if (gap->offset < *offset)
        list(extents, insert_before(extents, block, gap->offset));
    start_gap_at(extents, gap, *offset + in_grains(size));

    pash_radix_put(&extents->blocks, *offset / PASH_EXTENT_GRAIN, block);
    extents->live_blocks++;
    extents->live_bytes += size;
    return true;
}

/* Ends the block that starts there, if any, and leaves it in the chain. */
PASH_INLINE extent *take_block(struct pash_extents *extents, size_t offset)
{
    extent *block = offset % PASH_EXTENT_GRAIN
                        ? NULL
                        : pash_radix_remove(&extents->blocks, offset / PASH_EXTENT_GRAIN);
    if (block) {
        extents->live_blocks--;
        extents->live_bytes -= block->size;
    }
    return block;
}

PASH_INLINE void make_gap(struct pash_extents *extents, extent *gap)
{
    size_t offset = gap->offset;
    gap->size = 0;

    if (gap->before && gap->before->size == 0) {
        offset = gap->before->offset;
        unlist(extents, gap->before);
        drop(extents, gap->before);
    }
    extent *after = gap->after;
    if (after->size == 0) {
        unlist(extents, after);
        drop(extents, gap);
        gap = after;
    }
    start_gap_at(extents, gap, offset);
}

bool pash_extents_free(struct pash_extents *extents, size_t offset)
{
    extent *block = take_block(extents, offset);
    if (block)
        make_gap(extents, block);
    return block != NULL;
}

bool pash_extents_resize(struct pash_extents *extents, size_t offset, size_t size)
{
    extent *block = block_at(extents, offset);
    if (!block)
        return false;
    extent *after = block->after;
    const extent *next_block = after->size ? after : after->after;
    if (size > (next_block ? next_block->offset : extents->capacity) - offset)
        return false;

    if (after->size)
        after = insert_before(extents, after, after->offset);
    else
        unlist(extents, after);
    start_gap_at(extents, after, offset + in_grains(size));
    extents->live_bytes += size - block->size;
    block->size = size;
    return true;
}

bool pash_extents_find(const struct pash_extents *extents, size_t offset, struct pash_block *block)
{
    const extent *found = pash_radix_floor(&extents->blocks, offset / PASH_EXTENT_GRAIN);
    if (found)
        *block = (struct pash_block){found->offset, found->size};
    return found != NULL;
}

size_t pash_extents_end(const struct pash_extents *extents, size_t offset)
{
    return pash_min(block_at(extents, offset)->after->offset, extents->capacity);
}

void pash_extents_understate(struct pash_extents *extents, size_t offset, size_t size)
{
    extent *block = block_at(extents, offset);
    extents->live_bytes -= block->size - size;
    block->size = size;
}

void pash_extents_hold(struct pash_extents *extents, size_t offset)
{
    extent *held = take_block(extents, offset);
    if (!held)
        return;
    held->next_gap = NULL;
    *(extents->oldest_held ? &extents->newest_held->next_gap : &extents->oldest_held) = held;
    extents->newest_held = held;
    extents->held_bytes += held->after->offset - offset;
}

void pash_extents_free_held(struct pash_extents *extents)
{
    extent *held = extents->oldest_held;
    extents->oldest_held = held->next_gap;
    extents->held_bytes -= held->after->offset - held->offset;
    make_gap(extents, held);
}
