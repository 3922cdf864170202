/* Whether memory that a routine reaches lies in one block or one variable. */
#ifndef PASH_DIAG_BOUNDS_H
#define PASH_DIAG_BOUNDS_H

#include "diag/callers.h"

/* Changes whenever a block may be freed or shrunk. */
extern PASH_HIDDEN _Atomic uint64_t pash_bounds_epoch;

/* Whether the thread has lately found the range to be sound. */
PASH_INLINE bool pash_bounds_known(const struct pash_caller *caller, uintptr_t address,
                                   size_t bytes)
{
    if (caller->bounds_epoch != atomic_load_explicit(&pash_bounds_epoch, memory_order_relaxed))
        return false;
    for (size_t i = 0; i < PASH_COUNT(caller->bounds); i++) {
        const size_t offset = address - caller->bounds[i].start;
        if (offset < caller->bounds[i].size && bytes <= caller->bounds[i].size - offset)
            return true;
    }
    return false;
}

/* Ends the job if the range leaves its block or variable. Other private memory passes. */
void pash_bounds_check(const char *what, const volatile void *address, size_t bytes);

#endif
