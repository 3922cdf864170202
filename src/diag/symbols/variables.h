/* The executable's variables, from its symbol table. None is known without that or libdw. */
#ifndef PASH_DIAG_SYMBOLS_VARIABLES_H
#define PASH_DIAG_SYMBOLS_VARIABLES_H

#include <stddef.h>
#include <stdint.h>

struct pash_variable {
    uintptr_t start;
    size_t size;
    const char *name;
};

/* The variable that holds the address, or NULL. */
const struct pash_variable *pash_variable_at(const volatile void *address);

/* "flag", "flags+8" or "0x7f0000001000". Returns `text`. */
const char *pash_name_address(const volatile void *address, char *text, size_t size);

#endif
