/* alltoall and alltoalls. */
#include "coll/alltoall_hosts.h"
#include "coll/choosers.h"
#include "coll/leaders.h"
#include "coll/meet.h"
#include "coll/share.h"

#include "core/memory/segment.h"
#include "transports/shm/apply.h"

#include <string.h>

enum {
    /* Larger blocks gain nothing from sharing a message. */
    MOST_PACKED_BYTES = 32 * 1024,
    /* Bruck's algorithm moves each block log(members) / 2 times, to send fewer messages. */
    MOST_BRUCK_BYTES = 256,
    LEAST_BRUCK_HOSTS = 16,
    /* Among leaders it does the same to bundles. */
    MOST_RELAYED_BUNDLE_BYTES = 2048,
    /* With larger blocks, a leader that copied for its whole host would hold it up. */
    MOST_BUNDLED_BYTES = 512,
    MOST_BOARD_BYTES = 16 * 1024 * 1024,
};

static bool is_strided(const struct pash_collective *call)
{
    return call->dest_stride > 1 || call->source_stride > 1;
}

/* In bytes. */
static size_t step_of(const struct pash_collective *call, ptrdiff_t stride)
{
    return stride > 1 ? (size_t)stride * call->size : call->size;
}

static size_t block_start(const struct pash_collective *call, ptrdiff_t stride, int rank)
{
    return step_of(call, stride) * call->count * (size_t)rank;
}

/* The whole matrix of blocks goes to everybody. */
static bool alltoall_inline(struct pash_task *task)
{
    const struct pash_collective *call = task->call;
    const size_t size = (size_t)task->group->pes.size;
    const size_t self = (size_t)task->group->rank;
    const size_t row = task->bytes * size;
    PASH_BEGIN(&task->outer);
    pash_copy_strided(task->value, call->size, call->source.local,
                      step_of(call, call->source_stride), call->size, call->count * size);
    PASH_AWAIT(pash_share(task, NULL, task->value, row));
    for (size_t rank = 0; rank < size; rank++)
        pash_copy_strided(call->dest.local + block_start(call, call->dest_stride, (int)rank),
                          step_of(call, call->dest_stride),
                          task->value + row * rank + task->bytes * self, call->size, call->size,
                          call->count);
    PASH_END;
}

/* Moves the block between this member and another: from its source, or to its dest. */
static void move_strided(struct pash_task *task, enum pash_op_kind kind, int rank)
{
    const struct pash_collective *call = task->call;
    const bool gets = kind == PASH_OP_GET;
    const struct pash_buffer *theirs = gets ? &call->source : &call->dest;
    const struct pash_buffer *ours = gets ? &call->dest : &call->source;
    const ptrdiff_t their_stride = gets ? call->source_stride : call->dest_stride;
    const ptrdiff_t our_stride = gets ? call->dest_stride : call->source_stride;
    const size_t offset = block_start(call, their_stride, task->group->rank);
    struct pash_op op = {.kind = (uint8_t)kind,
                         .flags = PASH_OP_STRIDED,
                         .remote = pash_address_add(theirs->address, offset),
                         .local = ours->local + block_start(call, our_stride, rank),
                         .bytes = call->size,
                         .blocks = call->count,
                         .remote_stride = step_of(call, their_stride),
                         .local_stride = step_of(call, our_stride)};
    char *view = pash_task_view(task, rank, theirs, offset);
    if (view)
        pash_apply(&op, view);
    else
        pash_task_post(task, rank, &op);
}

static void read_block(struct pash_task *task, int rank)
{
    const struct pash_collective *call = task->call;
    if (is_strided(call))
        move_strided(task, PASH_OP_GET, rank);
    else
        pash_task_get(task, rank, call->dest.local + task->bytes * (size_t)rank, &call->source,
                      task->bytes * (size_t)task->group->rank, task->bytes);
}

static void read_from_host(struct pash_task *task)
{
    const struct pash_group *group = task->group;
    for (int local = group->local_rank + 1; local < group->local_count; local++)
        read_block(task, pash_group_local(group, local));
    for (int local = 0; local < group->local_rank; local++)
        read_block(task, pash_group_local(group, local));
}

/* A member copies its own block while its first flags travel. */
static bool all_have_entered(struct pash_task *task)
{
    const bool is_first_try = !task->meeting.resume;
    const bool met = pash_meet(task);
    if (is_first_try)
        read_block(task, task->group->rank);
    return met;
}

