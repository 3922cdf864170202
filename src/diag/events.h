/* The one stream of events. Entry points announce them and name no tool; tools listen, and change
 * no entry point. A listener runs on the thread that caused the event, and pash_thread has the name
 * and call site of the routine. */
#ifndef PASH_DIAG_EVENTS_H
#define PASH_DIAG_EVENTS_H

#include "core/ops/context.h"
#include "diag/callers.h"

struct pash_task;

/* Until when an operation's `local` is in use. */
enum pash_until {
    PASH_UNTIL_RETURN,
    PASH_UNTIL_QUIET,   /* of its context */
    PASH_UNTIL_REQUEST, /* that, or the end of the request that has its `completion` */
};

enum pash_object { PASH_BLOCK, PASH_FREED_BLOCK, PASH_TEAM, PASH_CONTEXT };

enum { PASH_MOST_LISTENERS = 8 }; /* no fewer than the tools, with the trace as two */
#define PASH_EVENT(name, ...) void (*name[PASH_MOST_LISTENERS + 1])(__VA_ARGS__)

/* Each event's listeners, ending with NULL. They are set before any thread starts. */
struct pash_listeners {
    /* Once a process, when the predefined teams exist and before any communication. */
    PASH_EVENT(start, void);
    /* The end of each first init; and each last finalize, once every PE has come to it and while
     * all still serve gets. */
    PASH_EVENT(init, void);
    PASH_EVENT(finalize, void);
    /* The process is exiting with this status, and the library has nothing more to do. */
    PASH_EVENT(end, int status);

    /* Around each other routine, but for those that it calls. */
    PASH_EVENT(enter, struct pash_caller *caller);
    PASH_EVENT(leave, struct pash_caller *caller);
    /* A valid put, get or atomic of the user's, before it is posted. */
    PASH_EVENT(operation, const struct pash_ctx *ctx, const struct pash_op *op,
               enum pash_until until);
    /* Any other use of a context, or of the symmetric memory that the parameter `what` names. */
    PASH_EVENT(context, const struct pash_ctx *ctx);
    PASH_EVENT(memory, const char *what, const volatile void *address, size_t bytes);

    /* Completion: a quiet starts, perhaps for PASH_EVERY_PE; the next collective is a request's;
     * the user learns of a request's end. */
    PASH_EVENT(quiet, const struct pash_ctx *ctx, int pe);
    PASH_EVENT(request, const struct pash_completion *completion);
    PASH_EVENT(request_done, const struct pash_completion *completion);

    /* Synchronization: a fence; a wait or test saw these words; a lock was set, or is about to
     * be cleared; a wait is about to sleep, or has ended after that. */
    PASH_EVENT(fence, const struct pash_ctx *ctx);
    PASH_EVENT(seen, const volatile void *word, size_t bytes);
    PASH_EVENT(acquire, const volatile void *lock);
    PASH_EVENT(release, const volatile void *lock);
    PASH_EVENT(long_wait, const struct pash_waiter *waiter, bool waiting);

    /* A collective's pSync, which a listener may replace; the spans of its buffers; its start. */
    PASH_EVENT(psync, const struct pash_pe_set *members, struct pash_address *psync);
    PASH_EVENT(buffers, const void *dest, size_t dest_span, const void *source, size_t source_span);
    PASH_EVENT(collective, struct pash_task *task);

    /* Something was made, or a block is about to be freed. `key` is a handle or a heap offset. */
    PASH_EVENT(allocation, enum pash_object kind, uintptr_t key);
};

extern PASH_HIDDEN struct pash_listeners pash_listeners;

#define PASH_IS_HEARD(event) PASH_UNLIKELY(pash_listeners.event[0])

#define PASH_ANNOUNCE(event, ...)                                                      \
    do {                                                                               \
        for (size_t pash_i = 0; PASH_UNLIKELY(pash_listeners.event[pash_i]); pash_i++) \
            pash_listeners.event[pash_i](__VA_ARGS__);                                 \
    } while (0)

/* A tool adds at most one listener to an event. They are called in the order of adding. */
#define PASH_LISTEN(event, listener)               \
    do {                                           \
        size_t pash_i = 0;                         \
        while (pash_listeners.event[pash_i])       \
            pash_i++;                              \
        pash_listeners.event[pash_i] = (listener); \
    } while (0)

/* Whether some tool must see every call, which then takes the general way. */
static inline bool pash_calls_are_heard(void)
{
    return PASH_UNLIKELY((uintptr_t)pash_listeners.enter[0] | (uintptr_t)pash_listeners.leave[0] |
                         (uintptr_t)pash_listeners.operation[0]);
}

/* These announce what needs more than PASH_ANNOUNCE. */
void pash_announce_start(void);
struct pash_caller *pash_announce_enter(void);
void pash_announce_leave(struct pash_caller *caller);

#endif
