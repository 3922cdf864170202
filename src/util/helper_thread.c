#include "util/helper_thread.h"

#include "util/error.h"
#include "util/thread.h"

#include <signal.h>
#include <stdlib.h>

struct start {
    void *(*run)(void *);
    void *argument;
};

static void *run_as_helper(void *allocated)
{
    const struct start start = *(struct start *)allocated;
    free(allocated);
    pash_thread.is_helper = true;
    return start.run(start.argument);
}

pthread_t pash_thread_start(const char *name, void *(*run)(void *), void *argument)
{
    sigset_t blocked;
    sigset_t before;
    pthread_t thread;
    struct start *start = pash_calloc(1, sizeof *start);

    *start = (struct start){run, argument};
    (void)sigfillset(&blocked);
    /* A fault must still reach the crash handler. */
    (void)sigdelset(&blocked, SIGSEGV);
    (void)sigdelset(&blocked, SIGBUS);
    (void)sigdelset(&blocked, SIGILL);
    (void)sigdelset(&blocked, SIGFPE);
    (void)pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int error = pthread_create(&thread, NULL, run_as_helper, start);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        pash_fatal_errno("start a helper thread", error);
    (void)pthread_setname_np(thread, name); /* failing, it only hides deadlocks */
    return thread;
}
