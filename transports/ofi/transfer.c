#include "transports/ofi/transfer.h"

#include "transports/ofi/windows.h"
#include "transports/shm/apply.h"
#include "util/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_TRANSFERS = 128,
    MOST_CHUNKS = 64,
    PIPELINE_DEPTH = 8, /* chunks or pieces in flight for one transfer */
};

/* Short enough that messages get a turn on a shared connection, and little is pinned at once. */
#define CHUNK_SIZE (4 * PASH_MIB)

/* A put with a signal goes through these twice: for its data, then for the signal. */
enum stage { ISSUE, AWAIT_GRANT, DRAIN, RELEASE, FINISHED };

struct transfer {
    struct transfer *next;
    struct pash_channel *channel;
    struct pash_lane *lane;
    uint64_t ticket;
    struct pash_op op; /* what remains; `done` bytes of its first block have been issued */
    size_t done;
    enum stage stage;
    bool has_atomic;
    bool leased;
    struct pash_grant grant;
    struct pash_completion parts; /* chunks, and records that await a reply */
};

struct chunk {
    struct pash_rma rma;
    struct chunk *next;
    struct transfer *transfer;
    struct pash_registration local; /* if the user's buffer was registered for this alone */
};

static struct {
    struct transfer *table, *free, *active, **active_end; /* active is in ticket order */
    struct chunk *chunks, *free_chunks;
    struct pash_registration operands;
    uint64_t next_ticket;
} transfers;

int pash_transfers_open(void)
{
    /* Leave slots for messages. */
    const size_t chunks = pash_max(pash_min(MOST_CHUNKS, pash_fabric.transmit_slots / 2), 1);

    transfers.active_end = &transfers.active;
    transfers.free = transfers.table = pash_calloc(MOST_TRANSFERS, sizeof(struct transfer));
    for (size_t i = 0; i + 1 < MOST_TRANSFERS; i++)
        transfers.table[i].next = &transfers.table[i + 1];
    transfers.free_chunks = transfers.chunks = pash_calloc(MOST_CHUNKS, sizeof(struct chunk));
    for (size_t i = 0; i + 1 < chunks; i++)
        transfers.chunks[i].next = &transfers.chunks[i + 1];
    if (!pash_fabric.native_atomics || !pash_fabric.registers_local)
        return 0;
    return pash_fabric_register(transfers.chunks, chunks * sizeof(struct chunk),
                                PASH_ACCESS_OPERANDS, NULL, &transfers.operands);
}

void pash_transfers_deregister(void)
{
    pash_fabric_deregister(&transfers.operands);
    for (size_t i = 0; i < MOST_CHUNKS && transfers.chunks; i++)
        pash_pins_return(&transfers.chunks[i].local);
}

void pash_transfers_close(void)
{
    free(transfers.table);
    free(transfers.chunks);
    memset(&transfers, 0, sizeof transfers);
}

static size_t blocks_of(const struct pash_op *op)
{
    return op->flags & PASH_OP_STRIDED ? op->blocks : 1;
}

static struct pash_address position_of(const struct transfer *transfer)
{
    return (struct pash_address){transfer->op.remote.segment,
                                 transfer->op.remote.offset + transfer->done};
}

static uint64_t head_of(const struct transfer *transfer)
{
    return transfer->leased ? PASH_HEAD_LEASED : 0;
}

static void send_records(struct transfer *transfer)
{
    pash_lane_note_batch(transfer->channel, transfer->lane);
    pash_link_seal(transfer->lane->link, PASH_ANSWER_NONE);
}

/* The target checks the whole of what remains, so that a failure touches nothing. */
static void ask_for_grant(struct transfer *transfer)
{
    const struct pash_op *op = &transfer->op;
    size_t extent = 0;

    if ((blocks_of(op) > 1 && __builtin_mul_overflow(op->blocks - 1, op->remote_stride, &extent)) ||
        __builtin_add_overflow(extent, op->bytes - transfer->done, &extent))
        extent = SIZE_MAX;
    if (!pash_batch_ask(transfer->lane->link, position_of(transfer), extent, head_of(transfer),
                        &transfer->grant, &transfer->parts))
        return;
    transfer->grant.size = 0;
    transfer->stage = AWAIT_GRANT;
    pash_links.counters.grants++;
    send_records(transfer);
}

