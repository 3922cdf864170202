/* A lock that costs one atomic instruction when free, where a mutex costs two. Threads that find it
 * taken sleep in line. A running thread may pass the line, which saves a switch of threads for each
 * operation, but only until the first in line has lost patience. */
#ifndef PASH_UTIL_FAIR_LOCK_H
#define PASH_UTIL_FAIR_LOCK_H

#include "util/thread.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct pash_fair_lock {
    struct pash_thread *_Atomic holder;
    _Atomic uint32_t reserved; /* for the first in line, which sleeps on this word */
    _Atomic uint32_t tickets;
    _Atomic uint32_t first; /* the ticket of the first in line */
};

void pash_fair_lock_queue(struct pash_fair_lock *lock);
void pash_fair_lock_hand_over(struct pash_fair_lock *lock);

/* The acquire pairs with the release in pash_fair_unlock. */
PASH_INLINE bool pash_fair_lock_seize(struct pash_fair_lock *lock)
{
    struct pash_thread *nobody = NULL;
    return atomic_compare_exchange_strong_explicit(&lock->holder, &nobody, &pash_thread,
                                                   memory_order_acquire, memory_order_relaxed);
}

PASH_INLINE void pash_fair_lock(struct pash_fair_lock *lock)
{
    if (PASH_UNLIKELY(atomic_load_explicit(&lock->reserved, memory_order_relaxed) ||
                      !pash_fair_lock_seize(lock)))
        pash_fair_lock_queue(lock);
}

/* It never passes the line, so that a thread that polls in a loop starves nobody. */
static inline bool pash_fair_try_lock(struct pash_fair_lock *lock)
{
    return atomic_load_explicit(&lock->tickets, memory_order_relaxed) ==
               atomic_load_explicit(&lock->first, memory_order_relaxed) &&
           pash_fair_lock_seize(lock);
}

PASH_INLINE void pash_fair_unlock(struct pash_fair_lock *lock)
{
    atomic_store_explicit(&lock->holder, NULL, memory_order_release);
    if (PASH_UNLIKELY(atomic_load_explicit(&lock->reserved, memory_order_relaxed)))
        pash_fair_lock_hand_over(lock);
}

#endif
