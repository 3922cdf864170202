/* collect and fcollect. */
#include "coll/choosers.h"
#include "coll/leaders.h"
#include "coll/meet.h"
#include "coll/share.h"

#include "core/memory/segment.h"
#include "util/error.h"

static size_t block_start(const struct pash_task *task, int rank)
{
    return task->offsets ? task->offsets[rank] : task->bytes * (size_t)rank;
}

static size_t total_bytes(const struct pash_task *task)
{
    return block_start(task, task->group->pes.size);
}

static const struct pash_buffer *dest_of(const struct pash_task *task)
{
    return task->offsets ? &task->dest : &task->call->dest;
}

static void put_own_block(struct pash_task *task, int rank)
{
    pash_task_put(task, rank, dest_of(task), block_start(task, task->group->rank),
                  task->call->source.local, task->bytes);
}

static bool collect_inline(struct pash_task *task)
{
    return pash_merge(task, task->call->dest.local, total_bytes(task), task->call->source.local,
                      block_start(task, task->group->rank), task->bytes);
}

/* The members of a collect have already met, to compare lengths. */
static bool all_have_entered(struct pash_task *task)
{
    return task->offsets || pash_meet(task);
}

static bool collect_direct(struct pash_task *task)
{
    const struct pash_group *group = task->group;
    PASH_BEGIN(&task->inner);
    PASH_AWAIT(all_have_entered(task));
    for (int step = 1; step <= group->pes.size; step++)
        put_own_block(task, (group->rank + step) % group->pes.size);
    PASH_AWAIT(pash_transferred(task));
    PASH_AWAIT(pash_meet(task));
    PASH_END;
}

/* Sends the blocks of `hosts` hosts, from this one on, to their places in a leader's dest, with one
 * put for each run of neighbouring blocks. */
static void send_hosts(struct pash_task *task, int rank, int hosts, uint64_t bit)
{
    const struct pash_group *group = task->group;
    const struct pash_buffer *dest = dest_of(task);
    size_t from = 0;
    size_t to = 0;
    bool needs_fence = false;
    for (int step = 0; step < hosts; step++) {
        const int host = (group->host + step) % group->hosts;
        for (int at = group->host_start[host]; at < group->host_start[host + 1]; at++) {
            const int member = pash_group_rank_at(group, at);
            if (block_start(task, member) != to) {
                pash_send(task, rank, dest, from, dest->local + from, to - from, 0);
                needs_fence = needs_fence || to > from;
                from = block_start(task, member);
            }
            to = block_start(task, member + 1);
        }
    }
    if (needs_fence)
        pash_fence(pash_contexts.of_library);
    pash_send(task, rank, dest, from, dest->local + from, to - from, bit);
}

/* Leaders double what they hold in each round, and receive each byte once, straight in dest. A step
 * function on the `innermost` frame. */
static bool double_in_dest(struct pash_task *task)
{
    const struct pash_group *group = task->group;
    struct pash_frame *frame = &task->innermost;
#define DISTANCE (1 << frame->index)
    PASH_BEGIN(frame);
    for (frame->index = 0; DISTANCE < group->hosts; frame->index++) {
        send_hosts(task, pash_group_leader(group, pash_host_at(group, -DISTANCE)),
                   pash_hosts_from(group, DISTANCE, DISTANCE), pash_data_bit(frame->index));
        PASH_AWAIT(pash_signalled(task, pash_group_leader(group, pash_host_at(group, DISTANCE)),
                                  pash_data_bit(frame->index)));
    }
    PASH_END;
#undef DISTANCE
}

static bool double_by_exchanges(struct pash_task *task)
{
    return pash_share_among_leaders(
        task, &(struct pash_blocks){dest_of(task)->local, task->bytes, task->offsets});
}

/* Members put their blocks in their leader's dest, and read the result from there. */
static bool collect_on_leaders(struct pash_task *task, pash_step *enter, pash_step *spread)
{
    const int leader = pash_group_local(task->group, 0);
    PASH_BEGIN(&task->inner);
    PASH_AWAIT(enter(task));
    put_own_block(task, leader);
    PASH_AWAIT(pash_transferred(task));
    PASH_AWAIT(pash_meet_on_host(task));
    PASH_AWAIT(task->group->rank != leader || spread(task));
    PASH_AWAIT(pash_meet_on_host(task));
    pash_task_get(task, leader, task->call->dest.local, dest_of(task), 0, total_bytes(task));
    PASH_AWAIT(pash_transferred(task));
    PASH_AWAIT(pash_meet_on_host(task));
    PASH_END;
}

static bool collect_doubling(struct pash_task *task)
{
    return collect_on_leaders(task, all_have_entered, double_in_dest);
}

static bool collect_by_leaders(struct pash_task *task)
{
    return collect_on_leaders(task, pash_meet_on_host, double_by_exchanges);
}

static pash_step *choose_for_total(const struct pash_group *group, size_t total)
{
    const enum pash_algorithm forced = pash_algorithms.collect;
    if (pash_travels_inline(group, forced, 1, total))
        return collect_inline;
    if (forced == PASH_DIRECT || group->hosts == 1)
        return collect_direct;
    /* Where the hosts' ranks are interleaved, doubling needs a put for each member's block. */
    const bool may_pack = forced == PASH_LEADERS || (forced != PASH_DOUBLING && group->ranks);
    return may_pack && pash_goes_through_leaders(group, forced, total / (size_t)group->pes.size, 1,
                                                 total)
               ? collect_by_leaders
               : collect_doubling;
}

/* Turns the members' lengths, which start at offsets[1], into offsets, and finds dest. */
static void place_blocks(struct pash_task *task)
{
    size_t *offsets = task->offsets;
    for (int rank = 0; rank < task->group->pes.size; rank++)
        if (__builtin_add_overflow(offsets[rank], offsets[rank + 1], &offsets[rank + 1]))
            pash_fatal("the sum of nelems over the PEs overflows; check nelems");
    task->dest = (struct pash_buffer){.local = task->call->dest.local};
    if (total_bytes(task) &&
        !pash_resolve(task->dest.local, total_bytes(task), &task->dest.address))
        pash_fatal("dest (%p, %zu bytes from all PEs) is not symmetric; use a global or static "
                   "variable or a shmem_malloc block of that size",
                   (void *)task->dest.local, total_bytes(task));
}

static bool collect_uneven(struct pash_task *task)
{
    PASH_BEGIN(&task->outer);
    task->offsets = pash_calloc((size_t)task->group->pes.size + 1, sizeof *task->offsets);
    PASH_AWAIT(pash_share(task, task->offsets + 1, &task->bytes, sizeof task->bytes));
    place_blocks(task);
    if (total_bytes(task))
        PASH_AWAIT(choose_for_total(task->group, total_bytes(task))(task));
    PASH_END;
}

pash_step *pash_choose_collect(const struct pash_group *group, const struct pash_collective *call,
                               size_t bytes)
{
    return call->kind == PASH_COLLECT ? collect_uneven
                                      : choose_for_total(group, bytes * (size_t)group->pes.size);
}