/* Whether `grant` now covers the next byte. If not, it is being asked for. */
static bool has_grant(struct transfer *transfer)
{
    if (pash_grant_covers(&transfer->grant, position_of(transfer)))
        return true;
    const struct pash_grant *known =
        transfer->op.flags & PASH_OP_FALLIBLE
            ? NULL
            : pash_grants_find(&transfer->lane->link->grants, position_of(transfer));
    if (known)
        transfer->grant = *known;
    else
        ask_for_grant(transfer);
    return known;
}

static void accept_grant(struct transfer *transfer)
{
    const struct pash_address address = position_of(transfer);
    const int error = atomic_load_explicit(&transfer->parts.error, memory_order_relaxed);

    transfer->stage = error ? DRAIN : ISSUE;
    if (error && transfer->op.flags & PASH_OP_FALLIBLE)
        return;
    if (error || !pash_grant_covers(&transfer->grant, address))
        pash_fatal("%zu bytes at offset %" PRIu64 " of segment %" PRIu64
                   " are not symmetric: on PE "
                   "%d that segment %s; allocate and free on every PE alike",
                   transfer->op.bytes - transfer->done, address.offset, address.segment,
                   transfer->op.pe, error == ESTALE ? "does not exist" : "ends before them");
    transfer->leased = transfer->grant.flags & PASH_GRANT_LEASED;
    pash_grants_add(&transfer->lane->link->grants, &transfer->grant);
}

/* The next free chunk, aimed at the next byte, or NULL. It stays free until `launched`. */
static struct chunk *aim_chunk(struct transfer *transfer)
{
    struct chunk *chunk = transfers.free_chunks;
    if (!chunk)
        return NULL;
    chunk->transfer = transfer;
    chunk->rma.work.kind = PASH_WORK_RMA;
    chunk->rma.peer = transfer->lane->link->address;
    chunk->rma.key = transfer->grant.key;
    chunk->rma.address =
        transfer->grant.address + (position_of(transfer).offset - transfer->grant.offset);
    chunk->rma.descriptor = NULL;
    return chunk;
}

static bool launched(struct chunk *chunk, int error)
{
    if (!pash_link_accepted(chunk->transfer->lane->link, error)) {
        pash_pins_return(&chunk->local);
        return false;
    }
    transfers.free_chunks = chunk->next;
    pash_completion_raise(&chunk->transfer->parts);
    return true;
}

/* Registers the local buffer if the provider needs that, perhaps only its start. Returns 0 or as
 * pash_pins_borrow. */
static int describe_local(struct chunk *chunk, const struct pash_op *op, void *local, size_t *bytes)
{
    const bool on_device = op->flags & PASH_OP_LOCAL_DEVICE;
    if (!pash_fabric.registers_local && !on_device)
        return 0;
    const struct pash_registration *registration = pash_windows_covering(local, *bytes);
    if (!registration) {
        const struct pash_device *device = on_device ? pash_windows_device(local) : NULL;
        if (on_device && !device)
            return ENODEV;
        *bytes = pash_min(*bytes, pash_pins_largest_loan());
        const int error = pash_pins_borrow(
            local, *bytes, op->kind == PASH_OP_PUT ? PASH_ACCESS_SOURCE : PASH_ACCESS_DEST, device,
            &chunk->local);
        if (error)
            return error;
        registration = &chunk->local;
    }
    chunk->rma.descriptor = registration->descriptor;
    return 0;
}

/* A provider that registers local buffers by itself fails so on read-only ones, or at the limit on
 * locked memory. Nothing has been sent. */
static bool is_refusal_of_buffer(int error)
{
    return !pash_fabric.uses_sockets &&
           (error == FI_EINVAL || error == EFAULT || error == FI_ENOMEM || error == FI_EACCES ||
            error == EPERM);
}

/* These two issue the next part of the current block, and return its size, or 0 to retry. */
static size_t issue_record(struct transfer *transfer)
{
    struct pash_op piece = transfer->op;

    piece.flags &= PASH_OP_ACKED | PASH_OP_FALLIBLE | PASH_OP_LOCAL_DEVICE;
    /* A signal in the same stream follows its data by itself. */
    if (transfer->op.flags & PASH_OP_SIGNAL && pash_op_is_native(&transfer->op))
        piece.flags |= PASH_OP_ACKED;
    piece.remote = position_of(transfer);
    piece.local = piece.local ? (char *)piece.local + transfer->done : NULL;
    piece.bytes = pash_min(piece.bytes - transfer->done, pash_batch_limit());
    piece.completion = &transfer->parts;
    const bool added = pash_batch_add(transfer->lane->link, &piece, head_of(transfer));
    pash_lane_note_batch(transfer->channel, transfer->lane);
    return added ? piece.bytes : 0;
}

