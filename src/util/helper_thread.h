/* The library's own threads. */
#ifndef PASH_UTIL_HELPER_THREAD_H
#define PASH_UTIL_HELPER_THREAD_H

#include <pthread.h>

/* The names of helper threads start with this, which tells them from the user's. */
#define PASH_HELPER_PREFIX "pash-"

/* Starts a thread that takes none of the user's signals, or ends the job. */
pthread_t pash_thread_start(const char *name, void *(*run)(void *), void *argument);

#endif
