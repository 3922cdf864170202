/* What the programs of this suite share. A comment such as "at: name" marks the line that the
 * suite expects in a report. */
#ifndef TEST_FAULTS_FAULTS_H
#define TEST_FAULTS_FAULTS_H

#include "api/scenario.h"

#include <fcntl.h>
#include <pthread.h>

/* The PE that misbehaves. Across hosts it is on h2. */
enum { CULPRIT = 1 };

static inline bool is_culprit(void)
{
    return shmem_my_pe() == CULPRIT;
}

static inline void pause_for(long milliseconds)
{
    CHECK(usleep((useconds_t)milliseconds * 1000) == 0);
}

/* Files in the working directory are how a program and the suite wait for each other. */
static inline void announce(const char *file)
{
    const int descriptor = creat(file, 0644);
    CHECK(descriptor >= 0 && close(descriptor) == 0);
}

static inline void await_file(const char *file)
{
    while (access(file, F_OK) != 0)
        pause_for(10);
}

/* Once every PE has come this far. */
static inline void announce_ready(void)
{
    shmem_barrier_all();
    if (shmem_my_pe() == 0)
        announce("ready");
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static inline void join_thread(pthread_t thread)
{
    CHECK(pthread_join(thread, NULL) == 0);
}

static inline void init_for_threads(void)
{
    int provided = 0;
    CHECK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) == 0);
}

#endif
