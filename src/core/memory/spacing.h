/* How the heap's blocks are laid out when any PE has a memory checker: each is followed by a red
 * zone, and a freed one waits in quarantine. Both give way before an allocation fails. Every PE
 * makes the same calls, with the heap's lock. */
#ifndef PASH_CORE_MEMORY_SPACING_H
#define PASH_CORE_MEMORY_SPACING_H

#include "util/extents.h"

/* These stand in for their namesakes in util/extents.h. */
bool pash_spaced_alloc(struct pash_extents *blocks, size_t size, size_t alignment, size_t *offset);
bool pash_spaced_resize(struct pash_extents *blocks, size_t offset, size_t size);
void pash_spaced_free(struct pash_extents *blocks, size_t offset);

#endif
