/* Yielding a core that another program may be computing on. */
#ifndef PASH_CORE_PROGRESS_YIELD_H
#define PASH_CORE_PROGRESS_YIELD_H

#include <stdbool.h>
#include <stdint.h>

/* `earlier` counts the yields that this wait has already made. */
void pash_yield(uint64_t now, unsigned earlier);

/* Whether this thread's yields have lately lost it the core for much of the time. */
bool pash_yield_is_costly(uint64_t now);

/* For the calling thread, for good. It is then run sooner when it wakes on a busy core. */
void pash_ask_for_short_slices(void);

#endif
