#include "coll/task.h"

#include "core/job/job.h"
#include "core/memory/control.h"
#include "core/memory/segment.h"
#include "core/ops/route.h"
#include "core/progress/polling.h"
#include "core/progress/wait.h"
#include "util/error.h"
#include "util/settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void (*pash_task_hook)(struct pash_task *task);

/* For SHMEM_STATS; any thread adds to them. */
static struct {
    _Atomic uint64_t calls;
    _Atomic uint64_t messages[PASH_TRAFFIC_KINDS];
    _Atomic uint64_t bytes;
} totals;

void pash_count_message(enum pash_traffic traffic, int pe, size_t bytes)
{
    if (!pash_settings.stats || pash_counts_as_neighbour(pe))
        return;
    atomic_fetch_add_explicit(&totals.messages[traffic], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&totals.bytes, bytes, memory_order_relaxed);
}

void pash_traffic_report(void)
{
    pash_note("collectives: %" PRIu64 " calls; to other hosts %" PRIu64 " sync messages, %" PRIu64
              " data messages, %" PRIu64 " bytes",
              totals.calls, totals.messages[PASH_TRAFFIC_SYNC], totals.messages[PASH_TRAFFIC_DATA],
              totals.bytes);
}

void pash_task_start(struct pash_task *task, struct pash_group *group,
                     const struct pash_collective *call, pash_step *step)
{
    task->group = group;
    task->call = call;
    task->step = step;
    task->bytes = call->count * call->size;
    task->outer.resume = task->inner.resume = task->innermost.resume = task->meeting.resume = 0;
    atomic_init(&task->transfers.pending, 0);
    atomic_init(&task->transfers.error, 0);
    task->workspace = NULL;
    task->offsets = NULL;
    task->signalled = false;
    task->exchanges = 0;
    task->peer = PASH_NO_PEER;
    task->word = NULL;
    task->events = 0;
    if (PASH_UNLIKELY(pash_task_hook))
        pash_task_hook(task);
}

static size_t signal_offset(const struct pash_group *group)
{
    return group->tasks % 2 * sizeof(uint64_t);
}

static uint64_t *own_signal_word(const struct pash_group *group)
{
    return (void *)(group->own_area + signal_offset(group));
}

bool pash_task_advance(struct pash_task *task)
{
    if (!task->step(task))
        return false;
    if (task->signalled)
        __atomic_store_n(own_signal_word(task->group), 0, __ATOMIC_RELAXED);
    task->group->tasks++;
    if (task->workspace || task->offsets) {
        free(task->workspace);
        free(task->offsets);
    }
    if (PASH_UNLIKELY(pash_settings.stats))
        atomic_fetch_add_explicit(&totals.calls, 1, memory_order_relaxed);
    return true;
}

/* On a crowded host, a member that yields to neighbours who are only waiting for it hears from
 * another host a whole round of turns late. */
static bool should_keep_core(const struct pash_task *task)
{
    return pash_job.crowded && task->group->local_count > 1 && task->peer != PASH_NO_PEER &&
           !pash_is_neighbour(task->peer);
}

void pash_task_wait(struct pash_task *task)
{
    enum { POLLS_BEFORE_YIELDING = 20 }; /* about one round trip over TCP */
    struct pash_waiter waiter = PASH_WAITER(PASH_NO_PEER, NULL);
    for (unsigned events = 0, polls = 0; !pash_task_advance(task); events = task->events) {
        if (task->events != events) {
            pash_wait_end(&waiter);
            polls = 0;
        }
        if (polls < POLLS_BEFORE_YIELDING && should_keep_core(task)) {
            polls++;
            (void)pash_progress();
            continue;
        }
        waiter.peer = task->peer;
        waiter.word = task->word;
        pash_wait_step(&waiter);
    }
    pash_wait_end(&waiter);
}

char *pash_workspace(struct pash_task *task, size_t bytes)
{
    if (!task->workspace && !(task->workspace = malloc(pash_max(bytes, 1))))
        pash_fatal("no private memory is left for %zu bytes of work space; free some", bytes);
    return task->workspace;
}

struct pash_buffer pash_library_buffer(uint64_t offset)
{
    return (struct pash_buffer){(char *)pash_own_control() + offset,
                                {PASH_SEGMENT_CONTROL, offset}};
}

