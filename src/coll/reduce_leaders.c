#include "coll/reduce_leaders.h"

#include "coll/exchange.h"
#include "coll/leaders.h"

#include <string.h>

/* Combines this host's sources in rank order. A step function on the `innermost` frame. */
static bool combine_sources(struct pash_task *task, char *sum, char *spare, size_t bytes)
{
    const struct pash_collective *call = task->call;
    const struct pash_group *group = task->group;
    struct pash_frame *frame = &task->innermost;
#define MEMBER pash_group_local(group, frame->index)
#define VIEW pash_task_view(task, MEMBER, &call->source, 0)
    PASH_BEGIN(frame);
    memcpy(sum, call->source.local, bytes);
    for (frame->index = 1; frame->index < group->local_count; frame->index++) {
        if (!VIEW)
            pash_task_get(task, MEMBER, spare, &call->source, 0, bytes);
        PASH_AWAIT(pash_transferred(task));
        call->kernel(sum, sum, VIEW ? VIEW : spare, bytes);
    }
    PASH_END;
#undef MEMBER
#undef VIEW
}

/* Up a binomial tree of hosts. */
static bool lead_reduce_root(struct pash_task *task)
{
    const struct pash_collective *call = task->call;
    const struct pash_group *group = task->group;
    struct pash_frame *frame = &task->inner;
    char *const sum = pash_workspace(task, 2 * task->bytes);
    char *const landed = sum + task->bytes;
#define NODE ((int)frame->at)
#define BRANCHES pash_branches_at(group, NODE, frame->index)
    PASH_BEGIN(frame);
    frame->at = (size_t)pash_tree_node(task);
    PASH_AWAIT(combine_sources(task, sum, landed, task->bytes));
    for (frame->index = 1; frame->index < group->hosts; frame->index *= 2) {
        pash_exchange_start(task, -frame->index, sum, BRANCHES.to_parent ? task->bytes : 0, landed,
                            BRANCHES.to_child ? task->bytes : 0);
        PASH_AWAIT(pash_exchanged(task));
        if (BRANCHES.to_child)
            call->kernel(sum, sum, landed, task->bytes);
    }
    if (NODE == 0)
        pash_task_put(task, call->root, &call->dest, 0, sum, task->bytes);
    PASH_END;
#undef NODE
#undef BRANCHES
}

bool pash_reduce_root_by_leaders(struct pash_task *task)
{
    return pash_through_leaders(task, lead_reduce_root);
}

/* In each round a leader passes on the farther half of the blocks that it still holds, and adds
 * what it is given to the nearer. */
static bool lead_reduce_scatter(struct pash_task *task)
{
    const struct pash_group *group = task->group;
    struct pash_frame *frame = &task->inner;
    const size_t total = task->bytes * (size_t)group->pes.size;
    char *const rotated = pash_workspace(task, 2 * total);
    char *const landed = rotated + total;
#define HOSTS_PASSED pash_hosts_from(group, frame->index, frame->index)
    PASH_BEGIN(frame);
    PASH_AWAIT(combine_sources(task, landed, rotated, total));
    pash_rotate(task, rotated, landed);
    for (frame->index = pash_power_below(group->hosts - 1); frame->index; frame->index /= 2) {
        frame->at = pash_rotated_bytes(task, frame->index);
        pash_exchange_start(task, frame->index, rotated + frame->at,
                            pash_rotated_bytes(task, frame->index + HOSTS_PASSED) - frame->at,
                            landed, pash_rotated_bytes(task, HOSTS_PASSED));
        PASH_AWAIT(pash_exchanged(task));
        task->call->kernel(rotated, rotated, landed, pash_rotated_bytes(task, HOSTS_PASSED));
    }
    pash_write_dests(task, rotated);
    PASH_END;
#undef HOSTS_PASSED
}

bool pash_reduce_scatter_by_leaders(struct pash_task *task)
{
    return pash_through_leaders(task, lead_reduce_scatter);
}

/* In each round a leader passes on the sum of the hosts that it has heard of, and so hears of twice
 * as many. The sum of the earlier hosts lies just before the members' prefixes, so that an
 * exclusive scan is the same array read from one block sooner. */
static bool lead_scan(struct pash_task *task)
{
    const struct pash_group *group = task->group;
    pash_kernel *const add = task->call->kernel;
    struct pash_frame *frame = &task->inner;
    const size_t bytes = task->bytes;
    const size_t host_bytes = bytes * (size_t)group->local_count;
    char *const landed = pash_workspace(task, 3 * bytes + host_bytes);
    char *const with_own = landed + bytes;
    char *const earlier = with_own + bytes;
    char *const prefixes = earlier + bytes;
    PASH_BEGIN(frame);
    pash_read_sources(task, prefixes);
    PASH_AWAIT(pash_transferred(task));
    for (size_t at = bytes; at < host_bytes; at += bytes)
        add(prefixes + at, prefixes + at - bytes, prefixes + at, bytes);
    memcpy(with_own, prefixes + host_bytes - bytes, bytes);
    memset(earlier, 0, bytes);
    for (frame->index = 1; frame->index < group->hosts; frame->index *= 2) {
        pash_exchange_start(task, frame->index, with_own,
                            group->host + frame->index < group->hosts ? bytes : 0, landed,
                            group->host >= frame->index ? bytes : 0);
        PASH_AWAIT(pash_exchanged(task));
        if (group->host < frame->index)
            continue;
        add(with_own, landed, with_own, bytes);
        if (frame->index == 1)
            memcpy(earlier, landed, bytes); /* adding to zero would lose the sign of -0.0 */
        else
            add(earlier, landed, earlier, bytes);
    }
    for (size_t at = 0; group->host && at < host_bytes; at += bytes)
        add(prefixes + at, earlier, prefixes + at, bytes);
    pash_write_dests(task, task->call->kind == PASH_EXSCAN ? earlier : prefixes);
    PASH_END;
}

bool pash_scan_by_leaders(struct pash_task *task)
{
    return pash_through_leaders(task, lead_scan);
}
