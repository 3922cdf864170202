#include "coll/queue.h"

#include "coll/express.h"
#include "core/ops/route.h"
#include "core/progress/service.h"
#include "core/progress/wait.h"

#include <sched.h>
#include <stdlib.h>

struct pash_queued {
    struct pash_queued *next;
    struct pash_request *request;
    /* An express meeting, at which this member has arrived, in place of the task. */
    struct pash_group *express;
    struct pash_load load;
    void *result;

    struct pash_collective call;
    struct pash_task task;
};

static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, pash_queue) listed;

static bool try_hold(struct pash_queue *queue)
{
    /* Pairs with the release in let_go. */
    return !atomic_exchange_explicit(&queue->held, true, memory_order_acquire);
}

/* The holder waits for another PE for a few microseconds at most. */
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
    /* Pairs with the release in pash_queue_start, which may not have held the queue. */
    return atomic_load_explicit(&queue->first, memory_order_acquire);
}

static void recycle(struct pash_queue *queue, struct pash_queued *entry)
{
    entry->next = queue->spare;
    queue->spare = entry;
}

static void note_stop(struct pash_queue *queue, const volatile void *cell, uint64_t stamp, int peer)
{
    atomic_store_explicit(&queue->stamp, stamp, memory_order_relaxed);
    atomic_store_explicit(&queue->cell, cell, memory_order_relaxed);
    atomic_store_explicit(&queue->peer, peer, memory_order_relaxed);
}

PASH_INLINE bool step_express(struct pash_queue *queue, struct pash_queued *entry, unsigned spins)
{
    struct pash_group *group = entry->express;
    const int missing = pash_express_missing(group, spins);
    if (missing >= 0) {
        const struct pash_cell cell = pash_host_cell(group, missing);
        note_stop(queue, group->own_area + cell.offset, cell.stamp,
                  pash_express_writer(group, missing));
        return false;
    }
    pash_flat_conclude(group, &entry->load, entry->result);
    group->tasks++;
    return true;
}

static bool step_task(struct pash_queue *queue, struct pash_task *task)
{
    task->stamp = 0;
    if (pash_task_advance(task))
        return true;
    note_stop(queue, task->stamp ? task->word : NULL, task->stamp, task->peer);
    return false;
}

PASH_INLINE void run_held(struct pash_queue *queue, unsigned spins)
{
    for (struct pash_queued *entry = first_of(queue), *next; entry; entry = next) {
        if (entry->express ? !step_express(queue, entry, spins) : !step_task(queue, &entry->task))
            return;
        struct pash_request *request = entry->request;
        next = entry->next;
        recycle(queue, entry);
        /* Pairs with the acquire in pash_queue_is_empty; if it now is, it is no longer ours. */
        atomic_store_explicit(&queue->first, next, memory_order_release);
        /* Pairs with the acquire in pash_completion_done. */
        atomic_store_explicit(&request->completion.pending, 0, memory_order_release);
    }
}

static void run_lone(struct pash_queue *queue)
{
    struct pash_queued *entry = queue->lone;
    if (!step_express(queue, entry, 0))
        return;
    atomic_store_explicit(&entry->request->completion.pending, 0, memory_order_relaxed);
    queue->lone = NULL;
    recycle(queue, entry);
}

/* A cell and a stamp from different steps can mislead one look, but not the next. */
static bool is_stuck(const struct pash_queue *queue)
{
    const volatile uint64_t *cell = atomic_load_explicit(&queue->cell, memory_order_relaxed);
    return cell && __atomic_load_n(cell, __ATOMIC_RELAXED) !=
                       atomic_load_explicit(&queue->stamp, memory_order_relaxed);
}

static void advance(struct pash_queue *queue)
{
    if (is_stuck(queue) || !try_hold(queue))
        return;
    run_held(queue, 0);
    let_go(queue);
}

/* Returns the PE that the queue waits for. */
static int attend(struct pash_queue *queue)
{
    atomic_store_explicit(&queue->attended, true, memory_order_relaxed);
    if (queue->lone)
        run_lone(queue);
    else
        advance(queue);
    return atomic_load_explicit(&queue->peer, memory_order_relaxed);
}

static int advance_request(struct pash_request *request)
{
    /* The team of a finished collective may be gone. */
    return pash_completion_done(&request->completion) ? PASH_NO_PEER : attend(request->work);
}

/* Takes the request's entry out of the queue, if it is an express meeting and the only one. */
PASH_INLINE struct pash_queued *take_if_alone(struct pash_queue *queue,
                                              const struct pash_request *request)
{
    struct pash_queued *entry = first_of(queue);
    if (!entry || entry->request != request || !entry->express || entry->next)
        return NULL;
    atomic_store_explicit(&queue->first, NULL, memory_order_relaxed);
    return entry;
}

bool pash_queue_hasten(struct pash_request *request, bool threaded)
{
    struct pash_queue *queue = request->work;
    struct pash_queued *entry = queue->lone;
    if (!entry && try_hold(queue)) {
        entry = threaded ? NULL : take_if_alone(queue, request);
        if (!entry)
            run_held(queue, pash_free_spins);
        let_go(queue);
    }
    /* The service thread empties the queue before it completes the last request. */
    if (!entry || entry->request != request)
        return false;
    /* Tidying up first overlaps it with the wait. */
    queue->lone = NULL;
    recycle(queue, entry);
    atomic_store_explicit(&request->completion.pending, 0, memory_order_relaxed);
    (void)pash_request_finish(request); /* a meeting has no error to give */
    pash_express_leave(entry->express, &entry->load, entry->result);
    entry->express->tasks++;
    return true;
}

