/* An allocator of offsets, by segregated fit. Its records live in private memory, and the same
 * calls give the same offsets on every PE. A call's time does not grow with the number of blocks,
 * until space is nearly gone. The caller serialises them. */
#ifndef PASH_UTIL_EXTENTS_H
#define PASH_UTIL_EXTENTS_H

#include "util/radix.h"

#include <stdbool.h>
#include <stddef.h>

/* Blocks start on a multiple of this, so that no two share a cache line. */
#define PASH_EXTENT_GRAIN ((size_t)64)

enum { PASH_EXTENT_CLASSES = 512 };

struct pash_extent;

/* With nothing but its capacity set, it is empty. */
struct pash_extents {
    size_t capacity;
    size_t live_blocks;
    size_t live_bytes;
    size_t held_bytes;
    struct pash_extent *oldest_held, *newest_held;
    struct pash_extent *last;  /* the gap that ends the space, perhaps an empty one */
    struct pash_extent *spare; /* records for reuse */
    struct pash_radix blocks;  /* by first grain */
    uint64_t occupied[PASH_EXTENT_CLASSES / 64];
    struct pash_extent *gaps[PASH_EXTENT_CLASSES]; /* the others, by size */
};

struct pash_block {
    size_t offset;
    size_t size; /* as asked for */
};

/* Starts empty, over offsets 0 to capacity. */
void pash_extents_init(struct pash_extents *extents, size_t capacity);
void pash_extents_clear(struct pash_extents *extents);

/* `alignment` is a power of two and `size` is not 0. */
bool pash_extents_alloc(struct pash_extents *extents, size_t size, size_t alignment,
                        size_t *offset);
/* What that would answer. Freeing a block does not undo its allocation, as far as later offsets go,
 * so a PE that is not sure of a request uses this. */
bool pash_extents_peek(const struct pash_extents *extents, size_t size, size_t alignment,
                       size_t *offset);
/* False if no block starts there. */
bool pash_extents_free(struct pash_extents *extents, size_t offset);
/* Changes a block's size where it stands, if there is room. */
bool pash_extents_resize(struct pash_extents *extents, size_t offset, size_t size);
/* The last block that starts at or before `offset`, if any. It need not reach that far. */
bool pash_extents_find(const struct pash_extents *extents, size_t offset, struct pash_block *block);

/* These three take the start of a block. Where its room ends: */
size_t pash_extents_end(const struct pash_extents *extents, size_t offset);
/* Lowers its size, and leaves it all its room. */
void pash_extents_understate(struct pash_extents *extents, size_t offset, size_t size);
/* Frees it, but holds its room back. */
void pash_extents_hold(struct pash_extents *extents, size_t offset);
/* Gives back the room that has been held longest. There must be some. */
void pash_extents_free_held(struct pash_extents *extents);

#endif
