/* The kernel allocates every untouched page of shared memory that it dumps, so a dying PE first
 * leaves those out. */
#ifndef PASH_CORE_MEMORY_CORE_DUMP_H
#define PASH_CORE_MEMORY_CORE_DUMP_H

/* If dumps are enabled, has that done on each fatal signal that nobody handles yet. */
void pash_core_dump_start(void);

/* Trims the dump, and has the signal end the process as the handler returns, so that the dump shows
 * the fault itself. `info` is the handler's siginfo_t, or NULL. */
void pash_core_dump_die(int number, void *info);

#endif
