/* What each thread is doing, and the library's own threads. */
#ifndef PASH_UTIL_THREAD_H
#define PASH_UTIL_THREAD_H

#include "util/compiler.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

struct pash_thread {
    const char *routine; /* the current or last routine that the user called */
    const void *site;    /* its return address; the inlined paths do not set it */
};

extern PASH_HIDDEN PASH_THREAD_LOCAL struct pash_thread pash_thread;

/* Set in the threads that pash_thread_start makes. */
extern PASH_HIDDEN PASH_THREAD_LOCAL bool pash_is_helper_thread;

/* The names of helper threads start with this, which tells them from the user's. */
#define PASH_HELPER_PREFIX "pash-"

/* Starts a thread that takes none of the user's signals, or ends the job. */
pthread_t pash_thread_start(const char *name, void *(*run)(void *), void *argument);

/* For a thread that has no part in the end of the process. */
_Noreturn void pash_thread_park(void);

/* The number of threads in this process, or -1 without /proc. */
int pash_thread_count(void);

/* Whether that thread of this process is blocked in a system call. */
bool pash_thread_is_asleep(pid_t thread);

/* The instruction that a signal interrupted, from its handler's context; NULL if unknown. */
const void *pash_interrupted_at(const void *context);

#endif
