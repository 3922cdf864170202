/* gather and scatter. */
#include "coll/choosers.h"
#include "coll/meet.h"

#include <string.h>

static bool gather_inline(struct pash_task *task)
{
    const struct pash_collective *call = task->call;
    const bool is_root = task->group->rank == call->root;
    const size_t total = task->bytes * (size_t)task->group->pes.size;
    if (call->kind == PASH_GATHER)
        return pash_share(task, is_root ? call->dest.local : NULL, call->source.local, task->bytes);
    if (!pash_merge(task, NULL, total, call->source.local, 0, is_root ? total : 0))
        return false;
    memcpy(call->dest.local, task->value + task->bytes * (size_t)task->group->rank, task->bytes);
    return true;
}

/* Each member moves its own block. */
static bool gather_direct(struct pash_task *task)
{
    const struct pash_collective *call = task->call;
    const size_t own_at = task->bytes * (size_t)task->group->rank;
    PASH_BEGIN(&task->outer);
    PASH_AWAIT(pash_meet(task));
    if (call->kind == PASH_GATHER)
        pash_task_put(task, call->root, &call->dest, own_at, call->source.local, task->bytes);
    else
        pash_task_get(task, call->root, call->dest.local, &call->source, own_at, task->bytes);
    PASH_AWAIT(pash_transferred(task));
    PASH_AWAIT(pash_meet(task));
    PASH_END;
}

pash_step *pash_choose_gather(const struct pash_group *group, const struct pash_collective *call,
                              size_t bytes)
{
    (void)call;
    return pash_travels_inline(group, pash_algorithms.gather, (size_t)group->pes.size, bytes)
               ? gather_inline
               : gather_direct;
}
