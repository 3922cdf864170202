#include "coll/queue.h"

#include "coll/task.h"
#include "core/rma.h"
#include "core/service.h"
#include "core/wait.h"

#include <sched.h>
#include <stdlib.h>

struct pash_queued {
    struct pash_queued *next;
    struct pash_request *request;
    struct pash_collective call;
    struct pash_task task;
};

/* Queues stay listed while they are in use, so that starting a collective takes no common lock. */
static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;
static struct pash_queue *listed;

static bool try_hold(struct pash_queue *queue)
{
    /* Pairs with the release in let_go. */
    return !atomic_exchange_explicit(&queue->held, true, memory_order_acquire);
}

/* The holder never waits for another PE. */
static void hold(struct pash_queue *queue)
{
    while (!try_hold(queue))
        (void)sched_yield();
}

static void let_go(struct pash_queue *queue)
{
    atomic_store_explicit(&queue->held, false, memory_order_release);
}

static struct pash_queued *first_of(const struct pash_queue *queue)
{
    return atomic_load_explicit(&queue->first, memory_order_relaxed);
}

static void recycle(struct pash_queue *queue, struct pash_queued *entry)
{
    entry->next = queue->spare;
    queue->spare = entry;
}

/* Runs the held queue as far as it goes, and returns the PE that it waits for. */
static int run_held(struct pash_queue *queue)
{
    for (struct pash_queued *entry; (entry = first_of(queue));) {
        if (!pash_task_advance(&entry->task))
            return entry->task.peer;
        struct pash_request *request = entry->request;
        /* Pairs with the acquire in pash_queue_is_empty. */
        atomic_store_explicit(&queue->first, entry->next, memory_order_release);
        recycle(queue, entry);
        pash_completion_lower(&request->completion);
    }
    return PASH_NO_PEER;
}

static int advance(struct pash_queue *queue)
{
    if (!try_hold(queue))
        return PASH_NO_PEER;
    const int peer = run_held(queue);
    let_go(queue);
    return peer;
}

static int advance_request(struct pash_request *request)
{
    /* The team of a finished collective may be gone. */
    return pash_completion_done(&request->completion) ? PASH_NO_PEER : advance(request->work);
}

/* Returns whether the queue still has work; one that has none is no longer `listed`. */
static bool serve(struct pash_queue *queue)
{
    if (!try_hold(queue))
        return true;
    const bool had_work = first_of(queue);
    (void)run_held(queue);
    if (!had_work)
        atomic_store_explicit(&queue->listed, false, memory_order_relaxed);
    let_go(queue);
    return had_work;
}

static bool serve_all(void)
{
    (void)pthread_mutex_lock(&listing);
    for (struct pash_queue **link = &listed; *link;) {
        if (serve(*link))
            link = &(*link)->next_listed;
        else
            *link = (*link)->next_listed;
    }
    const bool busy = listed;
    (void)pthread_mutex_unlock(&listing);
    return busy;
}

void pash_queues_start(void)
{
    pash_service_add(serve_all);
}

static void enlist(struct pash_queue *queue)
{
    (void)pthread_mutex_lock(&listing);
    if (!atomic_exchange_explicit(&queue->listed, true, memory_order_relaxed)) {
        queue->next_listed = listed;
        listed = queue;
    }
    (void)pthread_mutex_unlock(&listing);
    pash_service_nudge();
}

struct pash_request *pash_queue_start(struct pash_queue *queue, struct pash_group *group,
                                      const struct pash_collective *call)
{
    hold(queue);
    struct pash_queued *entry = queue->spare ? queue->spare : malloc(sizeof *entry);
    if (entry && entry == queue->spare)
        queue->spare = entry->next;
    struct pash_request *request = entry ? pash_request_create() : NULL;
    if (!request) {
        if (entry)
            recycle(queue, entry);
        let_go(queue);
        return NULL;
    }
    request->advance = advance_request;
    request->work = queue;
    atomic_store_explicit(&request->completion.pending, 1, memory_order_relaxed);

    entry->next = NULL;
    entry->request = request;
    entry->call = *call;
    pash_task_start(&entry->task, group, &entry->call, pash_choose(group, call));
    if (pash_must_quiet(call))
        pash_quiet_start(pash_default_ctx, PASH_EVERY_PE, &entry->task.transfers);
    if (first_of(queue))
        queue->last->next = entry;
    else
        atomic_store_explicit(&queue->first, entry, memory_order_relaxed);
    queue->last = entry;

    (void)run_held(queue);
    const bool needs_listing =
        first_of(queue) && !atomic_load_explicit(&queue->listed, memory_order_relaxed);
    let_go(queue);
    if (needs_listing)
        enlist(queue);
    return request;
}

void pash_queue_drain(struct pash_queue *queue)
{
    struct pash_waiter waiter = PASH_WAITER(PASH_NO_PEER, NULL);
    while (!pash_queue_is_empty(queue)) {
        waiter.peer = advance(queue);
        if (!pash_queue_is_empty(queue))
            pash_wait_step(&waiter);
    }
    pash_wait_end(&waiter);
}

static void free_entries(struct pash_queued *entry)
{
    while (entry) {
        struct pash_queued *next = entry->next;
        free(entry);
        entry = next;
    }
}

void pash_queue_release(struct pash_queue *queue)
{
    (void)pthread_mutex_lock(&listing);
    for (struct pash_queue **link = &listed; *link; link = &(*link)->next_listed) {
        if (*link == queue) {
            *link = queue->next_listed;
            break;
        }
    }
    (void)pthread_mutex_unlock(&listing);
    hold(queue);
    free_entries(first_of(queue));
    free_entries(queue->spare);
}
