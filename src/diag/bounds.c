#include "diag/bounds.h"

#include "core/memory/heap.h"
#include "core/memory/segment.h"
#include "diag/globals.h"
#include "diag/objects.h"
#include "diag/source.h"
#include "util/error.h"

#include <string.h>

_Atomic uint64_t pash_bounds_epoch;

struct access {
    const char *what;
    const void *address;
    size_t bytes;
};

static void remember(uint64_t epoch, uintptr_t start, size_t size)
{
    struct pash_caller *caller = pash_caller();
    if (caller->bounds_epoch != epoch)
        memset(caller->bounds, 0, sizeof caller->bounds);
    caller->bounds_epoch = epoch;
    const size_t index = caller->next_bounds++ % PASH_COUNT(caller->bounds);
    caller->bounds[index].start = start;
    caller->bounds[index].size = size;
}

/* `block` is the last that starts at or before `offset`, or empty. Only the heap has a history. */
static _Noreturn void fail_block(const struct access *access, size_t offset,
                                 const struct pash_block *block, bool in_heap)
{
    char at[PASH_POSITION_SIZE];
    const size_t into = offset - block->offset;
    const void *made = in_heap ? pash_object_site(PASH_BLOCK, block->offset) : NULL;
    const void *freed = in_heap && into >= block->size ? pash_freed_site(offset) : NULL;

    if (freed)
        pash_fatal("%s %p (%zu bytes) is in a block that was freed%s; use a block only until it is "
                   "freed or reallocated",
                   access->what, access->address, access->bytes, pash_at_call(freed, at));
    if (block->size > 0 && into < pash_round_up(block->size + 1, PASH_EXTENT_GRAIN))
        pash_fatal("%s %p (%zu bytes) runs %zu bytes past the end of its block of %zu bytes%s%s; "
                   "check the count and the index",
                   access->what, access->address, access->bytes, into + access->bytes - block->size,
                   block->size, made ? ", allocated" : "", pash_at_call(made, at));
    pash_fatal("%s %p (%zu bytes) is in no allocated block; check the index, and that the block "
               "was not freed",
               access->what, access->address, access->bytes);
}

static struct pash_block checked_block(const struct access *access, struct pash_address resolved)
{
    struct pash_team_segment space;
    const bool in_heap = !pash_added_segments.describe(resolved.segment, &space);
    struct pash_block block = {0, 0};

    const struct pash_extents *heap = pash_heap_lock();
    if (!pash_extents_find(in_heap ? heap : space.blocks, resolved.offset, &block))
        block = (struct pash_block){0, 0};
    pash_heap_unlock();
    if (resolved.offset - block.offset + access->bytes > block.size)
        fail_block(access, resolved.offset, &block, in_heap);
    return block;
}

static void check_global(const struct access *access, uint64_t epoch)
{
    const struct pash_global *global = pash_global_at(access->address);
    char name[128];

    if (!global)
        return;
    const size_t end = (uintptr_t)access->address - global->start + access->bytes;
    if (end > global->size)
        pash_fatal("%s %p (%zu bytes) runs %zu bytes past the end of the variable %s, of %zu "
                   "bytes; check the count and the index",
                   access->what, access->address, access->bytes, end - global->size,
                   pash_name_address((const void *)global->start, name, sizeof name), global->size);
    remember(epoch, global->start, global->size);
}

void pash_bounds_check(const char *what, const volatile void *address, size_t bytes)
{
    const struct access access = {what, (const void *)address, bytes};
    const uint64_t epoch = pash_bounds_epoch;
    struct pash_address resolved;

    if (bytes == 0 || pash_bounds_known(pash_caller(), (uintptr_t)address, bytes) ||
        !pash_resolve(address, 1, &resolved))
        return;
    if (resolved.segment == PASH_SEGMENT_HEAP || pash_segment_is_of_team(resolved.segment)) {
        const struct pash_block block = checked_block(&access, resolved);
        remember(epoch, (uintptr_t)address - (resolved.offset - block.offset), block.size);
    } else {
        check_global(&access, epoch);
    }
}