char *pash_task_view(const struct pash_task *task, int rank, const struct pash_buffer *buffer,
                     size_t offset)
{
    if (rank == task->group->rank || buffer->address.segment == PASH_SEGMENT_CONSTANT)
        return buffer->local + offset;
    char *view = pash_mapped_copy(buffer->address, pash_group_pe(task->group, rank));
    return view ? view + offset : NULL;
}

void pash_task_post(struct pash_task *task, int rank, struct pash_op *op)
{
    op->pe = pash_group_pe(task->group, rank);
    if (!op->completion)
        op->completion = &task->transfers;
    pash_count_message(PASH_TRAFFIC_DATA, op->pe,
                       op->flags & PASH_OP_STRIDED ? op->bytes * op->blocks : op->bytes);
    pash_post(pash_contexts.of_library, op);
}

static void transfer(struct pash_task *task, enum pash_op_kind kind, uint8_t flags, int rank,
                     const struct pash_buffer *buffer, size_t offset, void *local, size_t bytes)
{
    if (!bytes)
        return;
    char *view = pash_task_view(task, rank, buffer, offset);
    if (!view) {
        struct pash_op op = {.kind = (uint8_t)kind,
                             .flags = flags,
                             .remote = pash_address_add(buffer->address, offset),
                             .local = local,
                             .bytes = bytes};
        pash_task_post(task, rank, &op);
    } else if (view != local) {
        memmove(kind == PASH_OP_GET ? local : view, kind == PASH_OP_GET ? view : local, bytes);
    }
}

void pash_task_get(struct pash_task *task, int rank, void *dest, const struct pash_buffer *source,
                   size_t offset, size_t bytes)
{
    transfer(task, PASH_OP_GET, 0, rank, source, offset, dest, bytes);
}

void pash_task_put(struct pash_task *task, int rank, const struct pash_buffer *dest, size_t offset,
                   const void *source, size_t bytes)
{
    transfer(task, PASH_OP_PUT, PASH_OP_ACKED, rank, dest, offset, (void *)source, bytes);
}

bool pash_transferred(struct pash_task *task)
{
    if (pash_completion_done(&task->transfers))
        return true;
    task->peer = PASH_NO_PEER;
    task->word = NULL;
    return false;
}

void pash_signal(struct pash_task *task, int rank, uint64_t amount)
{
    const struct pash_group *group = task->group;
    const int pe = pash_group_pe(group, rank);
    pash_count_message(PASH_TRAFFIC_SYNC, pe, 0);
    pash_notify(pash_contexts.of_library, pe, pash_group_area(group, rank, signal_offset(group)),
                PASH_AMO_ADD, amount);
    task->events++;
}

void pash_send(struct pash_task *task, int rank, const struct pash_buffer *dest, size_t offset,
               const void *source, size_t bytes, uint64_t amount)
{
    const struct pash_group *group = task->group;
    if (!amount) {
        transfer(task, PASH_OP_PUT, 0, rank, dest, offset, (void *)source, bytes);
    } else if (!bytes) {
        pash_signal(task, rank, amount);
    } else {
        const int pe = pash_group_pe(group, rank);
        pash_count_message(PASH_TRAFFIC_DATA, pe, bytes);
        pash_put_notify(pash_contexts.of_library, pe, pash_address_add(dest->address, offset),
                        source, bytes, pash_group_area(group, rank, signal_offset(group)),
                        PASH_AMO_ADD, amount, &task->transfers);
        task->events++;
    }
}

uint64_t pash_signals(struct pash_task *task, int rank)
{
    task->signalled = true;
    task->peer = rank < 0 ? PASH_NO_PEER : pash_group_pe(task->group, rank);
    task->word = own_signal_word(task->group);
    /* Pairs with the release of the atomic that signals, which follows the data. */
    return __atomic_load_n(own_signal_word(task->group), __ATOMIC_ACQUIRE);
}

bool pash_signalled(struct pash_task *task, int rank, uint64_t bit)
{
    if (!(pash_signals(task, rank) & bit))
        return false;
    task->events++;
    return true;
}

bool pash_signal_take(struct pash_task *task, int rank, uint64_t bit)
{
    if (!pash_signalled(task, rank, bit))
        return false;
    __atomic_fetch_and(own_signal_word(task->group), ~bit, __ATOMIC_RELAXED);
    return true;
}
