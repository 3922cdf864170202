/* A team's non-blocking collectives. They run one at a time in the order started, advanced by
 * whoever tests a request and by the service thread. */
#ifndef PASH_COLL_QUEUE_H
#define PASH_COLL_QUEUE_H

#include "coll/collective.h"
#include "ext/request.h"

#include <sys/queue.h>

struct pash_queued;

/* All zeros is an empty queue. */
struct pash_queue {
    /* While it has entries, only the thread that holds it touches them and the group. */
    struct pash_queued *_Atomic first;
    struct pash_queued *last;
    struct pash_queued *spare;
    /* A sync that is alone in the queue, and at which this member has arrived. Nobody needs it to
     * advance, so a program with one thread keeps it from the service thread, and takes no hold. */
    struct pash_queued *lone;
    _Atomic bool held;
    _Atomic bool attended; /* a thread of the program has been advancing it */
    _Atomic bool listed;   /* for the service thread, until it finds the queue empty */
    LIST_ENTRY(pash_queue) listing;

    /* What the first entry last stopped at, to be polled without holding the queue. */
    const volatile uint64_t *_Atomic cell; /* NULL if it is not waiting for one */
    _Atomic uint64_t stamp;
    _Atomic int peer;
};

void pash_queues_start(void);

static inline bool pash_queue_is_empty(const struct pash_queue *queue)
{
    /* Pairs with the release that removes an entry: the group is as that task left it. */
    return !atomic_load_explicit(&queue->first, memory_order_acquire) && !queue->lone;
}

/* Starts a collective, and returns its request; or NULL, with nothing started, when out of memory.
 * `threaded` is whether several of the program's threads may use the queue at once. */
struct pash_request *pash_queue_start(struct pash_queue *queue, struct pash_group *group,
                                      const struct pash_collective *call, bool threaded);

/* For a request of a queue's that is pending and about to be awaited: advances the queue, spinning
 * a little where that may finish it. True if it has awaited the request and freed it. */
bool pash_queue_hasten(struct pash_request *request, bool threaded);

/* Waits until it is empty. */
void pash_queue_drain(struct pash_queue *queue);

/* Frees its memory, abandoning any entries. */
void pash_queue_release(struct pash_queue *queue);

#endif
