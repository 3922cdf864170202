/* pthread_cancel acts within the library only where the thread holds nothing and has nothing in
 * flight on its stack: see pthread_testcancel in src/api. So the library's own sleeps are raw
 * system calls, and code that calls a cancellation point of the C library puts it off. */
#ifndef PASH_UTIL_CANCELLATION_H
#define PASH_UTIL_CANCELLATION_H

#include <pthread.h>

/* These fail only for an invalid state. */
static inline int pash_cancellation_defer(void)
{
    int before = PTHREAD_CANCEL_ENABLE;
    (void)pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    return before;
}

static inline void pash_cancellation_restore(const int *before)
{
    (void)pthread_setcancelstate(*before, NULL);
}

/* Until the end of the block. */
#define PASH_UNCANCELLABLE()                                                                  \
    const int pash_cancel_state __attribute__((cleanup(pash_cancellation_restore), unused)) = \
        pash_cancellation_defer()

#endif
