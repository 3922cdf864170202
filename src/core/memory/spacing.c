#include "core/memory/spacing.h"

#include "util/compiler.h"

#define WIDEST_RED_ZONE (2 * PASH_KIB)
#define QUARANTINE_BYTES (64 * PASH_MIB)

/* A larger block tends to have longer rows, and so to be overrun by more. */
static size_t with_red_zone(size_t size)
{
    const size_t zone = pash_min(pash_max(size / 8, PASH_EXTENT_GRAIN), WIDEST_RED_ZONE);
    return size + pash_min(zone, SIZE_MAX - size);
}

static void shrink_quarantine(struct pash_extents *blocks, size_t bytes)
{
    while (blocks->held_bytes > bytes)
        pash_extents_free_held(blocks);
}

/* The first block needs something before it too, for an underrun to land in. */
static void hold_start(struct pash_extents *blocks)
{
    size_t offset = 0;
    if (!blocks->last && pash_extents_alloc(blocks, PASH_EXTENT_GRAIN, 1, &offset))
        pash_extents_hold(blocks, offset);
}

bool pash_spaced_alloc(struct pash_extents *blocks, size_t size, size_t alignment, size_t *offset)
{
    const size_t wide = with_red_zone(size);

    if (size > blocks->capacity)
        return false;
    hold_start(blocks);
    if (!pash_extents_peek(blocks, wide, alignment, offset))
        shrink_quarantine(blocks, 0);
    if (!pash_extents_alloc(blocks, wide, alignment, offset) &&
        !pash_extents_alloc(blocks, size, alignment, offset))
        return false;
    pash_extents_understate(blocks, *offset, size);
    return true;
}

bool pash_spaced_resize(struct pash_extents *blocks, size_t offset, size_t size)
{
    const size_t wide = with_red_zone(size);
    struct pash_block old = {0, 0};

    if (size > blocks->capacity || !pash_extents_find(blocks, offset, &old))
        return false;
    if (!pash_extents_resize(blocks, offset, wide)) {
        /* Better to move than to lose the red zone. */
        if (size > old.size && pash_extents_peek(blocks, wide, 1, &(size_t){0}))
            return false;
        shrink_quarantine(blocks, 0);
        if (!pash_extents_resize(blocks, offset, wide) &&
            !pash_extents_resize(blocks, offset, size))
            return false;
    }
    pash_extents_understate(blocks, offset, size);
    return true;
}

void pash_spaced_free(struct pash_extents *blocks, size_t offset)
{
    if (pash_extents_end(blocks, offset) - offset > QUARANTINE_BYTES)
        (void)pash_extents_free(blocks, offset);
    else
        pash_extents_hold(blocks, offset);
    shrink_quarantine(blocks, QUARANTINE_BYTES);
}
