#include "util/fair_lock.h"

#include "util/error.h"
#include "util/futex.h"

#include <sched.h>

enum { SPINS = 64, YIELDS = 32 };
enum { NOT_RESERVED, ASLEEP, WOKEN };
/* Unlocking has no barrier, so it may miss a reservation that is just being made. */
#define LONGEST_SLEEP PASH_MILLISECOND

/* So that a step of the line wakes one thread in 32. */
static uint32_t bit_of(uint32_t ticket)
{
    return UINT32_C(1) << ticket % 32;
}

static bool take_if_free(struct pash_fair_lock *lock)
{
    return !atomic_load_explicit(&lock->holder, memory_order_relaxed) && pash_fair_lock_seize(lock);
}

static void take_as_first(struct pash_fair_lock *lock)
{
    for (int tries = 0; tries < SPINS + YIELDS; tries++) {
        if (take_if_free(lock))
            return;
        if (tries < SPINS)
            pash_cpu_relax();
        else
            (void)sched_yield(); /* the holder may share our core */
    }
    for (lock->reserved = ASLEEP; !take_if_free(lock); lock->reserved = ASLEEP)
        pash_futex_wait(&lock->reserved, ASLEEP, LONGEST_SLEEP);
    lock->reserved = NOT_RESERVED;
}

void pash_fair_lock_queue(struct pash_fair_lock *lock)
{
    if (atomic_load_explicit(&lock->holder, memory_order_relaxed) == &pash_thread)
        pash_fatal("a signal handler interrupted this thread inside the library, and used the "
                   "network or never returned; in a handler, call only shmem_global_exit");
    /* Sequentially consistent: either the thread ahead sees this ticket, or we see its step. */
    const uint32_t ticket = lock->tickets++;
    for (uint32_t first; (first = lock->first) != ticket;)
        (void)syscall(SYS_futex, &lock->first, FUTEX_WAIT_BITSET_PRIVATE, first, NULL, NULL,
                      bit_of(ticket));
    take_as_first(lock);
    if (++lock->first != lock->tickets)
        (void)syscall(SYS_futex, &lock->first, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL,
                      bit_of(ticket + 1));
}

void pash_fair_lock_hand_over(struct pash_fair_lock *lock)
{
    uint32_t asleep = ASLEEP;
    if (atomic_compare_exchange_strong(&lock->reserved, &asleep, WOKEN))
        pash_futex_wake(&lock->reserved);
}
