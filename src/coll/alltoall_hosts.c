#include "coll/alltoall_hosts.h"

#include "coll/exchange.h"
#include "coll/leaders.h"
#include "coll/share.h"
#include "core/memory/library_memory.h"
#include "transports/shm/apply.h"
#include "util/error.h"

#include <string.h>

/* The leader's workspace. */
struct desk {
    char *rows;    /* for each member of this host, its whole source, and later its whole dest */
    char *slots;   /* slot i has the bundle that travels i hosts on */
    char *passing; /* the bundles of one exchange: those that go, then those that come */
    size_t row_bytes;
    size_t slot_bytes;
};

static struct desk desk_of(struct pash_task *task)
{
    const struct pash_group *group = task->group;
    struct desk desk = {.row_bytes = task->bytes * (size_t)group->pes.size,
                        .slot_bytes =
                            task->bytes * (size_t)group->most_local * (size_t)group->most_local};
    const size_t all_slots = desk.slot_bytes * (size_t)group->hosts;
    desk.slots = pash_workspace(task, 2 * all_slots + desk.row_bytes * (size_t)group->local_count);
    desk.passing = desk.slots + all_slots;
    desk.rows = desk.passing + all_slots;
    return desk;
}

static size_t members_of(const struct pash_group *group, int host)
{
    return (size_t)(group->host_start[host + 1] - group->host_start[host]);
}

static size_t bundle_bytes(const struct pash_task *task, int from, int to)
{
    return task->bytes * members_of(task->group, from) * members_of(task->group, to);
}

/* Starts reading this host's sources into the rows, or writing its dests from them. */
static void move_rows(struct pash_task *task, enum pash_op_kind kind)
{
    const struct pash_collective *call = task->call;
    const struct desk desk = desk_of(task);
    const bool gets = kind == PASH_OP_GET;
    const struct pash_buffer *buffer = gets ? &call->source : &call->dest;
    const ptrdiff_t stride = gets ? call->source_stride : call->dest_stride;
    for (int local = 0; local < task->group->local_count; local++) {
        const int rank = pash_group_local(task->group, local);
        struct pash_op op = {.kind = (uint8_t)kind,
                             .flags = gets ? 0 : PASH_OP_ACKED,
                             .remote = buffer->address,
                             .local = desk.rows + desk.row_bytes * (size_t)local,
                             .bytes = desk.row_bytes};
        if (stride > 1) {
            op.flags |= PASH_OP_STRIDED;
            op.bytes = op.local_stride = call->size;
            op.blocks = desk.row_bytes / call->size;
            op.remote_stride = call->size * (size_t)stride;
        }
        char *view = pash_task_view(task, rank, buffer, 0);
        if (view)
            pash_apply(&op, view);
        else
            pash_task_post(task, rank, &op);
    }
}

/* Makes the bundle for a host from the rows, or puts that from a host in them. A bundle's blocks
 * are in the order of their senders, and then of their receivers. */
static void copy_bundle(const struct pash_task *task, const struct desk *desk, char *bundle,
                        int host, bool packs)
{
    const struct pash_group *group = task->group;
    const size_t ours = (size_t)group->local_count;
    const size_t theirs = members_of(group, host);
    for (size_t own = 0; own < ours; own++) {
        for (size_t other = 0; other < theirs; other++) {
            const int rank = pash_group_rank_at(group, group->host_start[host] + (int)other);
            char *block = desk->rows + desk->row_bytes * own + task->bytes * (size_t)rank;
            if (packs)
                memcpy(bundle + task->bytes * (own * theirs + other), block, task->bytes);
            else
                memcpy(block, bundle + task->bytes * (other * ours + own), task->bytes);
        }
    }
}

static void copy_slots(struct pash_task *task, bool packs)
{
    const struct desk desk = desk_of(task);
    for (int slot = 0; slot < task->group->hosts; slot++)
        copy_bundle(task, &desk, desk.slots + desk.slot_bytes * (size_t)slot,
                    pash_host_at(task->group, packs ? slot : -slot), packs);
}

enum passage { LEAVING, EXPECTED, ARRIVED };

/* The size of the bundles that travel `distance` hosts in this round. Those that are leaving are
 * copied to `passing`, and those that have arrived from it. */
static size_t pass_bundles(struct pash_task *task, int distance, enum passage passage,
                           char *passing)
{
    const struct pash_group *group = task->group;
    const struct desk desk = desk_of(task);
    size_t at = 0;
    for (int slot = distance; slot < group->hosts; slot = (slot + 1) | distance) {
        const int travelled = slot % distance + (passage == LEAVING ? 0 : distance);
        const size_t bytes = bundle_bytes(task, pash_host_at(group, -travelled),
                                          pash_host_at(group, slot - travelled));
        char *bundle = desk.slots + desk.slot_bytes * (size_t)slot;
        if (passage == LEAVING)
            memcpy(passing + at, bundle, bytes);
        else if (passage == ARRIVED)
            memcpy(bundle, passing + at, bytes);
        at += bytes;
    }
    return at;
}

