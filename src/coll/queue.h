/* A team's non-blocking collectives. They run one at a time in the order started, advanced by
 * whoever waits for one and by the service thread. */
#ifndef PASH_COLL_QUEUE_H
#define PASH_COLL_QUEUE_H

#include "coll/call.h"
#include "coll/group.h"

#include <sys/queue.h>

struct pash_queued;

/* All zeros is an empty queue. Only the thread that holds it changes its entries, or touches the
 * group while there are any. */
struct pash_queue {
    struct pash_queued *_Atomic first;
    struct pash_queued *last;
    struct pash_queued *spare; /* finished entries, for reuse */
    _Atomic bool held;
    _Atomic bool attended; /* a thread of the program has been advancing it */
    _Atomic bool listed;   /* for the service thread, until it finds the queue empty */
    _Atomic int peer;      /* whom the first entry last waited for */
    LIST_ENTRY(pash_queue) listing;
};

void pash_queues_start(void);

static inline bool pash_queue_is_empty(const struct pash_queue *queue)
{
    /* Pairs with the release in run_held: the group is as the last task left it. */
    return !atomic_load_explicit(&queue->first, memory_order_acquire);
}

/* Starts a collective, which `completion` counts. False, with nothing started, when out of memory.
 */
bool pash_queue_start(struct pash_queue *queue, struct pash_group *group,
                      const struct pash_collective *call, struct pash_completion *completion);

/* Does what it can without waiting. Returns the PE that it then waits for, or PASH_NO_PEER. */
int pash_queue_advance(struct pash_queue *queue);

/* Waits until it is empty. */
void pash_queue_drain(struct pash_queue *queue);

/* Frees its memory, abandoning any entries. */
void pash_queue_release(struct pash_queue *queue);

#endif
