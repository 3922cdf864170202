/* Reductions of every kind, and scans. */
#include "coll/choosers.h"
#include "coll/fold.h"
#include "coll/landing.h"
#include "coll/leaders.h"
#include "coll/meet.h"
#include "coll/reduce_hosts.h"
#include "coll/reduce_leaders.h"
#include "coll/share.h"

#include "transports/shm/apply.h"

#include <string.h>

enum {
    /* A ring takes two steps a host, which pays once each step has this much to carry. */
    LEAST_RING_CHUNK_BYTES = 64 * 1024,
    /* Between two hosts it saves no traffic, only the private copy that doubling makes. */
    LEAST_PAIR_RING_CHUNK_BYTES = 2 * 1024 * 1024,
};

static size_t source_bytes(const struct pash_task *task)
{
    return task->call->kind == PASH_REDUCE_SCATTER ? task->bytes * (size_t)task->group->pes.size
                                                   : task->bytes;
}

/* Copies out what this member is owed of the piece at `at`. */
static void keep_result(struct pash_task *task, size_t at, size_t bytes)
{
    const struct pash_collective *call = task->call;
    if (call->kind == PASH_REDUCE_ROOT && task->group->rank != call->root)
        return;
    const size_t base =
        call->kind == PASH_REDUCE_SCATTER ? task->bytes * (size_t)task->group->rank : 0;
    const size_t from = pash_max(at, base);
    const size_t to = pash_min(at + bytes, base + task->bytes);
    if (from < to)
        pash_copy(call->dest.local + (from - base), task->value + (from - at), to - from);
}

static bool reduce_inline(struct pash_task *task)
{
    const struct pash_collective *call = task->call;
    struct pash_frame *frame = &task->outer;
    const size_t total = source_bytes(task);
    const size_t piece = total <= task->group->payload
                             ? total
                             : task->group->payload - task->group->payload % call->size;
#define PIECE pash_min(piece, total - frame->at)
    PASH_BEGIN(frame);
    for (frame->at = 0; frame->at < total; frame->at += piece) {
        /* A member that has left may overwrite this source before the meeting ends here. */
        pash_copy(task->offer, call->source.local + frame->at, PIECE);
        PASH_AWAIT(pash_meet_combining(task, task->offer, PIECE, call->kernel));
        keep_result(task, frame->at, PIECE);
    }
    PASH_END;
#undef PIECE
}

/* Everybody gets every source, and adds up those before it. */
static bool scan_inline(struct pash_task *task)
{
    const struct pash_collective *call = task->call;
    const size_t terms = (size_t)task->group->rank + (call->kind == PASH_INSCAN);
    PASH_BEGIN(&task->outer);
    PASH_AWAIT(pash_share(task, NULL, call->source.local, task->bytes));
    if (!terms)
        memset(task->value, 0, task->bytes);
    for (size_t term = 1; term < terms; term++)
        call->kernel(task->value, task->value, task->value + task->bytes * term, task->bytes);
    memcpy(call->dest.local, task->value, task->bytes);
    PASH_END;
}

/* In each round a member passes on the sum of the ranks that it has heard of, and so hears of twice
 * as many. dest is where each round's message lands. */
static bool scan_doubling(struct pash_task *task)
{
    const struct pash_collective *call = task->call;
    struct pash_frame *frame = &task->outer;
    const int size = task->group->pes.size;
    const int self = task->group->rank;
    char *const with_own = pash_workspace(task, 2 * task->bytes);
    char *const without_own = with_own + task->bytes;
    char *const landed = call->dest.local;
#define DISTANCE (1 << frame->index)
    PASH_BEGIN(frame);
    memcpy(with_own, call->source.local, task->bytes);
    memset(without_own, 0, task->bytes);
    for (frame->index = 0; DISTANCE < size; frame->index++) {
        if (self >= DISTANCE)
            pash_signal(task, self - DISTANCE, pash_ready_bit(frame->index));
        if (self + DISTANCE < size) {
            PASH_AWAIT(pash_signalled(task, self + DISTANCE, pash_ready_bit(frame->index)));
            pash_send(task, self + DISTANCE, &call->dest, 0, with_own, task->bytes,
                      pash_data_bit(frame->index));
            PASH_AWAIT(pash_transferred(task));
        }
        if (self >= DISTANCE) {
            PASH_AWAIT(pash_signalled(task, self - DISTANCE, pash_data_bit(frame->index)));
            if (call->kind == PASH_EXSCAN)
                call->kernel(without_own, landed, without_own, task->bytes);
            call->kernel(with_own, landed, with_own, task->bytes);
        }
    }
    memcpy(landed, call->kind == PASH_EXSCAN ? without_own : with_own, task->bytes);
    PASH_END;
#undef DISTANCE
}

