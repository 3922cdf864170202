/* The running executable's memory, from its program headers. */
#ifndef PASH_CORE_MEMORY_EXECUTABLE_H
#define PASH_CORE_MEMORY_EXECUTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PASH_WRITABLE_RANGES = 4 };

struct pash_data_range {
    char *start;
    char *initialized_end; /* what follows began as zeros */
    char *end;
};

struct pash_executable {
    char *base, *end;
    size_t writable_count;
    struct pash_data_range writable[PASH_WRITABLE_RANGES];
    bool links_library; /* the library was loaded before any of the executable's code ran */
};

void pash_executable_describe(struct pash_executable *executable);

/* `layout` is equal for executables whose variables lie in the same places, and `constants` for
 * those of them whose unrelocated read-only data is the same. */
void pash_executable_identify(uint64_t *layout, uint64_t *constants);

bool pash_executable_holds(const void *address);

/* Whether the whole range is read-only data of the executable: as its file has it, or as the loader
 * has written it. */
bool pash_executable_is_constant(const volatile void *address, size_t bytes);
bool pash_executable_is_relocated(const volatile void *address, size_t bytes);

#endif
