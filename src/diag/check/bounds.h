/* Whether memory that a routine reaches lies in one block or one variable. */
#ifndef PASH_DIAG_CHECK_BOUNDS_H
#define PASH_DIAG_CHECK_BOUNDS_H

#include <stddef.h>

/* Whenever a block may be freed or shrunk. */
void pash_bounds_forget(void);

/* Ends the job if the range leaves its block or variable. Other private memory passes. */
void pash_bounds_check(const char *what, const volatile void *address, size_t bytes);

#endif
