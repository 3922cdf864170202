/* The executable's variables, from its symbol table. A stripped one has none. */
#ifndef PASH_DIAG_GLOBALS_H
#define PASH_DIAG_GLOBALS_H

#include <stddef.h>
#include <stdint.h>

struct pash_global {
    uintptr_t start;
    size_t size;
    const char *name;
};

/* The variable that holds the address, or NULL. */
const struct pash_global *pash_global_at(const volatile void *address);

/* "flag", "flags+8" or "0x7f0000001000". Returns `text`. */
const char *pash_name_address(const volatile void *address, char *text, size_t size);

#endif
