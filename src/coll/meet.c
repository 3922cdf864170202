#include "coll/meet.h"

#include "coll/cells.h"
#include "core/ops/route.h"

void pash_cell_post(struct pash_task *task, int rank, struct pash_cell cell, const void *data,
                    size_t bytes)
{
    const int pe = pash_group_pe(task->group, rank);
    const struct pash_address stamp = pash_group_area(task->group, rank, cell.offset);
    pash_count_message(PASH_TRAFFIC_SYNC, pe, bytes);
    if (bytes)
        pash_put_notify(pash_contexts.of_library, pe,
                        pash_group_area(task->group, rank, cell.offset + PASH_STAMP_BYTES), data,
                        bytes, stamp, PASH_AMO_SET, cell.stamp, &task->transfers);
    else
        pash_notify(pash_contexts.of_library, pe, stamp, PASH_AMO_SET, cell.stamp);
}

PASH_INLINE void send_on_host(struct pash_task *task, int local_rank, int index, const void *data,
                              size_t bytes)
{
    const struct pash_group *group = task->group;
    const struct pash_cell cell = pash_host_cell(group, index);
    char *area = group->local_areas[local_rank];
    if (PASH_UNLIKELY(!area)) {
        pash_cell_post(task, pash_group_local(group, local_rank), cell, data, bytes);
        return;
    }
    pash_cell_fill(area, cell, data, bytes);
}

/* Combines a cell into the partial result. Both ends of an exchange must use the same order. */
PASH_INLINE void absorb(struct pash_task *task, const struct pash_contribution *input,
                        struct pash_cell cell, bool comes_first)
{
    if (input->bytes) {
        const void *theirs = pash_cell_payload(task->group, cell);
        input->kernel(task->value, comes_first ? theirs : task->partial,
                      comes_first ? task->partial : theirs, input->bytes);
        task->partial = task->value;
    }
    pash_cell_consume(task->group, cell, input->bytes);
}

PASH_INLINE void adopt(struct pash_task *task, const struct pash_contribution *input,
                       struct pash_cell cell)
{
    if (input->bytes) {
        pash_copy(task->value, pash_cell_payload(task->group, cell), input->bytes);
        task->partial = task->value;
    }
    pash_cell_consume(task->group, cell, input->bytes);
}

/* Everybody writes to everybody: one hop, and on a crowded host one turn on a core. */
PASH_INLINE bool meet_flat(struct pash_task *task, const struct pash_contribution *input)
{
    struct pash_group *group = task->group;
    struct pash_frame *frame = &task->meeting;
    const int self = group->local_rank;
    const int others = group->local_count - 1;
    PASH_BEGIN(frame);
    for (int index = 0; index < others; index++) {
        const int other = pash_flat_other(index, self);
        send_on_host(task, other, pash_flat_index(self, other), input->own, input->bytes);
    }
    for (frame->index = 0; frame->index < others; frame->index++)
        PASH_AWAIT(pash_cell_arrived(task, pash_host_cell(group, frame->index),
                                     pash_group_local(group, pash_flat_other(frame->index, self))));
    pash_flat_conclude(group, input, task->value);
    PASH_AWAIT(!input->bytes || pash_transferred(task));
    PASH_END;
}

/* A cell has come, and the partial result that it will change is no longer being sent. */
static bool usable(struct pash_task *task, const struct pash_contribution *input,
                   struct pash_cell cell, int rank)
{
    return (!input->bytes || pash_transferred(task)) && pash_cell_arrived(task, cell, rank);
}

/* Up each host's tree, across the leaders by recursive doubling, and down again. The hosts beyond a
 * power of two each report to a partner first, and hear from it last. */