static int remote_count(const struct pash_group *group)
{
    return group->pes.size - group->local_count;
}

/* The members of other hosts, starting with the next host so that senders spread out. */
static int remote_rank(const struct pash_group *group, int index)
{
    return pash_group_rank_at(group,
                              (group->host_start[group->host + 1] + index) % group->pes.size);
}

static void send_each_block(struct pash_task *task)
{
    const struct pash_collective *call = task->call;
    const struct pash_group *group = task->group;
    const int remotes = remote_count(group);
    if (remotes && is_strided(call)) {
        for (int index = 0; index < remotes; index++)
            move_strided(task, PASH_OP_PUT, remote_rank(group, index));
        pash_fence(pash_contexts.of_library);
    }
    for (int index = 0; index < remotes; index++) {
        const int rank = remote_rank(group, (index + group->local_rank) % remotes);
        if (is_strided(call))
            pash_signal(task, rank, 1);
        else
            pash_send(task, rank, &call->dest, task->bytes * (size_t)group->rank,
                      call->source.local + task->bytes * (size_t)rank, task->bytes, 1);
    }
}

/* Every sender has entered the collective, so the wait need not name one. */
static bool heard_from(struct pash_task *task, int senders)
{
    return !senders || pash_signals(task, -1) == (uint64_t)senders;
}

static bool alltoall_direct(struct pash_task *task)
{
    PASH_BEGIN(&task->outer);
    PASH_AWAIT(all_have_entered(task));
    send_each_block(task);
    read_from_host(task);
    PASH_AWAIT(pash_transferred(task));
    PASH_AWAIT(heard_from(task, remote_count(task->group)));
    PASH_AWAIT(pash_meet_on_host(task));
    PASH_END;
}

/* Gathers, for every local_count-th remote member, the blocks that this host has for it. */
static void pack(struct pash_task *task)
{
    const struct pash_group *group = task->group;
    char *packed = pash_workspace(task, task->bytes * (size_t)group->pes.size);
    for (int index = group->local_rank; index < remote_count(group); index += group->local_count)
        for (int local = 0; local < group->local_count; local++, packed += task->bytes)
            pash_task_get(task, pash_group_local(group, local), packed, &task->call->source,
                          task->bytes * (size_t)remote_rank(group, index), task->bytes);
}

/* One put for each run of consecutive ranks on this host; usually there is one. */
static void send_packed(struct pash_task *task)
{
    const struct pash_group *group = task->group;
    const int count = group->local_count;
    const bool one_run =
        pash_group_local(group, count - 1) - pash_group_local(group, 0) == count - 1;
    const char *packed = task->workspace;
    for (int index = group->local_rank; index < remote_count(group); index += count) {
        for (int first = 0, end = 1; first < count; end++) {
            const int rank = pash_group_local(group, first);
            if (end < count && pash_group_local(group, end) == rank + end - first)
                continue;
            const size_t bytes = task->bytes * (size_t)(end - first);
            pash_send(task, remote_rank(group, index), &task->call->dest,
                      task->bytes * (size_t)rank, packed, bytes, one_run);
            packed += bytes;
            first = end;
        }
    }
    if (one_run)
        return;
    pash_fence(pash_contexts.of_library);
    for (int index = group->local_rank; index < remote_count(group); index += count)
        pash_signal(task, remote_rank(group, index), 1);
}

/* Each member gets one message from each other host. */
static bool alltoall_packed(struct pash_task *task)
{
    PASH_BEGIN(&task->outer);
    PASH_AWAIT(all_have_entered(task));
    pack(task);
    read_from_host(task);
    PASH_AWAIT(pash_transferred(task));
    /* Before sending, so that a message also says that this host's sources have been read. */
    PASH_AWAIT(pash_meet_on_host(task));
    send_packed(task);
    PASH_AWAIT(pash_transferred(task));
    PASH_AWAIT(heard_from(task, task->group->hosts - 1));
    PASH_END;
}

