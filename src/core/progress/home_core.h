/* Spreads PEs evenly where they outnumber cores, without binding them.
 *
 * The kernel wakes a thread on its waker's core, and is slow to move threads that keep yielding, so
 * most of a job can end up on one core. A PE that waits therefore goes back to a core of its own.
 * One that computes is left to the kernel. */
#ifndef PASH_CORE_PROGRESS_HOME_CORE_H
#define PASH_CORE_PROGRESS_HOME_CORE_H

#include <stdint.h>

/* Gives the calling thread a home, if it may run on all of the machine's cores. */
void pash_home_core_choose(void);

/* For a thread that is about to yield. */
void pash_home_core_return(uint64_t now);

#endif