static bool meet_by_tree(struct pash_task *task, const struct pash_contribution *input,
                         bool across_hosts)
{
    struct pash_group *group = task->group;
    struct pash_frame *frame = &task->meeting;
    const int self = group->local_rank;
    const int radix = group->radix;
    const int parent = (self - 1) / radix;
    const int first_child = self * radix + 1;
    const int later = group->local_count - first_child;
    const int children = later < radix ? later : radix;
    /* In a tree of one level, those who are released have no children. */
    const int release_index = group->local_count - 1 > radix ? radix : 0;
    const int power = pash_power_below(group->hosts);
    const int rounds = __builtin_ctz((unsigned)power);
    const int host = group->host;
    const int partner = (host ^ power) < group->hosts ? pash_group_leader(group, host ^ power) : -1;
    const struct pash_cell partner_cell = pash_leader_cell(group, rounds);
#define ROUND_PEER pash_group_leader(group, host ^ 1 << frame->index)

    PASH_BEGIN(frame);
    task->partial = input->own;
    for (frame->index = 0; frame->index < children; frame->index++) {
        PASH_AWAIT(pash_cell_arrived(task, pash_host_cell(group, frame->index),
                                     pash_group_local(group, first_child + frame->index)));
        absorb(task, input, pash_host_cell(group, frame->index), false);
    }

    if (self) {
        send_on_host(task, parent, (self - 1) % radix, task->partial, input->bytes);
        PASH_AWAIT(usable(task, input, pash_host_cell(group, release_index),
                          pash_group_local(group, parent)));
        adopt(task, input, pash_host_cell(group, release_index));
    } else if (across_hosts && host >= power) {
        pash_cell_post(task, partner, partner_cell, task->partial, input->bytes);
        PASH_AWAIT(usable(task, input, partner_cell, partner));
        adopt(task, input, partner_cell);
    } else if (across_hosts) {
        if (partner >= 0) {
            PASH_AWAIT(pash_cell_arrived(task, partner_cell, partner));
            absorb(task, input, partner_cell, false);
        }
        for (frame->index = 0; frame->index < rounds; frame->index++) {
            pash_cell_post(task, ROUND_PEER, pash_leader_cell(group, frame->index), task->partial,
                           input->bytes);
            PASH_AWAIT(usable(task, input, pash_leader_cell(group, frame->index), ROUND_PEER));
            absorb(task, input, pash_leader_cell(group, frame->index), host >> frame->index & 1);
        }
        if (partner >= 0)
            pash_cell_post(task, partner, partner_cell, task->partial, input->bytes);
    }

    for (int child = 0; child < children; child++)
        send_on_host(task, first_child + child, release_index, task->partial, input->bytes);
    if (input->bytes && task->partial != task->value)
        memcpy(task->value, task->partial, input->bytes);
    group->host_rounds++;
    group->leader_rounds += across_hosts;
    PASH_AWAIT(!input->bytes || pash_transferred(task));
    PASH_END;
#undef ROUND_PEER
}

bool pash_meet_on_host(struct pash_task *task)
{
    return task->group->flat ? meet_flat(task, PASH_NO_DATA)
                             : meet_by_tree(task, PASH_NO_DATA, false);
}

bool pash_meet(struct pash_task *task)
{
    return task->group->hosts == 1 ? pash_meet_on_host(task)
                                   : meet_by_tree(task, PASH_NO_DATA, true);
}

PASH_INLINE bool combine(struct pash_task *task, const struct pash_contribution *input,
                         bool across_hosts)
{
    return !across_hosts && task->group->flat ? meet_flat(task, input)
                                              : meet_by_tree(task, input, across_hosts);
}

bool pash_meet_combining(struct pash_task *task, const void *own, size_t bytes, pash_kernel *kernel)
{
    return combine(task, &(struct pash_contribution){own, bytes, kernel}, task->group->hosts > 1);
}

static bool merge(struct pash_task *task, void *all, size_t total, const void *own, size_t own_at,
                  size_t own_bytes, bool across_hosts)
{
    struct pash_frame *frame = &task->innermost;
    const size_t payload = task->group->payload;
    pash_kernel *const either = pash_kernel_for(PASH_UINT64, PASH_OR);
#define PIECE pash_min(payload, total - frame->at)
/* Whole words are combined sooner, and the payload is a number of them. */
#define PADDED pash_round_up(PIECE, sizeof(uint64_t))
    PASH_BEGIN(frame);
    for (frame->at = 0; frame->at < total; frame->at += payload) {
        const size_t from = pash_max(frame->at, own_at);
        const size_t to = pash_min(frame->at + PIECE, own_at + own_bytes);
        memset(task->offer, 0, PADDED);
        if (from < to)
            memcpy(task->offer + (from - frame->at), (const char *)own + (from - own_at),
                   to - from);
        PASH_AWAIT(
            combine(task, &(struct pash_contribution){task->offer, PADDED, either}, across_hosts));
        if (all)
            memcpy((char *)all + frame->at, task->value, PIECE);
    }
    PASH_END;
#undef PIECE
#undef PADDED
}

bool pash_merge(struct pash_task *task, void *all, size_t total, const void *own, size_t own_at,
                size_t own_bytes)
{
    return merge(task, all, total, own, own_at, own_bytes, task->group->hosts > 1);
}

bool pash_merge_on_host(struct pash_task *task, void *all, size_t total, const void *own,
                        size_t own_at, size_t own_bytes)
{
    return merge(task, all, total, own, own_at, own_bytes, false);
}

/* On one host, beyond this, reading the members' buffers beats copying to each one's cell. */
enum { MOST_INLINE_TO_ALL = 2048 };

bool pash_travels_inline(const struct pash_group *group, enum pash_algorithm forced, size_t blocks,
                         size_t bytes)
{
    if (forced != PASH_AUTO && forced != PASH_INLINED)
        return false;
    if (bytes > group->payload || blocks > group->payload || blocks * bytes > group->payload)
        return false;
    return blocks * bytes <= PASH_ALWAYS_INLINE || forced == PASH_INLINED || group->hosts > 1 ||
           blocks * bytes * (size_t)(group->local_count - 1) <= MOST_INLINE_TO_ALL;
}
