#include "diag/stall/waits.h"

#include "coll/task.h"
#include "coll/team.h"
#include "core/memory/segment.h"
#include "core/progress/wait.h"
#include "diag/events.h"
#include "diag/symbols/variables.h"

#include <stdio.h>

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

static void note_wait(const struct pash_waiter *waiter, bool waiting)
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

static void note_group(struct pash_task *task)
{
    if (pash_caller()->depth > 0)
        pash_caller()->group = task->group;
}

static void forget_group(struct pash_caller *caller)
{
    caller->group = NULL;
}

void pash_waits_listen(bool names_teams)
{
    PASH_LISTEN(long_wait, note_wait);
    if (names_teams) {
        PASH_LISTEN(collective, note_group);
        PASH_LISTEN(leave, forget_group);
    }
}

static void explain(const struct pash_long_wait *wait, char *text, size_t size)
{
    struct pash_address address;
    char word[48] = "";
    char peer[32] = "";

    if (wait->peer != PASH_NO_PEER)
        (void)snprintf(peer, sizeof peer, "PE %d", wait->peer);
    if (wait->word)
        (void)pash_name_address(wait->word, word, sizeof word);

    if (wait->condition[0])
        (void)snprintf(text, size, "for %s %s", word, wait->condition);
    else if (wait->group[0])
        (void)snprintf(text, size, "%s%s%son %s", peer[0] ? "for " : "", peer, peer[0] ? " " : "",
                       wait->group);
    else if (wait->word && pash_resolve(wait->word, 1, &address))
        (void)snprintf(text, size, "for %s%s%s", peer, peer[0] ? " to update " : "", word);
    else if (peer[0])
        (void)snprintf(text, size, "for %s", peer);
}

/* The thread writes these with plain stores, which is all that the inlined paths can afford. Either
 * pointer is valid whenever it is read. */
static __attribute__((no_sanitize("thread"), noinline)) void
glimpse(const volatile struct pash_thread *thread, struct pash_thread *call)
{
    call->routine = thread->routine;
    call->site = thread->site;
}

size_t pash_describe_threads(struct pash_whereabouts threads[PASH_MOST_THREADS_SHOWN])
{
    struct pash_long_wait waits[PASH_MOST_THREADS_SHOWN];
    size_t count = 0;

    for (const struct pash_caller *caller = pash_callers_lock();
         caller && count < PASH_COUNT(waits); caller = caller->next) {
        if (!caller->thread)
            continue;
        waits[count] = caller->wait;
        if (!caller->wait.waiter)
            glimpse(caller->thread, &waits[count].call);
        count++;
    }
    pash_callers_unlock();

    for (size_t i = 0; i < count; i++) {
        struct pash_whereabouts *where = &threads[i];
        const struct pash_long_wait *wait = &waits[i];
        *where = (struct pash_whereabouts){.waits = wait->waiter,
                                           .in_collective = wait->waiter && wait->group[0]};
        (void)snprintf(where->routine, sizeof where->routine, "%s",
                       wait->call.routine ? wait->call.routine : "shmem_init");
        /* The inlined paths leave an earlier call's site. */
        pash_place_of_call(where->waits || pash_calls_are_heard() ? wait->call.site : NULL,
                           &where->place);
        if (where->waits)
            explain(wait, where->detail, sizeof where->detail);
    }
    return count;
}
