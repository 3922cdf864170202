/* The service thread, which does for a PE what cannot wait for its next call. Every PE has one. */
#ifndef PASH_CORE_PROGRESS_SERVICE_H
#define PASH_CORE_PROGRESS_SERVICE_H

#include <stdbool.h>

/* Adds a duty, once a process; duties run in turn and should be brief. One returns whether it has
 * work in hand: the thread then comes back within a fraction of a millisecond, and otherwise when
 * woken or within 50 ms. */
void pash_service_add(bool (*duty)(void));

/* Has the duties of this PE or a neighbour run now. It costs a system call. */
void pash_service_wake(int pe);

/* Makes sure that this PE's thread comes back soon; nearly free when it was going to. */
void pash_service_nudge(void);

void pash_service_start(void);
void pash_service_stop(void);

#endif
