#include "coll/share.h"

#include "coll/exchange.h"
#include "coll/leaders.h"
#include "coll/meet.h"
#include "core/memory/library_memory.h"
#include "util/error.h"

#include <stdlib.h>
#include <string.h>

static size_t block_start(const struct pash_blocks *blocks, int rank)
{
    return blocks->offsets ? blocks->offsets[rank] : blocks->bytes * (size_t)rank;
}

static size_t block_bytes(const struct pash_blocks *blocks, int rank)
{
    return block_start(blocks, rank + 1) - block_start(blocks, rank);
}

/* Of the first `hosts` hosts in rotated order. */
static size_t bytes_of_hosts(const struct pash_group *group, const struct pash_blocks *blocks,
                             int hosts)
{
    size_t bytes = 0;
    for (int index = pash_rotated_members(group, hosts) - 1; index >= 0; index--)
        bytes += block_bytes(blocks, pash_rotated_rank(group, index));
    return bytes;
}

static void copy_rotated(const struct pash_task *task, const struct pash_blocks *blocks,
                         int members, bool packs)
{
    char *packed = task->rotated;
    for (int index = 0; index < members; index++) {
        const int rank = pash_rotated_rank(task->group, index);
        char *block = blocks->start + block_start(blocks, rank);
        memcpy(packs ? packed : block, packs ? block : packed, block_bytes(blocks, rank));
        packed += block_bytes(blocks, rank);
    }
}

static void start_doubling(struct pash_task *task, const struct pash_blocks *blocks, int distance)
{
    const struct pash_group *group = task->group;
    const int hosts = pash_hosts_from(group, distance, distance);
    const size_t held = bytes_of_hosts(group, blocks, distance);
    pash_exchange_start(task, -distance, task->rotated, bytes_of_hosts(group, blocks, hosts),
                        task->rotated + held,
                        bytes_of_hosts(group, blocks, distance + hosts) - held);
}

bool pash_share_among_leaders(struct pash_task *task, const struct pash_blocks *blocks)
{
    const struct pash_group *group = task->group;
    struct pash_frame *frame = &task->innermost;
    if (group->hosts == 1)
        return true;
    PASH_BEGIN(frame);
    task->rotated = pash_calloc(block_start(blocks, group->pes.size), 1);
    copy_rotated(task, blocks, group->local_count, true);
    for (frame->index = 1; frame->index < group->hosts; frame->index *= 2) {
        start_doubling(task, blocks, frame->index);
        PASH_AWAIT(pash_exchanged(task));
    }
    copy_rotated(task, blocks, group->pes.size, false);
    free(task->rotated);
    PASH_END;
}

/* A host's members put their blocks on a board in their leader's library memory, and read all from
 * there. A host whose leader has no room for one uses its cells, in as many meetings as it takes.
 */
static bool share_through_leaders(struct pash_task *task, char *all, const void *own, size_t bytes)
{
    const struct pash_group *group = task->group;
    struct pash_frame *frame = &task->inner;
    const int leader = pash_group_local(group, 0);
    const bool leads = group->rank == leader;
    const size_t total = bytes * (size_t)group->pes.size;
    const size_t own_at = bytes * (size_t)group->rank;
    struct pash_address address;
    struct pash_buffer board = pash_library_buffer(frame->resume ? frame->at : 0);

    PASH_BEGIN(frame);
    frame->at = leads && pash_library_alloc(total, &address) ? address.offset : 0;
    PASH_AWAIT(pash_merge_on_host(task, NULL, sizeof frame->at, &frame->at, 0, sizeof frame->at));
    memcpy(&frame->at, task->value, sizeof frame->at);
    if (frame->at) {
        board = pash_library_buffer(frame->at);
        pash_task_put(task, leader, &board, own_at, own, bytes);
        PASH_AWAIT(pash_transferred(task));
        PASH_AWAIT(pash_meet_on_host(task));
        PASH_AWAIT(!leads ||
                   pash_share_among_leaders(task, &(struct pash_blocks){board.local, bytes, NULL}));
        PASH_AWAIT(pash_meet_on_host(task));
        pash_task_get(task, leader, all, &board, 0, total);
        PASH_AWAIT(pash_transferred(task));
        PASH_AWAIT(pash_meet_on_host(task));
        if (leads)
            pash_library_free(board.address);
    } else {
        PASH_AWAIT(pash_merge_on_host(task, all, total, own, own_at, bytes));
        PASH_AWAIT(!leads ||
                   pash_share_among_leaders(task, &(struct pash_blocks){all, bytes, NULL}));
        PASH_AWAIT(pash_merge_on_host(task, all, total, all, 0, leads ? total : 0));
    }
    PASH_END;
}

bool pash_share(struct pash_task *task, void *all, const void *own, size_t bytes)
{
    const struct pash_group *group = task->group;
    const size_t total = bytes * (size_t)group->pes.size;
    if (total > group->payload)
        return share_through_leaders(task, all, own, bytes);
    return pash_merge(task, all, total, own, bytes * (size_t)group->rank, bytes);
}
