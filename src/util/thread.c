#include "util/thread.h"

#include "util/error.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

PASH_THREAD_LOCAL struct pash_thread pash_thread;

pthread_t pash_thread_start(const char *name, void *(*run)(void *), void *argument)
{
    sigset_t blocked;
    sigset_t before;
    pthread_t thread;

    (void)sigfillset(&blocked);
    /* A fault must still reach the crash handler. */
    (void)sigdelset(&blocked, SIGSEGV);
    (void)sigdelset(&blocked, SIGBUS);
    (void)sigdelset(&blocked, SIGILL);
    (void)sigdelset(&blocked, SIGFPE);
    (void)pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int error = pthread_create(&thread, NULL, run, argument);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        pash_fatal_errno("start a helper thread", error);
    (void)pthread_setname_np(thread, name); /* failing, it only hides deadlocks */
    return thread;
}

void pash_thread_park(void)
{
    for (;;)
        (void)pause();
}

int pash_thread_count(void)
{
    struct stat tasks;
    /* The directory has a link for each thread, besides "." and "..". */
    return stat("/proc/self/task", &tasks) == 0 ? (int)tasks.st_nlink - 2 : -1;
}
