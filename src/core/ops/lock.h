/* The user's locks: first come, first served, each waiter watching its own memory. */
#ifndef PASH_CORE_OPS_LOCK_H
#define PASH_CORE_OPS_LOCK_H

#include "transports/operation.h"

/* The PE that keeps the queue. */
int pash_lock_home(struct pash_address lock);

/* In each of these, `word` is this PE's copy of the lock. */

/* Returns false if this PE already holds or awaits the lock and has no other thread that could
 * clear it. `threaded` is whether several of its threads may use the lock. */
bool pash_lock_set(struct pash_address lock, volatile long *word, bool threaded);
/* Returns whether it got the lock. */
bool pash_lock_try(struct pash_address lock, volatile long *word);
/* Quiets the default context, and releases the lock. Returns false if this PE does not hold it. */
bool pash_lock_clear(struct pash_address lock, volatile long *word);

#endif