/* Copies between the blocks whose numbers have a bit set and a packed array; returns its size. */
static size_t copy_blocks_with_bit(const struct pash_task *task, char *blocks, int bit,
                                   char *packed, bool packs)
{
    size_t at = 0;
    for (int block = bit; block < task->group->pes.size; block = (block + 1) | bit) {
        char *unpacked = blocks + task->bytes * (size_t)block;
        memcpy(packs ? packed + at : unpacked, packs ? unpacked : packed + at, task->bytes);
        at += task->bytes;
    }
    return at;
}

/* Block i of the workspace has i ranks to travel, one binary digit of them in each round. dest is
 * where each round's message lands. */
static bool alltoall_bruck(struct pash_task *task)
{
    const struct pash_collective *call = task->call;
    struct pash_frame *frame = &task->outer;
    const int size = task->group->pes.size;
    const int self = task->group->rank;
    const size_t total = task->bytes * (size_t)size;
    const size_t own_at = task->bytes * (size_t)self;
    char *blocks = pash_workspace(task, total + total / 2);
#define DISTANCE (1 << frame->index)
#define TARGET ((self + DISTANCE) % size)
#define ORIGIN ((self + size - DISTANCE) % size)
    PASH_BEGIN(frame);
    memcpy(blocks, call->source.local + own_at, total - own_at);
    memcpy(blocks + (total - own_at), call->source.local, own_at);
    for (frame->index = 0; DISTANCE < size; frame->index++) {
        pash_signal(task, ORIGIN, pash_ready_bit(frame->index));
        frame->at = copy_blocks_with_bit(task, blocks, DISTANCE, blocks + total, true);
        PASH_AWAIT(pash_signalled(task, TARGET, pash_ready_bit(frame->index)));
        pash_send(task, TARGET, &call->dest, 0, blocks + total, frame->at,
                  pash_data_bit(frame->index));
        PASH_AWAIT(pash_signalled(task, ORIGIN, pash_data_bit(frame->index)));
        copy_blocks_with_bit(task, blocks, DISTANCE, call->dest.local, false);
        PASH_AWAIT(pash_transferred(task));
    }
    for (int block = 0; block < size; block++)
        memcpy(call->dest.local + task->bytes * (size_t)((self + size - block) % size),
               blocks + task->bytes * (size_t)block, task->bytes);
    PASH_END;
#undef DISTANCE
#undef TARGET
#undef ORIGIN
}

/* NULL unless the alltoall should go host to host. */
static pash_step *choose_between_hosts(const struct pash_group *group, size_t bytes)
{
    const enum pash_algorithm forced = pash_algorithms.alltoall;
    const size_t local = (size_t)group->most_local;
    /* A leader holds three times a bundle for each host. */
    if (group->hosts == 1 ||
        bytes > PASH_MOST_HELD_BYTES / (3 * local * local * (size_t)group->hosts))
        return NULL;
    if (forced == PASH_LEADERS || forced == PASH_BUNDLES)
        return forced == PASH_LEADERS ? pash_alltoall_by_leaders : pash_alltoall_by_bundles;
    if (forced != PASH_AUTO && forced != PASH_INLINED)
        return NULL;
    if (bytes * local * local <= MOST_RELAYED_BUNDLE_BYTES)
        return pash_alltoall_by_leaders;
    if (bytes > MOST_BUNDLED_BYTES)
        return NULL;
    return bytes * local * (size_t)group->pes.size <= MOST_BOARD_BYTES ? pash_alltoall_by_bundles
                                                                       : pash_alltoall_by_leaders;
}

pash_step *pash_choose_alltoall(const struct pash_group *group, const struct pash_collective *call,
                                size_t bytes)
{
    const enum pash_algorithm forced = pash_algorithms.alltoall;
    const size_t size = (size_t)group->pes.size;
    if (pash_travels_inline(group, forced, size * size, bytes))
        return alltoall_inline;
    pash_step *const between_hosts = choose_between_hosts(group, bytes);
    if (between_hosts)
        return between_hosts;
    if (forced == PASH_DIRECT || is_strided(call))
        return alltoall_direct;
    if (forced == PASH_BRUCK || forced == PASH_PACKED)
        return forced == PASH_BRUCK ? alltoall_bruck : alltoall_packed;
    if (group->hosts >= LEAST_BRUCK_HOSTS && bytes <= MOST_BRUCK_BYTES)
        return alltoall_bruck;
    return group->hosts > 1 && group->most_local > 1 && bytes <= MOST_PACKED_BYTES
               ? alltoall_packed
               : alltoall_direct;
}
