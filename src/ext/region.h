/* Regions: memory that one PE exposes alone. A region's id is its slot in the PE's table and that
 * slot's generation, so it is never used twice; it is the user's handle and the segment's id too.
 * Results are 0 or an errno: ESTALE for a released region, EINVAL for what never was one. */
#ifndef PASH_EXT_REGION_H
#define PASH_EXT_REGION_H

#include "transports/operation.h"

typedef void pash_region_callback(void *base, void *argument);

int pash_region_alloc(size_t size, size_t alignment, void **base, uint64_t *id);
int pash_region_register(void *base, size_t size, pash_region_callback *callback, void *argument,
                         uint64_t *id);
int pash_region_retain(uint64_t id);
/* The last one waits for transfers in flight before it frees the memory or calls back. */
int pash_region_release(uint64_t id);
int pash_region_extent(uint64_t id, void **base, size_t *size);

/* Applies `op` to a region of this PE or a neighbour. */
int pash_region_apply(const struct pash_op *op);

/* Of one of this PE's regions, which the caller knows cannot be released meanwhile. */
char *pash_region_base(uint64_t id);

/* Whether the range lies in one of this PE's regions. */
bool pash_regions_hold(const volatile void *address, size_t bytes);

/* Releases every region, however many references it has. */
void pash_regions_clear(void);

#endif
