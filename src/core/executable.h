/* The running executable's memory, from its program headers. */
#ifndef PASH_CORE_EXECUTABLE_H
#define PASH_CORE_EXECUTABLE_H

#include "core/segment.h"

struct pash_data_range {
    char *start;
    char *initialized_end; /* what follows began as zeros */
    char *end;
};

struct pash_executable {
    uint64_t identity; /* the same for every process that runs it */
    char *base;
    size_t writable_count;
    struct pash_data_range writable[PASH_STATIC_SEGMENTS];
    bool links_library; /* the library was loaded before any of the executable's code ran */
};

void pash_executable_describe(struct pash_executable *executable);

/* Whether the whole range is read-only data of the executable. */
bool pash_executable_is_constant(const volatile void *address, size_t bytes);

#endif