static size_t issue_chunk(struct transfer *transfer)
{
    const struct pash_op *op = &transfer->op;
    const bool writes = op->kind == PASH_OP_PUT;
    char *local = (char *)op->local + transfer->done;
    const size_t piece_left =
        transfer->grant.offset + transfer->grant.size - position_of(transfer).offset;
    size_t bytes = pash_min(pash_min(op->bytes - transfer->done, piece_left),
                            pash_min(CHUNK_SIZE, pash_fabric.largest_transfer));

    if (atomic_load_explicit(&transfer->parts.pending, memory_order_relaxed) >= PIPELINE_DEPTH)
        return 0;
    struct chunk *chunk = aim_chunk(transfer);
    if (!chunk)
        return 0;
    const int unregistered = describe_local(chunk, op, local, &bytes);
    if (unregistered == FI_EAGAIN)
        return 0;
    const int error = unregistered ? 0 : pash_fabric_move(&chunk->rma, writes, local, bytes);
    if (unregistered || is_refusal_of_buffer(error)) {
        pash_pins_return(&chunk->local);
        transfer->grant.flags &= ~(uint64_t)PASH_GRANT_RMA; /* messages need no pinned pages */
        return issue_record(transfer);
    }
    if (!launched(chunk, error))
        return 0;
    *(writes ? &pash_links.counters.writes : &pash_links.counters.reads) += 1;
    pash_links.counters.rma_bytes += bytes;
    return bytes;
}

static bool follows_atomic(const struct transfer *transfer)
{
    for (const struct transfer *other = transfers.active; other != transfer; other = other->next)
        if (other->lane == transfer->lane && other->has_atomic)
            return true;
    return false;
}

static size_t issue_atomic(struct transfer *transfer)
{
    const struct pash_op *op = &transfer->op;

    /* The target's decoder refuses what a provider might apply wrongly. */
    if (transfer->grant.flags & PASH_GRANT_DEVICE)
        return issue_record(transfer);
    struct chunk *chunk = aim_chunk(transfer);
    if (!chunk)
        return 0;
    chunk->rma.descriptor = transfers.operands.descriptor;
    if (!launched(chunk, pash_fabric_atomic(&chunk->rma, op)))
        return 0;
    pash_links.counters.native_atomics++;
    return op->bytes;
}

static size_t issue_next(struct transfer *transfer)
{
    const struct pash_op *op = &transfer->op;
    const bool direct = op->kind == PASH_OP_ATOMIC
                            ? pash_op_is_native(op)
                            : op->bytes > pash_batch_limit() || op->flags & PASH_OP_LOCAL_DEVICE;

    /* Few providers order atomics, and none need to. */
    if (op->kind == PASH_OP_ATOMIC && op->local && follows_atomic(transfer))
        return 0;
    if ((direct || op->flags & PASH_OP_FALLIBLE) && !has_grant(transfer))
        return 0;
    if (!direct || !(transfer->grant.flags & PASH_GRANT_RMA))
        return issue_record(transfer);
    return op->kind == PASH_OP_ATOMIC ? issue_atomic(transfer) : issue_chunk(transfer);
}

static void issue(struct transfer *transfer)
{
    struct pash_op *op = &transfer->op;

    while (!transfer->lane->link->failure) {
        if (transfer->done < op->bytes) {
            const size_t issued = issue_next(transfer);
            if (issued == 0)
                return;
            transfer->done += issued;
        } else if (blocks_of(op) > 1) {
            op->blocks--;
            op->remote.offset += op->remote_stride;
            op->local = (char *)op->local + op->local_stride;
            transfer->done = 0;
        } else {
            transfer->stage = DRAIN;
            if (transfer->lane->last_batch > transfer->lane->link->sealed)
                send_records(transfer);
            return;
        }
    }
}

static void complete(struct pash_op *op, int error)
{
    if (!op->completion)
        return;
    if (error)
        atomic_store_explicit(&op->completion->error, error, memory_order_relaxed);
    pash_completion_lower(op->completion);
    op->completion = NULL;
}

/* After the data: turns to the signal, or finishes. */
static void conclude(struct transfer *transfer)
{
    struct pash_op *op = &transfer->op;
    const int error = atomic_load_explicit(&transfer->parts.error, memory_order_relaxed);

    if (error || !(op->flags & PASH_OP_SIGNAL)) {
        complete(op, error);
        transfer->stage = FINISHED;
        return;
    }
    if (!(op->flags & PASH_OP_ACKED))
        complete(op, 0);
    op->kind = PASH_OP_ATOMIC;
    op->flags &= PASH_OP_ACKED | PASH_OP_FALLIBLE | PASH_OP_CPU_ATOMIC;
    op->remote = op->signal;
    op->local = NULL;
    op->bytes = sizeof(uint64_t);
    transfer->done = 0;
    transfer->grant.size = 0;
    transfer->stage = ISSUE;
}

