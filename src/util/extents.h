/* A first-fit allocator of offsets. Its records live in private memory, and the same calls give
 * the same offsets on every PE. Calls take O(log n). The caller serialises them. */
#ifndef PASH_UTIL_EXTENTS_H
#define PASH_UTIL_EXTENTS_H

#include <stdbool.h>
#include <stddef.h>

/* Blocks start on a multiple of this, so that no two share a cache line. */
#define PASH_EXTENT_GRAIN ((size_t)64)

struct pash_extent_node;

struct pash_extents {
    struct pash_extent_node *root;
    size_t capacity;
    size_t live_blocks;
    size_t live_bytes;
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
/* False if no block starts there. */
bool pash_extents_free(struct pash_extents *extents, size_t offset);
/* Changes a block's size where it stands, if there is room. */
bool pash_extents_resize(struct pash_extents *extents, size_t offset, size_t size);
/* The last block that starts at or before `offset`, if any. It need not reach that far. */
bool pash_extents_find(const struct pash_extents *extents, size_t offset, struct pash_block *block);

#endif