/* Under the listing's lock. Idle teams then cost the service thread nothing. */
static void unlist_if_empty(struct pash_queue *queue)
{
    atomic_store_explicit(&queue->listed, false, memory_order_relaxed);
    /* Pairs with the fence in hand_over: either we see the entry, or it sees the flag. */
    atomic_thread_fence(memory_order_seq_cst);
    if (first_of(queue))
        queue->listed = true;
    else
        LIST_REMOVE(queue, listing);
}

/* The service thread often shares its PE's core, so it keeps away from what the PE attends to. */
static bool serve_all(void)
{
    bool busy = false;
    (void)pthread_mutex_lock(&listing);
    for (struct pash_queue *queue = LIST_FIRST(&listed), *next; queue; queue = next) {
        next = LIST_NEXT(queue, listing);
        if (!first_of(queue)) {
            unlist_if_empty(queue);
        } else if (atomic_exchange_explicit(&queue->attended, false, memory_order_relaxed)) {
            pash_service_nudge();
        } else if (is_stuck(queue) || !try_hold(queue)) {
            busy = true;
        } else {
            /* A step may wait for the network. The hold keeps the queue from being released. */
            (void)pthread_mutex_unlock(&listing);
            run_held(queue, 0);
            (void)pthread_mutex_lock(&listing);
            next = queue->listed ? LIST_NEXT(queue, listing) : NULL;
            busy = busy || first_of(queue) || !queue->listed;
            let_go(queue);
        }
    }
    (void)pthread_mutex_unlock(&listing);
    return busy;
}

void pash_queues_start(void)
{
    pash_service_add(serve_all);
}

/* Has the service thread look at what was just appended. */
static void hand_over(struct pash_queue *queue)
{
    /* Pairs with the fence in unlist_if_empty. */
    atomic_thread_fence(memory_order_seq_cst);
    if (!atomic_load_explicit(&queue->listed, memory_order_relaxed)) {
        (void)pthread_mutex_lock(&listing);
        if (!atomic_exchange(&queue->listed, true))
            LIST_INSERT_HEAD(&listed, queue, listing);
        (void)pthread_mutex_unlock(&listing);
    }
    pash_service_nudge();
}

/* An entry with its request, or NULL. */
PASH_INLINE struct pash_queued *create_entry(struct pash_queue *queue)
{
    if (!queue->spare && !(queue->spare = calloc(1, sizeof *queue->spare)))
        return NULL;
    struct pash_request *request = pash_request_create();
    if (!request)
        return NULL;
    request->advance = advance_request;
    request->work = queue;
    request->departed = 0;

    struct pash_queued *entry = queue->spare;
    queue->spare = entry->next;
    entry->next = NULL;
    entry->request = request;
    return entry;
}

PASH_INLINE void append(struct pash_queue *queue, struct pash_queued *entry, bool is_first)
{
    atomic_store_explicit(&entry->request->completion.pending, 1, memory_order_relaxed);
    atomic_store_explicit(&queue->attended, false, memory_order_relaxed);
    struct pash_queued *before = queue->last;
    queue->last = entry;
    if (is_first) /* Pairs with the acquire in first_of. */
        atomic_store_explicit(&queue->first, entry, memory_order_release);
    else
        before->next = entry;
}

static __attribute__((noinline)) struct pash_request *
start_task(struct pash_queue *queue, struct pash_group *group, const struct pash_collective *call)
{
    if (queue->lone) {
        append(queue, queue->lone, true);
        queue->lone = NULL;
    }
    const bool needs_holding = !pash_queue_is_empty(queue);
    if (needs_holding)
        hold(queue);
    struct pash_queued *entry = create_entry(queue);
    struct pash_request *request = entry ? entry->request : NULL;
    if (entry) {
        const bool is_first = !first_of(queue);
        entry->express = NULL;
        entry->call = *call;
        pash_task_start(&entry->task, group, &entry->call, pash_choose(group, call));
        if (pash_must_quiet(call))
            pash_quiet_start(pash_contexts.of_program, PASH_EVERY_PE, &entry->task.transfers);
        if (is_first && step_task(queue, &entry->task))
            recycle(queue, entry);
        else
            append(queue, entry, is_first);
    }
    if (needs_holding)
        let_go(queue);
    hand_over(queue);
    return request;
}

struct pash_request *pash_queue_start(struct pash_queue *queue, struct pash_group *group,
                                      const struct pash_collective *call, bool threaded)
{
    struct pash_load load;
    /* With spares at hand nothing can fail, so the bookkeeping may follow the stamps. */
    if (!pash_queue_is_empty(queue) || !queue->spare || !pash_spare_requests.first ||
        !pash_express_load(group, call, &load))
        return start_task(queue, group, call);
    pash_express_keep(&load, queue->spare->task.offer);
    pash_express_arrive(group, &load);

    struct pash_queued *entry = create_entry(queue);
    struct pash_request *request = entry->request;
    entry->express = group;
    entry->load = load;
    entry->result = call->dest.local;
    note_stop(queue, NULL, 0, PASH_NO_PEER);
    if (load.bytes || threaded) {
        append(queue, entry, true);
        hand_over(queue);
    } else {
        atomic_store_explicit(&request->completion.pending, 1, memory_order_relaxed);
        queue->lone = entry;
    }
    return request;
}

void pash_queue_drain(struct pash_queue *queue)
{
    struct pash_waiter waiter = PASH_WAITER(PASH_NO_PEER, NULL);
    while (!pash_queue_is_empty(queue)) {
        waiter.peer = attend(queue);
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
    if (atomic_exchange(&queue->listed, false))
        LIST_REMOVE(queue, listing);
    (void)pthread_mutex_unlock(&listing);
    hold(queue);
    free_entries(first_of(queue));
    free_entries(queue->lone);
    free_entries(queue->spare);
}