static bool reduce_direct(struct pash_task *task)
{
    const struct pash_collective *call = task->call;
    PASH_BEGIN(&task->outer);
    PASH_AWAIT(pash_meet(task));
    PASH_AWAIT(pash_fold(task, PASH_FOLD_GROUP));
    PASH_AWAIT(pash_meet(task));
    if (call->kind == PASH_REDUCE_SCATTER && call->dest.local == call->source.local)
        memmove(call->dest.local, call->dest.local + task->bytes * (size_t)task->group->rank,
                task->bytes);
    PASH_END;
}

static bool uses_ring(const struct pash_task *task)
{
    const size_t hosts = (size_t)task->group->hosts;
    if (pash_algorithms.reduce == PASH_RING || pash_algorithms.reduce == PASH_DOUBLING)
        return pash_algorithms.reduce == PASH_RING;
    return task->bytes / hosts >=
           (hosts == 2 ? LEAST_PAIR_RING_CHUNK_BYTES : LEAST_RING_CHUNK_BYTES);
}

static bool reduce_in_two_levels(struct pash_task *task)
{
    const struct pash_collective *call = task->call;
    const struct pash_group *group = task->group;
    const int stripes = pash_stripe_count(task);
    PASH_BEGIN(&task->outer);
    PASH_AWAIT(task->bytes > PASH_LANDING_BYTES || pash_landing_take(task));
    PASH_AWAIT(pash_meet_on_host(task));
    if (stripes == 1) {
        PASH_AWAIT(pash_fold(task, PASH_FOLD_HOST));
        PASH_AWAIT(pash_meet_on_host(task));
    } else if (group->local_rank < stripes) {
        PASH_AWAIT(pash_fold(task, PASH_FOLD_STRIPE));
    }
    if (group->local_rank < stripes)
        PASH_AWAIT(uses_ring(task) ? pash_reduce_by_ring(task) : pash_reduce_by_doubling(task));
    PASH_AWAIT(pash_meet_on_host(task));
    for (int owner = 0; owner < stripes; owner++) {
        const struct pash_span stripe = pash_stripe_of(task, owner);
        pash_task_get(task, pash_group_local(group, owner), call->dest.local + stripe.at,
                      &call->dest, stripe.at, stripe.bytes);
    }
    PASH_AWAIT(pash_transferred(task));
    PASH_AWAIT(pash_meet_on_host(task));
    PASH_END;
}

static pash_step *choose_scan(const struct pash_group *group, size_t bytes)
{
    const enum pash_algorithm forced = pash_algorithms.reduce;
    if (pash_travels_inline(group, forced, (size_t)group->pes.size, bytes))
        return scan_inline;
    if (forced == PASH_DOUBLING)
        return scan_doubling;
    if (!pash_goes_through_leaders(group, forced, bytes / (size_t)group->pes.size, 2, bytes))
        return reduce_direct;
    /* Where the hosts' ranks are interleaved, a host's sum is no part of any prefix. */
    const size_t blocks = (size_t)group->most_local + 3;
    return group->ranks || bytes > PASH_MOST_HELD_BYTES / blocks ? scan_doubling
                                                                 : pash_scan_by_leaders;
}

pash_step *pash_choose_reduce(const struct pash_group *group, const struct pash_collective *call,
                              size_t bytes)
{
    const enum pash_algorithm forced = pash_algorithms.reduce;
    const size_t size = (size_t)group->pes.size;
    if (call->kind == PASH_INSCAN || call->kind == PASH_EXSCAN)
        return choose_scan(group, bytes);
    /* The buffers of a sync are private, so only cells can carry them. */
    if (call->kind == PASH_SYNC || (forced == PASH_INLINED && call->size <= group->payload) ||
        pash_travels_inline(group, forced, call->kind == PASH_REDUCE_SCATTER ? size : 1, bytes))
        return reduce_inline;
    if (call->kind == PASH_REDUCE_ROOT)
        return pash_goes_through_leaders(group, forced, bytes / size, 2, bytes)
                   ? pash_reduce_root_by_leaders
                   : reduce_direct;
    if (call->kind == PASH_REDUCE_SCATTER)
        return pash_goes_through_leaders(group, forced, bytes, 2 * size, bytes)
                   ? pash_reduce_scatter_by_leaders
                   : reduce_direct;
    return forced == PASH_DIRECT || group->hosts == 1 ? reduce_direct : reduce_in_two_levels;
}
