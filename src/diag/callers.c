#include "diag/callers.h"

#include "util/error.h"

#include <sys/syscall.h>
#include <unistd.h>

/* The lock covers the list; the key and the process are set at the start. */
static struct {
    pthread_mutex_t lock;
    struct pash_caller *first;
    pthread_key_t exit_key;
    pid_t process;
    _Atomic uint64_t activity;
} callers = {.lock = PTHREAD_MUTEX_INITIALIZER};

static PASH_THREAD_LOCAL struct pash_caller *own;

struct pash_caller *pash_callers_lock(void)
{
    (void)pthread_mutex_lock(&callers.lock);
    return callers.first;
}

void pash_callers_unlock(void)
{
    (void)pthread_mutex_unlock(&callers.lock);
}

void pash_note_activity(void)
{
    atomic_fetch_add_explicit(&callers.activity, 1, memory_order_relaxed);
}

uint64_t pash_activity(void)
{
    return callers.activity;
}

static void retire(void *record)
{
    struct pash_caller *caller = record;
    /* In the child of a fork, the lock's holder may be gone. */
    if (getpid() != callers.process)
        return;
    (void)pash_callers_lock();
    caller->thread = NULL;
    caller->wait.waiter = NULL;
    caller->depth = 0;
    pash_callers_unlock();
    own = NULL;
    pash_note_activity();
}

static __attribute__((noinline)) struct pash_caller *enrol(void)
{
    struct pash_caller **link = &callers.first;

    (void)pash_callers_lock();
    while (*link && (*link)->thread)
        link = &(*link)->next;
    if (!*link)
        *link = pash_calloc(1, sizeof **link);
    struct pash_caller *caller = *link;
    caller->thread = &pash_thread;
    caller->id = (pid_t)syscall(SYS_gettid);
    pash_callers_unlock();

    const int error = pthread_setspecific(callers.exit_key, caller);
    if (error)
        pash_fatal_errno("watch for a thread's exit", error);
    return own = caller;
}

struct pash_caller *pash_caller(void)
{
    return PASH_LIKELY(own) ? own : enrol();
}

void pash_callers_start(void)
{
    const int error = pthread_key_create(&callers.exit_key, retire);
    if (error)
        pash_fatal_errno("watch for threads' exits", error);
    callers.process = getpid();
    (void)enrol();
}
