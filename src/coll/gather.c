/* gather and scatter. */
#include "coll/choosers.h"
#include "coll/exchange.h"
#include "coll/leaders.h"
#include "coll/meet.h"
#include "coll/share.h"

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

/* Blocks go up a binomial tree of hosts in a gather, and down it in a scatter. */
static void start_tree_exchange(struct pash_task *task, char *rotated, int node, int distance)
{
    const struct pash_branches branches = pash_branches_at(task->group, node, distance);
    const size_t own_bytes = pash_rotated_bytes(task, branches.to_parent);
    const size_t child_at = pash_rotated_bytes(task, distance);
    const size_t child_bytes = pash_rotated_bytes(task, distance + branches.to_child) - child_at;
    if (task->call->kind == PASH_GATHER)
        pash_exchange_start(task, -distance, rotated, own_bytes, rotated + child_at, child_bytes);
    else
        pash_exchange_start(task, distance, rotated + child_at, child_bytes, rotated, own_bytes);
}

#define NODE ((int)frame->at)

static bool lead_gather(struct pash_task *task)
{
    struct pash_frame *frame = &task->inner;
    const size_t total = task->bytes * (size_t)task->group->pes.size;
    char *const rotated = pash_workspace(task, 2 * total);
    PASH_BEGIN(frame);
    frame->at = (size_t)pash_tree_node(task);
    pash_read_sources(task, rotated);
    PASH_AWAIT(pash_transferred(task));
    for (frame->index = 1; frame->index < task->group->hosts; frame->index *= 2) {
        start_tree_exchange(task, rotated, NODE, frame->index);
        PASH_AWAIT(pash_exchanged(task));
    }
    if (NODE == 0) {
        pash_unrotate(task, rotated + total, rotated);
        pash_task_put(task, task->call->root, &task->call->dest, 0, rotated + total, total);
    }
    PASH_END;
}

static bool lead_scatter(struct pash_task *task)
{
    struct pash_frame *frame = &task->inner;
    const size_t total = task->bytes * (size_t)task->group->pes.size;
    char *const rotated = pash_workspace(task, 2 * total);
    PASH_BEGIN(frame);
    frame->at = (size_t)pash_tree_node(task);
    if (NODE == 0) {
        pash_task_get(task, task->call->root, rotated + total, &task->call->source, 0, total);
        PASH_AWAIT(pash_transferred(task));
        pash_rotate(task, rotated, rotated + total);
    }
    for (frame->index = pash_power_below(task->group->hosts - 1); frame->index; frame->index /= 2) {
        start_tree_exchange(task, rotated, NODE, frame->index);
        PASH_AWAIT(pash_exchanged(task));
    }
    pash_write_dests(task, rotated);
    PASH_END;
}

#undef NODE

static bool gather_by_leaders(struct pash_task *task)
{
    return pash_through_leaders(task, task->call->kind == PASH_GATHER ? lead_gather : lead_scatter);
}

pash_step *pash_choose_gather(const struct pash_group *group, const struct pash_collective *call,
                              size_t bytes)
{
    (void)call;
    const enum pash_algorithm forced = pash_algorithms.gather;
    const size_t size = (size_t)group->pes.size;
    if (pash_travels_inline(group, forced, size, bytes))
        return gather_inline;
    return pash_goes_through_leaders(group, forced, bytes, 2 * size, bytes) ? gather_by_leaders
                                                                            : gather_direct;
}
