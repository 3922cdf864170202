/* A flat meeting with no task, for a group whose members all map each other. With a core each, a
 * task's bookkeeping would take as long as the meeting. It uses the cells as meet.c does, so
 * members need not choose alike. */
#ifndef PASH_COLL_EXPRESS_H
#define PASH_COLL_EXPRESS_H

#include "coll/cells.h"
#include "coll/task.h"
#include "core/progress/wait.h"

PASH_INLINE bool pash_is_express(const struct pash_group *group)
{
    return group->express && !pash_task_guard;
}

/* Whether the whole of a call is one such meeting, which carries `load` and leaves its result in
 * dest. */
PASH_INLINE bool pash_express_load(const struct pash_group *group,
                                   const struct pash_collective *call, struct pash_load *load)
{
    *load = (struct pash_load){NULL, 0, NULL};
    if (!pash_is_express(group))
        return false;
    if (call->kind == PASH_SYNC || call->kind == PASH_BARRIER)
        return !pash_must_quiet(call);
    *load = (struct pash_load){call->source.local, call->count * call->size, call->kernel};
    return call->kind == PASH_REDUCE && load->bytes <= PASH_ALWAYS_INLINE &&
           load->bytes <= group->payload && pash_algorithms.reduce == PASH_AUTO;
}

PASH_INLINE void pash_express_arrive(const struct pash_group *group, const struct pash_load *load)
{
    const int self = group->local_rank;
    for (int index = 0; index < group->local_count - 1; index++) {
        const int other = pash_flat_other(index, self);
        pash_cell_fill(group->local_areas[other],
                       pash_host_cell(group, pash_flat_index(self, other)), load->own, load->bytes);
    }
}

/* Once this member has arrived, another may leave and overwrite its source. So the load moves to
 * `copy` first, which has PASH_ALWAYS_INLINE bytes. */
PASH_INLINE void pash_express_keep(struct pash_load *load, void *copy)
{
    if (load->bytes)
        pash_copy(copy, load->own, load->bytes);
    load->own = copy;
}

/* The index of a cell that is still empty after so many further looks, or -1 if all have arrived.
 */
PASH_INLINE int pash_express_missing(const struct pash_group *group, unsigned spins)
{
    for (int index = 0; index < group->local_count - 1; index++) {
        const struct pash_cell cell = pash_host_cell(group, index);
        for (; !pash_cell_is_filled(group, cell); pash_cpu_relax())
            if (PASH_UNLIKELY(spins-- == 0))
                return index;
    }
    return -1;
}

static inline int pash_express_writer(const struct pash_group *group, int index)
{
    return pash_group_pe(group, pash_group_local(group, pash_flat_other(index, group->local_rank)));
}

void pash_express_wait(const struct pash_group *group);

/* `result` is not load->own. */
PASH_INLINE void pash_express_leave(struct pash_group *group, const struct pash_load *load,
                                    void *result)
{
    if (pash_express_missing(group, pash_free_spins) >= 0)
        pash_express_wait(group);
    pash_flat_conclude(group, load, result);
}

/* Runs a whole alltoall, or returns false if it needs a task. */
bool pash_alltoall_express(struct pash_group *group, const struct pash_collective *call);

#endif
