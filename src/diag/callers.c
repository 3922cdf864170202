#include "diag/callers.h"

#include "coll/team.h"
#include "core/progress/wait.h"
#include "util/error.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

PASH_THREAD_LOCAL struct pash_caller *pash_own_caller;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pash_caller *callers;
static pthread_key_t exit_key;
static pid_t pe_process;
static _Atomic uint64_t activity;

struct pash_caller *pash_callers_lock(void)
{
    (void)pthread_mutex_lock(&lock);
    return callers;
}

void pash_callers_unlock(void)
{
    (void)pthread_mutex_unlock(&lock);
}

void pash_note_activity(void)
{
    atomic_fetch_add_explicit(&activity, 1, memory_order_relaxed);
}

uint64_t pash_activity(void)
{
    return activity;
}

static void retire(void *record)
{
    struct pash_caller *caller = record;
    /* In the child of a fork, the lock's holder may be gone. */
    if (getpid() != pe_process)
        return;
    (void)pash_callers_lock();
    caller->thread = NULL;
    caller->wait.waiter = NULL;
    caller->depth = 0;
    pash_callers_unlock();
    pash_own_caller = NULL;
    pash_note_activity();
}

struct pash_caller *pash_caller_enrol(void)
{
    struct pash_caller **link = &callers;

    (void)pash_callers_lock();
    while (*link && (*link)->thread)
        link = &(*link)->next;
    if (!*link)
        *link = pash_calloc(1, sizeof **link);
    struct pash_caller *caller = *link;
    caller->thread = &pash_thread;
    caller->id = (pid_t)syscall(SYS_gettid);
    pash_callers_unlock();

    const int error = pthread_setspecific(exit_key, caller);
    if (error)
        pash_fatal_errno("watch for a thread's exit", error);
    return pash_own_caller = caller;
}

static void describe_group(const struct pash_group *group, char *text, size_t size)
{
    if (!group) {
        text[0] = '\0';
    } else if (group->restores) {
        (void)snprintf(text, size, "the active set (%d, %d, %d)", group->pes.start,
                       __builtin_ctz((unsigned)group->pes.stride), group->pes.size);
    } else {
        struct pash_team *team = (void *)((const char *)group - offsetof(struct pash_team, group));
        if (pash_team_is_predefined(team))
            (void)snprintf(text, size, "SHMEM_TEAM_%s",
                           team == pash_team_world() ? "WORLD" : "SHARED");
        else
            (void)snprintf(text, size, "team %p of %d PEs", (void *)pash_handle_of(&team->slot),
                           group->pes.size);
    }
}

static void observe(const struct pash_waiter *waiter, bool waiting)
{
    /* A helper thread. */
    if (!pash_thread.routine)
        return;
    struct pash_caller *caller = pash_caller();
    struct pash_long_wait *wait = &caller->wait;

    (void)pash_callers_lock();
    if (waiting && !wait->waiter) {
        *wait = (struct pash_long_wait){.waiter = waiter, .call = pash_thread};
        describe_group(caller->group, wait->group, sizeof wait->group);
        pash_note_activity();
    }
    /* A wait nested in this one only asks after a peer. */
    if (wait->waiter == waiter) {
        wait->waiter = waiting ? waiter : NULL;
        wait->peer = waiter->peer;
        wait->word = waiter->word;
        /* Often enough for a reader, and cheap enough for a long wait. */
        if (waiting && waiter->explain && wait->looks % 16 == 0)
            waiter->explain(waiter->subject, waiter->word, wait->condition, sizeof wait->condition);
        wait->looks++;
    }
    pash_callers_unlock();
}

void pash_callers_start(void)
{
    const int error = pthread_key_create(&exit_key, retire);
    if (error)
        pash_fatal_errno("watch for threads' exits", error);
    pe_process = getpid();
    pash_wait_observe(observe);
}
