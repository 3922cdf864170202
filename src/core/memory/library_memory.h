/* The library's own remotely accessible memory, for teams and the like. It is in the control
 * segment, so neighbours always map it, and atomics on it always use the CPU's instructions. */
#ifndef PASH_CORE_MEMORY_LIBRARY_MEMORY_H
#define PASH_CORE_MEMORY_LIBRARY_MEMORY_H

#include "transports/operation.h"

/* A zeroed block on a cache line; not collective. PEs that make the same calls in the same order
 * get the same addresses. False when there is no room. */
bool pash_library_alloc(size_t bytes, struct pash_address *address);
void pash_library_free(struct pash_address address);

#endif
