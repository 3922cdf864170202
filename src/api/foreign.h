/* What libpashmina does for a library that presents another's binary interface: src/compat. */
#ifndef PASH_API_FOREIGN_H
#define PASH_API_FOREIGN_H

#pragma GCC visibility push(default)

/* Before shmem_init, on every PE or none. */
void pashmina_foreign_enable(void);
/* What to pass in place of a pSync that is too short for this library, and is never touched. */
long *pashmina_foreign_psync(const void *psync);
_Noreturn void pashmina_foreign_refuse(const char *routine);

#pragma GCC visibility pop

/* At the same point of every PE's start-up. */
void pash_foreign_start(void);

#endif
