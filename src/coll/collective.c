#include "coll/collective.h"

#include "coll/cells.h"
#include "coll/choosers.h"
#include "coll/meet.h"
#include "coll/share.h"
#include "core/progress/wait.h"

/* Stores to neighbours need only the meeting's own release and acquire. */
PASH_INLINE bool must_quiet(const struct pash_collective *call)
{
    return call->kind == PASH_BARRIER && pash_contexts.of_program->channel;
}

/* Meets once the quiet that pash_collective_start began is over. */
static bool barrier(struct pash_task *task)
{
    PASH_BEGIN(&task->outer);
    PASH_AWAIT(pash_transferred(task));
    PASH_AWAIT(pash_meet(task));
    PASH_END;
}

static bool share(struct pash_task *task)
{
    return pash_share(task, task->call->dest.local, task->call->source.local, task->bytes);
}

static pash_step *choose(const struct pash_group *group, const struct pash_collective *call)
{
    const size_t bytes = call->count * call->size;
    /* Even an empty call meets, as the banks require. */
    if (!bytes && call->kind != PASH_COLLECT)
        return must_quiet(call) ? barrier : pash_meet;
    switch (call->kind) {
    case PASH_SYNC:
        return call->kernel ? pash_choose_reduce(group, call, bytes) : share;
    case PASH_BROADCAST:
        return pash_choose_broadcast(group, call, bytes);
    case PASH_COLLECT:
    case PASH_FCOLLECT:
        return pash_choose_collect(group, call, bytes);
    case PASH_ALLTOALL:
        return pash_choose_alltoall(group, call, bytes);
    case PASH_GATHER:
    case PASH_SCATTER:
        return pash_choose_gather(group, call, bytes);
    default:
        return pash_choose_reduce(group, call, bytes);
    }
}

void pash_collective_start(struct pash_task *task, struct pash_group *group,
                           const struct pash_collective *call)
{
    pash_task_start(task, group, call, choose(group, call));
    if (must_quiet(call))
        pash_quiet_start(pash_contexts.of_program, PASH_EVERY_PE, &task->transfers);
}

/* This and others below are not inlined, so that a barrier does not pay for their frames. */
static __attribute__((noinline)) void run_as_task(struct pash_group *group,
                                                  const struct pash_collective *call)
{
    struct pash_task task;
    pash_collective_start(&task, group, call);
    pash_task_wait(&task);
}

/* The short way: a call that is one flat meeting needs no task, whose bookkeeping would take as
 * long as the meeting. It uses the cells as meet.c does, so members need not choose alike. */
PASH_INLINE bool takes_short_way(const struct pash_group *group, const struct pash_collective *call)
{
    if (!group->has_short_way || pash_task_hook)
        return false;
    if (call->kind <= PASH_BARRIER && !call->count)
        return !must_quiet(call);
    return (call->kind == PASH_REDUCE || call->kind == PASH_SYNC) && call->kernel &&
           call->count * call->size <= pash_min(PASH_ALWAYS_INLINE, group->payload) &&
           pash_algorithms.reduce == PASH_AUTO;
}

static __attribute__((noinline)) void wait_for_cell(const struct pash_group *group, int index)
{
    const struct pash_cell cell = pash_host_cell(group, index);
    const int writer = pash_group_local(group, pash_flat_other(index, group->local_rank));
    struct pash_waiter waiter =
        PASH_WAITER(pash_group_pe(group, writer), group->own_area + cell.offset);
    while (!pash_cell_is_filled(group, cell))
        pash_wait_step(&waiter);
    pash_wait_end(&waiter);
}

PASH_INLINE void meet_without_task(struct pash_group *group, const struct pash_contribution *input,
                                   void *result)
{
    const int self = group->local_rank;
    const int others = group->local_count - 1;
    for (int index = 0; index < others; index++) {
        const int other = pash_flat_other(index, self);
        pash_cell_fill(group->local_areas[other],
                       pash_host_cell(group, pash_flat_index(self, other)), input->own,
                       input->bytes);
    }
    for (int index = 0; index < others; index++) {
        const struct pash_cell cell = pash_host_cell(group, index);
        for (unsigned spins = pash_free_spins; !pash_cell_is_filled(group, cell);) {
            if (PASH_UNLIKELY(spins-- == 0))
                wait_for_cell(group, index);
            else
                pash_cpu_relax();
        }
    }
    pash_flat_conclude(group, input, result);
    group->tasks++;
}

static __attribute__((noinline)) void reduce_without_task(struct pash_group *group,
                                                          const struct pash_collective *call)
{
    /* A member that has left may overwrite this source before the meeting ends here. */
    _Alignas(16) char own[PASH_ALWAYS_INLINE];
    const struct pash_contribution input = {own, call->count * call->size, call->kernel};
    pash_copy(own, call->source.local, input.bytes);
    meet_without_task(group, &input, call->dest.local);
}

void pash_collective_run(struct pash_group *group, const struct pash_collective *call)
{
    if (!takes_short_way(group, call))
        run_as_task(group, call);
    else if (call->count)
        reduce_without_task(group, call);
    else
        meet_without_task(group, PASH_NO_DATA, NULL);
}

void pash_group_share(struct pash_group *group, void *all, const void *own, size_t bytes)
{
    const struct pash_collective call = pash_describe(PASH_SYNC, all, own, bytes, 1);
    pash_collective_run(group, &call);
}
