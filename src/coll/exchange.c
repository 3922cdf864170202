/* What fits a cell travels in it. More goes in pieces, each announced by a cell and acknowledged. A
 * piece waits in a parcel of library memory for the receiver to get it. A sender that has no room
 * for a parcel puts short pieces in the cell itself, so that an exchange never fails. */
#include "coll/exchange.h"

#include "coll/cells.h"
#include "coll/meet.h"
#include "core/memory/library_memory.h"

#include <string.h>

enum { MOST_PARCEL_BYTES = 1024 * 1024 };

/* No algorithm that makes exchanges has enough rounds to reach this bit. */
#define PIECE_TAKEN (UINT64_C(1) << 63)

/* How the payload of a piece's cell starts: the offset of its parcel, or 0 if the piece follows. */
typedef uint64_t piece_head;

void pash_exchange_start(struct pash_task *task, int shift, const char *out, size_t out_bytes,
                         char *in, size_t in_bytes)
{
    const struct pash_group *group = task->group;
    task->exchange =
        (struct pash_exchange){.target = pash_group_leader(group, pash_host_at(group, shift)),
                               .origin = pash_group_leader(group, pash_host_at(group, -shift)),
                               .out = out,
                               .out_left = out_bytes,
                               .in = in,
                               .in_left = in_bytes};
}

static size_t piece_bytes(const struct pash_group *group, piece_head parcel, size_t left)
{
    return pash_min(left, parcel ? MOST_PARCEL_BYTES : group->payload - sizeof parcel);
}

static void offer_piece(struct pash_task *task, struct pash_cell cell)
{
    struct pash_exchange *exchange = &task->exchange;
    struct pash_address address;
    const bool has_room =
        pash_library_alloc(pash_min(exchange->out_left, MOST_PARCEL_BYTES), &address);
    const piece_head parcel = exchange->parcel = has_room ? address.offset : 0;
    const size_t bytes = piece_bytes(task->group, parcel, exchange->out_left);
    memcpy(task->offer, &parcel, sizeof parcel);
    memcpy(parcel ? pash_library_buffer(parcel).local : task->offer + sizeof parcel, exchange->out,
           bytes);
    pash_cell_post(task, exchange->target, cell, task->offer, sizeof parcel + (parcel ? 0 : bytes));
    exchange->out += bytes;
    exchange->out_left -= bytes;
    exchange->awaits_taker = true;
}

/* Frees the cell for the next piece, whose stamp is the same. */
static void start_taking_piece(struct pash_task *task, struct pash_cell cell)
{
    const struct pash_group *group = task->group;
    struct pash_exchange *exchange = &task->exchange;
    const char *payload = pash_cell_payload(group, cell);
    piece_head parcel;
    memcpy(&parcel, payload, sizeof parcel);
    const size_t bytes = piece_bytes(group, parcel, exchange->in_left);
    if (parcel) {
        const struct pash_buffer theirs = pash_library_buffer(parcel);
        pash_task_get(task, exchange->origin, exchange->in, &theirs, 0, bytes);
    } else {
        memcpy(exchange->in, payload + sizeof parcel, bytes);
    }
    pash_cell_consume(group, cell, sizeof parcel + (parcel ? 0 : bytes));
    __atomic_store_n((uint64_t *)(group->own_area + cell.offset), 0, __ATOMIC_RELAXED);
    exchange->in += bytes;
    exchange->in_left -= bytes;
}

static void take_whole(struct pash_task *task, struct pash_cell cell)
{
    struct pash_exchange *exchange = &task->exchange;
    if (exchange->in_left)
        memcpy(exchange->in, pash_cell_payload(task->group, cell), exchange->in_left);
    pash_cell_consume(task->group, cell, exchange->in_left);
    exchange->in_left = 0;
}

static void retire_piece(struct pash_exchange *exchange)
{
    if (exchange->parcel)
        pash_library_free(pash_library_buffer(exchange->parcel).address);
    exchange->awaits_taker = false;
}

/* Each turn offers a piece before it waits for one, or the leaders would wait in a circle. */
bool pash_exchanged(struct pash_task *task)
{
    struct pash_group *group = task->group;
    struct pash_exchange *exchange = &task->exchange;
    struct pash_frame *frame = &task->meeting;
    const struct pash_cell cell = pash_leader_cell(group, task->exchanges);
#define IS_FIRST_TURN (frame->at == 0)
    PASH_BEGIN(frame);
    for (frame->at = 0; IS_FIRST_TURN || exchange->out_left || exchange->in_left; frame->at++) {
        if (IS_FIRST_TURN && exchange->out_left <= group->payload) {
            pash_cell_post(task, exchange->target, cell, exchange->out, exchange->out_left);
            exchange->out_left = 0;
        } else if (exchange->out_left) {
            offer_piece(task, cell);
        }
        if (IS_FIRST_TURN && exchange->in_left <= group->payload) {
            PASH_AWAIT(pash_cell_arrived(task, cell, exchange->origin));
            take_whole(task, cell);
        } else if (exchange->in_left) {
            PASH_AWAIT(pash_cell_arrived(task, cell, exchange->origin));
            start_taking_piece(task, cell);
            PASH_AWAIT(pash_transferred(task));
            pash_signal(task, exchange->origin, PIECE_TAKEN);
        }
        if (exchange->awaits_taker) {
            PASH_AWAIT(pash_signal_take(task, exchange->target, PIECE_TAKEN));
            retire_piece(exchange);
        }
        PASH_AWAIT(pash_transferred(task));
    }
    if (++task->exchanges == group->cells - group->host_cells) {
        task->exchanges = 0;
        group->leader_rounds++;
    }
    PASH_END;
#undef IS_FIRST_TURN
}