/* Bruck's algorithm: a bundle travels one binary digit of its way in each round. At most half of
 * them go in any. */
static bool relay_bundles(struct pash_task *task)
{
    struct pash_frame *frame = &task->innermost;
    char *const passing = desk_of(task).passing;
    PASH_BEGIN(frame);
    copy_slots(task, true);
    for (frame->index = 1; frame->index < task->group->hosts; frame->index *= 2) {
        frame->at = pass_bundles(task, frame->index, LEAVING, passing);
        pash_exchange_start(task, frame->index, passing, frame->at, passing + frame->at,
                            pass_bundles(task, frame->index, EXPECTED, passing));
        PASH_AWAIT(pash_exchanged(task));
        pass_bundles(task, frame->index, ARRIVED, passing + frame->at);
    }
    PASH_END;
}

/* A board has a host's bundles in the order of their hosts. */
static size_t place_on_board(const struct pash_task *task, int owner, int host)
{
    return task->bytes * members_of(task->group, owner) * (size_t)task->group->host_start[host];
}

/* Returns the board's offset, or 0 if there is no room. */
static size_t lay_out_board(struct pash_task *task)
{
    const struct pash_group *group = task->group;
    const struct desk desk = desk_of(task);
    struct pash_address address;
    if (!pash_library_alloc(place_on_board(task, group->host, group->hosts), &address))
        return 0;
    char *board = pash_library_buffer(address.offset).local;
    for (int host = 0; host < group->hosts; host++)
        copy_bundle(task, &desk, board + place_on_board(task, group->host, host), host, true);
    return address.offset;
}

/* The boards' offsets are in task->offsets, at their leaders' ranks. */
static bool all_have_boards(const struct pash_task *task)
{
    for (int host = 0; host < task->group->hosts; host++)
        if (!task->offsets[pash_group_leader(task->group, host)])
            return false;
    return true;
}

static void get_bundles(struct pash_task *task)
{
    const struct pash_group *group = task->group;
    const struct desk desk = desk_of(task);
    for (int slot = 0; slot < group->hosts; slot++) {
        const int host = pash_host_at(group, -slot);
        const int leader = pash_group_leader(group, host);
        const struct pash_buffer board = pash_library_buffer(task->offsets[leader]);
        pash_task_get(task, leader, desk.slots + desk.slot_bytes * (size_t)slot, &board,
                      place_on_board(task, host, group->host),
                      bundle_bytes(task, host, group->host));
    }
}

/* The boards' offsets are all that travels in the first series. */
static bool boards_are_known(struct pash_task *task)
{
    const struct pash_group *group = task->group;
    if (!task->offsets) {
        task->offsets = pash_calloc((size_t)group->pes.size, sizeof *task->offsets);
        task->offsets[group->rank] = lay_out_board(task);
    }
    return pash_share_among_leaders(
        task, &(struct pash_blocks){(char *)task->offsets, sizeof *task->offsets, NULL});
}

/* An empty series, after which nobody reads a board. */
static bool leaders_meet(struct pash_task *task)
{
    struct pash_frame *frame = &task->innermost;
    PASH_BEGIN(frame);
    for (frame->index = 1; frame->index < task->group->hosts; frame->index *= 2) {
        pash_exchange_start(task, frame->index, NULL, 0, NULL, 0);
        PASH_AWAIT(pash_exchanged(task));
    }
    PASH_END;
}

static bool lead(struct pash_task *task, bool tries_boards)
{
    const int rank = task->group->rank;
    PASH_BEGIN(&task->inner);
    move_rows(task, PASH_OP_GET);
    PASH_AWAIT(pash_transferred(task));
    PASH_AWAIT(!tries_boards || boards_are_known(task));
    if (tries_boards && all_have_boards(task)) {
        get_bundles(task);
        PASH_AWAIT(pash_transferred(task));
        PASH_AWAIT(leaders_meet(task));
    } else {
        PASH_AWAIT(relay_bundles(task));
    }
    if (tries_boards && task->offsets[rank])
        pash_library_free(pash_library_buffer(task->offsets[rank]).address);
    copy_slots(task, false);
    move_rows(task, PASH_OP_PUT);
    PASH_END;
}

static bool lead_by_exchanges(struct pash_task *task)
{
    return lead(task, false);
}

static bool lead_by_boards(struct pash_task *task)
{
    return lead(task, true);
}

bool pash_alltoall_by_leaders(struct pash_task *task)
{
    return pash_through_leaders(task, lead_by_exchanges);
}

bool pash_alltoall_by_bundles(struct pash_task *task)
{
    return pash_through_leaders(task, lead_by_boards);
}
