/* A reader that has stopped reading must not keep oshrun past --timeout or a signal to end. From
 * then on, standard output or error that stays blocked for a second is turned to /dev/null. */
#ifndef PASH_OSHRUN_STALLS_H
#define PASH_OSHRUN_STALLS_H

#include <pthread.h>
#include <stdbool.h>

/* Frees `writer` and the calling thread, once `timeout` seconds have passed, if that is not 0. */
void pash_blocked_watch(pthread_t writer, double timeout);

/* The signal that `writer` must leave unblocked. */
#define PASH_STALL_SIGNAL SIGRTMIN

bool pash_blocked_is_blocked(int descriptor);

/* Whether some output has been given up. */
bool pash_blocked_gave_up(void);

#endif