/* Returns whether it moved to another stage. */
static bool step(struct transfer *transfer)
{
    const enum stage before = transfer->stage;

    if (before == ISSUE) {
        issue(transfer);
    } else if (before == AWAIT_GRANT && pash_completion_done(&transfer->parts)) {
        accept_grant(transfer);
    } else if (before == DRAIN && pash_completion_done(&transfer->parts)) {
        transfer->stage = RELEASE;
    } else if (before == RELEASE) {
        if (transfer->leased) {
            if (!pash_batch_release(transfer->lane->link, transfer->op.remote.segment))
                return false;
            send_records(transfer);
            transfer->leased = false;
        }
        conclude(transfer);
    }
    return transfer->stage != before;
}

/* Takes the transfer at `at` as far as it can go. Returns whether it ended, and left the list. */
static bool advance(struct transfer **at)
{
    struct transfer *transfer = *at;

    while (step(transfer))
        continue;
    if (transfer->stage != FINISHED)
        return false;
    *at = transfer->next;
    if (!*at)
        transfers.active_end = at;
    transfer->channel->transfers--;
    transfer->lane->link->transfers--;
    pash_link_announce_transfers(transfer->lane->link);
    transfer->lane->writing_transfers -= transfer->op.kind != PASH_OP_GET;
    transfer->lane->atomic_transfers -= transfer->has_atomic;
    transfer->next = transfers.free;
    transfers.free = transfer;
    return true;
}

bool pash_transfer_start(struct pash_channel *channel, const struct pash_op *op)
{
    struct transfer *transfer = transfers.free;
    struct transfer **at = transfers.active_end;
    struct pash_lane *lane = &channel->lanes[op->pe];

    /* A slow peer must not take them all. */
    if (!transfer || lane->link->transfers >= MOST_TRANSFERS / 4)
        return false;
    transfers.free = transfer->next;
    *transfer = (struct transfer){
        .channel = channel,
        .lane = lane,
        .ticket = transfers.next_ticket++,
        .op = *op,
        .has_atomic = op->kind == PASH_OP_ATOMIC || op->flags & PASH_OP_SIGNAL,
    };
    *at = transfer;
    transfers.active_end = &transfer->next;
    channel->transfers++;
    lane->link->transfers++;
    pash_link_announce_transfers(lane->link);
    lane->writing_transfers += op->kind != PASH_OP_GET;
    lane->atomic_transfers += transfer->has_atomic;
    /* An atomic that fetches nothing has no buffer to wait for. */
    if (!op->local && !(op->flags & PASH_OP_ACKED))
        transfer->op.completion = NULL;
    if (transfer->op.completion)
        pash_completion_raise(op->completion);
    (void)advance(at);
    return true;
}

void pash_transfer_event(const struct pash_event *event)
{
    struct chunk *chunk = (struct chunk *)event->work;
    struct transfer *transfer = chunk->transfer;

    pash_pins_return(&chunk->local);
    chunk->next = transfers.free_chunks;
    transfers.free_chunks = chunk;
    if (event->error) {
        pash_link_fail(transfer->lane->link, event->error);
        return;
    }
    transfer->lane->link->advanced = true;
    if (transfer->op.kind == PASH_OP_ATOMIC && transfer->op.local)
        pash_copy(transfer->op.local, &chunk->rma.result, transfer->op.bytes);
    pash_completion_lower(&transfer->parts);
}

bool pash_transfers_advance(void)
{
    bool ended = false;
    for (struct transfer **at = &transfers.active; *at;) {
        if (advance(at))
            ended = true;
        else
            at = &(*at)->next;
    }
    return ended;
}

bool pash_transfers_active(void)
{
    return transfers.active;
}

uint64_t pash_transfers_next_ticket(void)
{
    return transfers.next_ticket;
}

bool pash_transfers_precede(const struct pash_channel *channel, int pe, uint64_t ticket)
{
    if (channel->transfers == 0)
        return false;
    for (const struct transfer *transfer = transfers.active; transfer && transfer->ticket < ticket;
         transfer = transfer->next)
        if (transfer->channel == channel && (pe == PASH_EVERY_PE || transfer->op.pe == pe))
            return true;
    return false;
}
